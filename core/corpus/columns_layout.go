package corpus

import (
	"bytes"
	"slices"

	"github.com/batchloom/batchloom/core/fault"
)

// A survey describes the first lines of a file, taken as one with a word on each.
type survey struct {
	separator byte
	width     int        // the commonest number of cells
	rows      [][][]byte // the cells of the rows that are so wide
	first     extent     // the first of those
	others    int        // how many rows have another width
	blocks    bool       // a blank line or a document marker stands between rows
	declared  []string   // by `# global.columns`
}

func (s *sample) survey() *survey {
	const most = 300
	v := &survey{separator: ' '}
	var lines, hashed []extent
	tabbed, gap := 0, false
	for at := 0; at < len(s.data) && len(lines) < most; at = afterLine(s.data, at) {
		e := lineAt(s.data, at)
		switch line := e.of(s.data); {
		case isBlank(line) || isDocumentStart(line):
			gap = lines != nil
		case line[0] == '#':
			if hashed = append(hashed, e); lines == nil && v.declared == nil {
				v.declared = declaredColumns(line)
			}
		default:
			lines, v.blocks = append(lines, e), v.blocks || gap
			if bytes.IndexByte(bytes.Trim(line, blanks), '\t') >= 0 {
				tabbed++
			}
		}
	}
	if lines == nil {
		lines = slices.DeleteFunc(hashed, func(e extent) bool { return bytes.IndexByte(e.of(s.data), '\t') < 0 })
		tabbed = len(lines)
	}
	if 2*tabbed >= len(lines) {
		v.separator = '\t'
	}

	byWidth := map[int][][][]byte{}
	firsts := map[int]extent{}
	for _, e := range lines {
		var cells [][]byte
		for _, cell := range (&layout{separator: v.separator}).split(nil, e.of(s.data)) {
			cells = append(cells, bytes.Trim(cell.of(e.of(s.data)), " "))
		}
		n := len(cells)
		if byWidth[n] = append(byWidth[n], cells); len(byWidth[n]) == 1 {
			firsts[n] = e
		}
		if more := len(byWidth[n]) - len(byWidth[v.width]); more > 0 || more == 0 && n == 2 {
			v.width = n
		}
	}
	v.rows, v.first = byWidth[v.width], firsts[v.width]
	v.others = len(lines) - len(v.rows)
	return v
}

// mostly reports whether at least three rows in four pass a test in column k.
func (v *survey) mostly(k int, test func(cell []byte) bool) bool {
	passed := 0
	for _, cells := range v.rows {
		if test(cells[k]) {
			passed++
		}
	}
	return passed > 0 && 4*passed >= 3*len(v.rows)
}

func hasNoSpace(cell []byte) bool { return bytes.IndexByte(cell, ' ') < 0 }

func isQuoted(cell []byte) bool { return len(cell) > 2 && cell[0] == '"' && cell[len(cell)-1] == '"' }

// startsWithoutWords reports whether the first of two columns has the tags, or the words' numbers.
func (v *survey) startsWithoutWords() bool {
	return !v.mostly(1, isSpanTag) && (v.mostly(0, isSpanTag) ||
		len(v.rows) > 2 && string(v.rows[0][0]) == "1" && string(v.rows[1][0]) == "2" && v.mostly(0, isNumber))
}

// isCoNLLU may be lenient, for a file whose name says nothing.
func (v *survey) isCoNLLU(lenient bool) bool {
	if v.declared != nil || v.rows == nil {
		return len(v.declared) > 0 && v.declared[0] == "id" || v.declared == nil && lenient
	}
	return v.separator == '\t' && v.width == len(standardColumns) && isOneOf(string(v.rows[0][0]), "1", "1-2", "1-3", "0.1")
}

func (v *survey) isColumns() bool {
	if v.declared != nil {
		return true
	}
	if v.width < 2 || 3*v.others > len(v.rows) || !v.mostly(0, hasNoSpace) || !v.mostly(1, hasNoSpace) {
		return false
	}
	body := *v
	if v.header() != nil {
		body.rows = v.rows[1:]
	}
	for k := range v.width {
		if body.mostly(k, isSpanTag) {
			return true
		}
	}
	if v.width == 2 {
		return v.blocks && !slices.ContainsFunc(v.rows[0], func(cell []byte) bool { return isOneOf(string(cell), textNames...) })
	}
	return v.blocks && (v.header() != nil || v.separator == '\t' && string(v.rows[0][0]) == "1" && v.others == 0)
}

// holdsSentences reports whether the column that is named as text has more than a word in a row.
func (v *survey) holdsSentences(columns []string) bool {
	k := slices.Index(columns, firstOf(columns, textNames...))
	return k >= 0 && k < v.width && v.separator == '\t' && firstOf(columns, wordNames...) == "" && !v.mostly(k, hasNoSpace)
}

// header returns the names in a first row such as "token tag".
func (v *survey) header() (names []string) {
	if v.rows == nil {
		return nil
	}
	for _, cell := range v.rows[0] {
		names = append(names, string(cell))
	}
	if firstOf(names, slices.Concat(wordNames, textNames[:1])...) == "" || repeated(names) != "" || slices.ContainsFunc(v.rows[0], isSpanTag) ||
		!slices.ContainsFunc(names, func(name string) bool { return isTagName(name) && len(names) > 1 }) {
		return nil
	}
	return names
}

func (s *sample) settleColumns(l *layout) error {
	v := s.survey()
	l.separator, l.columns = v.separator, v.header()
	if l.columns != nil {
		l.header = string(v.first.of(s.data))
	}
	switch {
	case s.Columns != nil:
		l.columns = s.Columns
	case len(v.declared) > 0 && repeated(v.declared) == "":
		l.columns = v.declared
	case l.columns != nil:
	case v.width == 1:
		l.columns = wordNames[:1]
	case v.width == 2 && v.startsWithoutWords():
		return s.at(v.first.start).Errorf(`the words do not seem to come first in %s; name the columns with columns=, calling the words "form"`,
			fault.Quote(v.first.of(s.data)))
	case v.width == 2 && v.mostly(0, isQuoted) && v.mostly(1, isQuoted):
		return s.at(v.first.start).Errorf("every cell is in quotes, which in a column file are part of the word; save it without them")
	case v.width <= 2:
		l.columns = []string{"form", "tag"}
	default:
		return s.at(v.first.start).Errorf(`the file has %d columns and no header, as in %s; `+
			`name them with columns=, calling the words "form" and any leading number "id"`, v.width, fault.Quote(v.first.of(s.data)))
	}
	if len(l.columns) == 1 && v.width <= 1 {
		l.separator = '\t'
	}
	if s.Comments != nil {
		l.comments = map[bool]hashRule{true: hashIsComment, false: hashIsRow}[*s.Comments]
	}
	return nil
}
