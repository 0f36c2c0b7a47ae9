package corpus

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/scan"
)

// This file parses column files: a word on each line, as in CoNLL-2003.

// A hashRule says what "# a" is, in a file with two columns separated by spaces.
type hashRule uint8

const (
	hashUnsettled hashRule = iota // a row, unless it looks like a comment, which is an error
	hashIsComment
	hashIsRow
)

// An extent is a range of bytes.
type extent struct{ start, end int }

func (e extent) of(data []byte) []byte { return data[e.start:e.end] }

// maxCells bounds the memory that a line of nothing but separators takes. Spreadsheets
// pad rows with up to 16,384 of them.
const maxCells = 1 << 16

// addCell appends a cell to its row's, or past maxCells runs it into the last.
func addCell(cells []extent, cell extent) []extent {
	if len(cells) < maxCells {
		return append(cells, cell)
	}
	cells[len(cells)-1].end = cell.end
	return cells
}

func countCells(cells []extent) string {
	if len(cells) == maxCells {
		return "tens of thousands"
	}
	return strconv.Itoa(len(cells))
}

func isDocumentStart(line []byte) bool {
	rest, found := bytes.CutPrefix(line, []byte("-DOCSTART-"))
	return found && (len(rest) == 0 || rest[0] <= ' ')
}

// isSpanTag reports whether a cell looks like O or B-PER.
func isSpanTag(cell []byte) bool {
	return string(cell) == "O" || len(cell) > 2 && cell[1] == '-' && strings.IndexByte("BIESLUM", cell[0]) >= 0
}

// split appends the cells of a line, given without its ending. Separators that only pad the line make no cells.
func (l *layout) split(cells []extent, line []byte) []extent {
	if l.separator == '\t' {
		start := 0
		for at, b := range line {
			if b == '\t' {
				cells, start = addCell(cells, extent{start, at}), at+1
			}
		}
		if cells = addCell(cells, extent{start, len(line)}); len(cells) != len(l.columns) && l.format != CoNLLU {
			cells = slices.DeleteFunc(cells, func(e extent) bool { return isBlank(e.of(line)) })
		}
		return cells
	}
	for at := 0; at < len(line); at++ {
		start := at
		for at < len(line) && line[at] != ' ' && line[at] != '\t' {
			at++
		}
		if at > start {
			cells = addCell(cells, extent{start, at})
		}
	}
	if n := len(cells); n > 0 && n == len(l.columns)-1 && line[0] == ' ' && isSpanTag(cells[n-1].of(line)) {
		cells = slices.Insert(cells, 0, extent{}) // the word is blank
	}
	return cells
}

// findCell returns where column k of a line is.
func (l *layout) findCell(line []byte, k int) (start, end int, found bool) {
	var room [16]extent
	cells := l.split(room[:0], line)
	if len(cells) == 1 && len(l.columns) > 1 { // a malformed row, with spaces for tabs
		cells = (&layout{separator: ' '}).split(room[:0], line)
	}
	if k >= len(cells) {
		return 0, 0, false
	}
	return cells[k].start, cells[k].end, true
}

// isComment tells a comment from a word such as "#oslo": a line that has all its columns is a row.
func (l *layout) isComment(line []byte) bool {
	if line[0] != '#' || l.columns[0] == "id" || l.columns[0] == "ID" {
		return line[0] == '#'
	}
	spaced := len(line) > 1 && line[1] == ' '
	if len(l.columns) == 1 {
		return l.format == CoNLLU || spaced && l.comments != hashIsRow
	}
	var room [16]extent
	return len(l.split(room[:0], line)) != len(l.columns) || spaced && l.comments == hashIsComment && !isTagged(line)
}

func isTagged(line []byte) bool {
	for cell := range bytes.FieldsSeq(line) {
		if isSpanTag(cell) {
			return true
		}
	}
	return false
}

// isRow reports whether a line, given without its ending, holds cells.
func (l *layout) isRow(line []byte) bool {
	return !isBlank(line) && !l.isComment(line) && !isDocumentStart(line) && string(line) != l.header
}

