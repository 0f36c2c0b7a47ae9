package corpus

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/scan"
)

// MaxWords is the most words that a sentence in a file may have.
const MaxWords = 10_000_000

var (
	standardColumns = []string{"id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"}

	// In these, "_" means that nobody annotated the word. In FEATS it means no features.
	optionalColumns = []string{"lemma", "upos", "xpos", "head", "deprel"}
)

// settleCoNLLU takes the standard columns, or those that the caller or CoNLL-U Plus declares.
func (s *sample) settleCoNLLU(l *layout) error {
	if l.separator, l.columns = '\t', s.Columns; l.columns != nil {
		return nil
	}
	l.columns = standardColumns
	for at := 0; at < len(s.data); at = afterLine(s.data, at) {
		line := lineAt(s.data, at).of(s.data)
		if columns := declaredColumns(line); columns != nil {
			if l.columns = columns; len(columns) == 0 || repeated(columns) != "" {
				return s.at(at).Errorf("global.columns must name each column once")
			}
			break
		}
		if !isBlank(line) && line[0] != '#' {
			break
		}
	}
	return nil
}

// declaredColumns returns the names in a `# global.columns` line, in lower case, or else nil.
func declaredColumns(line []byte) []string {
	if key, value, ok := parseComment(line); ok && string(key) == "global.columns" {
		return append([]string{}, strings.Fields(strings.ToLower(string(value[:min(len(value), sampleSize)])))...)
	}
	return nil
}

func parseComment(line []byte) (key, value []byte, ok bool) {
	line, isComment := bytes.CutPrefix(bytes.TrimPrefix(line, []byte(byteOrderMark)), []byte{'#'})
	key, value, ok = bytes.Cut(line, []byte{'='})
	return bytes.Trim(key, " \t"), bytes.Trim(value, " \t\r\n"), isComment && ok
}

// A tableParser validates and indexes one part after another.
type tableParser struct {
	*part
	path string
	data []byte
	layout
	cells    []extent
	id, head int    // their columns, or -1
	line     uint32 // the current one, counted from the start of the part
	pending
	lines [256]scan.Line
	room  []row // for the current part
	spare []row // for keeping the rows of parts
}

// pending is what the parser knows of the sentence that it is in.
type pending struct {
	sentence
	words                int
	emptyNodes           int // after the last word
	highestHead, covered int // the highest head, and the last word of a multiword token
	headLine, tokenLine  uint32
	firstID, lastID      []byte // in a column file
	failure              error
}

// parse fills p, and counts its lines from 0. With skipMalformed it returns
// notes on bad sentences instead of an error. The next call reuses p's rows unless they are kept.
func (c *tableParser) parse(t *table, p *part, skipMalformed bool) (notes []fault.Note, err error) {
	f := &t.files[p.file]
	p.rows = c.room[:0]
	c.part, c.path, c.data, c.layout, c.line, c.pending = p, f.path, t.data(p), f.layout, 0, pending{}
	c.id, c.head = slices.Index(f.columns, "id"), slices.Index(f.columns, "head")
	if f.format == Columns {
		if c.id, c.head = -1, -1; f.columns[0] == "id" || f.columns[0] == "ID" {
			c.id = 0
		}
	}
	p.sentences = make([]sentence, 0, len(c.data)/1024)
	tabbed := c.format == Columns && c.id != 0 && c.separator == '\t' && len(c.columns) <= scan.Cells
	usual := c.id == 0 && c.head == 6 && len(c.columns) > scan.Cells

	finish := func(next uint32) error {
		err := c.endSentence(next)
		if bad, ok := errors.AsType[*fault.DataError](err); ok && skipMalformed {
			notes = append(notes, fault.Note{Kind: "malformed", Position: bad.Position, Detail: bad.Message})
			return nil
		}
		return err
	}
	for from := 0; from < len(c.data); {
		lines := scan.Lines(c.data, from, c.lines[:])
		end := int(lines[len(lines)-1].End)
		clean := c.isClean(c.data[from:end])
		from = end + 1
		for i := 0; i < len(lines); i++ {
			if usual && clean {
				if i += c.addUsualWords(lines[i:]); i == len(lines) {
					break
				}
			}
			if taken := tabbed && clean && c.addUsualColumns(&lines[i]); !taken && c.addLine(&lines[i], clean) {
				if err := finish(min(lines[i].End+1, uint32(len(c.data)))); err != nil {
					return nil, err
				}
			}
			c.line++
		}
	}
	err = finish(uint32(len(c.data)))
	c.room = p.rows
	return notes, err
}