// addUsualColumns is the fast path of addColumnLine, for a short row with tabs and no
// id, inside a sentence. It declines anything else.
func (c *tableParser) addUsualColumns(line *scan.Line) bool {
	size := line.End - line.Start
	if int(line.Tabs)+1 != len(c.columns) || line.Hollow != 0 || size >= far || c.words == 0 || c.words == MaxWords {
		return false
	}
	text := c.data[line.Start:line.End]
	if text[0] == '#' || text[0] == '-' || text[size-1] <= ' ' {
		return false
	}
	r := row{Start: line.Start, Ends: [scan.Cells]uint8(line.Ends[:])}
	r.Ends[line.Tabs] = uint8(size)
	c.addWord(r, 0)
	return true
}

// addColumnLine takes a line of a column file that is not blank.
func (c *tableParser) addColumnLine(text []byte, start uint32) error {
	hashed, numbered := text[0] == '#', c.id == 0
	if c.words == 0 && string(text) == c.header || hashed && (c.words == 0 || numbered || len(text) > 1 && text[1] == ' ') && c.isComment(text) {
		return nil
	}
	c.cells = c.split(c.cells[:0], text)
	switch cells := c.cells; {
	case len(cells) != len(c.columns):
		separator := map[byte]string{'\t': "tabs", ' ': "spaces"}[c.separator]
		return c.at(c.line).Errorf("expected %d columns separated by %s but found %s in %s; give every row all its columns, and name them all in columns=",
			len(c.columns), separator, countCells(cells), fault.Quote(text))
	case len(cells) == 2 && isBlank(cells[1].of(text)):
		return emptyCell(c.at(c.line), c.columns[1])
	case hashed && c.words == 0 && c.comments == hashUnsettled && c.separator == ' ' && c.mayBeComment(text):
		return c.at(c.line).Errorf(`%s could be a comment, or the word "#" with its columns; pass comments=True or comments=False`, fault.Quote(text))
	case c.words == MaxWords:
		return c.tooManyWords()
	case numbered:
		if isWord, err := c.checkNumber(cells[0].of(text)); !isWord {
			return err
		}
	}

	r := row{Start: start, Ends: [scan.Cells]uint8{far, far, far, far, far, far, far, far}}
	for k, next := 0, 0; k < min(len(c.cells), scan.Cells) && c.cells[k].start == next; k++ {
		r.Ends[k], next = uint8(min(c.cells[k].end, far)), c.cells[k].end+1
	}
	c.addWord(r, 0)
	return nil
}

func emptyCell(where fault.Position, column string) error {
	return where.Errorf("the %s column is empty; write _ where there is no value", fault.Quote(column))
}

// mayBeComment reports whether a complete row starts as comments do, and ends in something unlike a tag.
func (c *tableParser) mayBeComment(text []byte) bool {
	last := c.cells[len(c.cells)-1].of(text)
	return c.cells[0].end == 1 && !isTagged(text) && (bytes.ContainsAny(last, "abcdefghijklmnopqrstuvwxyz") || bytes.IndexByte(text, '=') >= 0)
}

// checkNumber is checkID for column files, whose ids may be anything but must not restart.
func (c *tableParser) checkNumber(id []byte) (isWord bool, err error) {
	if first, last, ok := parsePair(id, '-'); ok && first == c.words+1 && last > first {
		return false, nil
	}
	if word, _, ok := parsePair(id, '.'); ok && word == c.words && (word == 0 || string(c.firstID) == "1") {
		return false, nil
	}
	if c.words == 0 {
		c.firstID = id
	} else if c.words > 1 && bytes.Equal(id, c.lastID) { // the ids number the sentences
		return true, nil
	} else if bytes.Equal(id, c.firstID) && (c.words > 1 || string(id) == "1") {
		return false, c.at(c.line).Errorf("ids restart at %s after word %d; put a blank line between sentences", fault.Quote(id), c.words)
	}
	c.lastID = id
	return true, nil
}