func (c *tableParser) addWord(r row, head int) {
	if len(c.rows)%milestoneRows == 0 {
		c.setMilestone(len(c.rows), c.line)
	}
	c.rows, c.words, c.emptyNodes = append(c.rows, r), c.words+1, 0
	if head > c.highestHead {
		c.highestHead, c.headLine = head, c.line
	}
}

// addLine takes any line, and reports whether it is blank. A sentence's first
// fault is kept until its end.
func (c *tableParser) addLine(line *scan.Line, clean bool) (blank bool) {
	text := c.data[line.Start:line.End]
	start := line.Start
	// Files that were joined together have byte-order marks in the middle too.
	if c.words == 0 && bytes.HasPrefix(text, []byte(byteOrderMark)) {
		text, start = text[len(byteOrderMark):], start+uint32(len(byteOrderMark))
	}
	if len(text) == 0 || text[0] <= ' ' && isBlank(text) || c.format == Columns && isDocumentStart(text) {
		return true
	}
	if text[len(text)-1] == '\r' {
		text = bytes.TrimRight(text, "\r")
	}
	if c.failure == nil && (!clean || len(text) > MaxLine) {
		c.failure = c.checkLine(text, c.at(c.line))
	}
	if c.failure != nil {
		return false
	}
	switch {
	case c.format == Columns:
		c.failure = c.addColumnLine(text, start)
	case c.isComment(text):
		c.failure = c.checkComment(text)
	default:
		c.failure = c.addRow(text, start, int(line.Tabs)+1)
	}
	return false
}

func (c *tableParser) checkComment(text []byte) error {
	if len(text) < 3 || text[1] != 'g' && text[2] != 'g' {
		return nil
	}
	if columns := declaredColumns(text); columns != nil && !slices.Equal(columns, c.columns) {
		return c.at(c.line).Errorf("global.columns changes the columns in the middle of the file; keep each layout in a file of its own")
	}
	return nil
}

func (c *tableParser) addRow(text []byte, start uint32, cells int) error {
	if cells != len(c.columns) {
		return c.wrongColumns(text, cells)
	}
	r := row{Start: start}
	var id, head []byte
	for k, from, to := 0, 0, 0; k < cells; k, from = k+1, to+1 {
		for to = from; to < len(text) && text[to] != '\t'; to++ {
		}
		switch {
		case to == from:
			return emptyCell(c.at(c.line), c.columns[k])
		case k == c.id:
			id = text[from:to]
		case k == c.head:
			head = text[from:to]
		}
		if k < scan.Cells {
			r.Ends[k] = uint8(min(to, far))
		}
	}

	if id != nil {
		if isWord, err := c.checkID(id); !isWord {
			return err
		}
	}
	number, ok := parseNumber(head)
	switch {
	case !ok && head != nil && string(head) != "_":
		return c.at(c.line).Errorf("head %s is not a word's id; write a number, 0 for the root, or _", fault.Quote(head))
	case c.words == MaxWords:
		return c.tooManyWords()
	}
	c.addWord(r, number)
	return nil
}

func (c *tableParser) tooManyWords() error {
	return c.at(c.line).Errorf("the sentence has more than %d words; end each with a blank line", MaxWords)
}

func (c *tableParser) wrongColumns(text []byte, cells int) error {
	remedy := "give every row all its columns, with _ where there is no value"
	switch {
	case cells == 1 && len(bytes.Fields(text[:min(len(text), sampleSize)])) >= len(c.columns):
		remedy = "separate columns with tabs, not spaces, and start comments with #"
	case cells == 1:
		remedy = "separate columns with tabs, and start comments with #"
	case cells > len(c.columns):
		remedy = "remove the extra tabs, or declare the columns with `# global.columns = ...`"
	}
	return c.at(c.line).Errorf("expected %d tab-separated columns but found %d in %s; %s", len(c.columns), cells, fault.Quote(text), remedy)
}

// checkID follows the sequence of words (3), multiword tokens (3-4) and empty nodes (3.1).
func (c *tableParser) checkID(id []byte) (isWord bool, err error) {
	where, next := c.at(c.line), c.words+1
	if number, ok := parseNumber(id); ok {
		switch number {
		case next:
			return true, nil
		case 1:
			return false, where.Errorf("ids restart at 1 after word %d; put a blank line between sentences", c.words)
		}
		return false, where.Errorf("expected id %d but found %d; number each sentence's words from 1, with no blank line inside it", next, number)
	}
	if first, last, ok := parsePair(id, '-'); ok {
		if first != next || last <= first || first <= c.covered {
			return false, where.Errorf("multiword token %s is out of place; here one must start at word %d, cover two or more, and overlap no other", id, next)
		}
		c.covered, c.tokenLine = last, c.line
		return false, nil
	}
	if word, node, ok := parsePair(id, '.'); ok {
		if c.emptyNodes++; word != c.words || node != c.emptyNodes {
			return false, where.Errorf("empty node %s is out of place; here it must be %d.%d", id, c.words, c.emptyNodes)
		}
		return false, nil
	}
	return false, where.Errorf("id %s is not a number, a range (3-4) or an empty node (3.1); correct it, or start the line with # if it is a comment", fault.Quote(id))
}

// endSentence keeps the pending sentence, or drops it and returns its fault.
// The next one starts at the given offset.
func (c *tableParser) endSentence(next uint32) error {
	err := c.failure
	switch {
	case err != nil:
	case c.covered > c.words:
		err = c.at(c.tokenLine).Errorf("the multiword token ends at word %d, but the sentence has %d; add the words or remove the blank line", c.covered, c.words)
	case c.highestHead > c.words:
		err = c.at(c.headLine).Errorf("head %d is out of range in a sentence of %d words; correct it, or remove a blank line inside the sentence", c.highestHead, c.words)
	case c.words == 0 && c.emptyNodes > 0:
		err = c.at(c.line - 1).Errorf("the sentence has empty nodes but no words; add its words or remove it")
	case c.words == 0:
		return nil // comments with no sentence go with the next one
	default:
		c.sentence.end = next
		c.sentences = append(c.sentences, c.sentence)
	}
	if err != nil {
		c.rows = c.rows[:c.firstRow]
	}
	c.pending = pending{sentence: sentence{start: next, firstRow: uint32(len(c.rows))}}
	return err
}

func (c *tableParser) at(line uint32) fault.Position {
	return fault.Position{Path: c.path, Line: int(line)}
}

// parseNumber accepts up to nine digits, and nothing else.
func parseNumber(text []byte) (n int, ok bool) {
	if len(text) == 0 || len(text) > 9 {
		return 0, false
	}
	for _, b := range text {
		if b-'0' > 9 {
			return 0, false
		}
		n = n*10 + int(b-'0')
	}
	return n, true
}

func parsePair(text []byte, separator byte) (first, second int, ok bool) {
	before, after, _ := bytes.Cut(text, []byte{separator})
	first, firstOK := parseNumber(before)
	second, secondOK := parseNumber(after)
	return first, second, firstOK && secondOK
}
