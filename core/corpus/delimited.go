package corpus

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
)

// This file parses CSV and TSV. It does not use encoding/csv, which copies every cell
// and cannot take a quote inside a cell without also taking one that is never closed.

// A quoteFault is what may be wrong with a cell that starts with a quote.
type quoteFault uint8

const (
	quoteSound    quoteFault = iota
	quoteStray               // something follows the closing quote
	quoteUnclosed            // there is no closing quote
)

// splitRow appends the cells of the row that starts at data[at], with their quotes.
// A cell with a fault is taken as if it had none.
func (l *layout) splitRow(cells []extent, data []byte, at int) (_ []extent, worst quoteFault) {
	lineEnd := lineAt(data, at).end
	for {
		end := -1
		if open := skipSpaces(data, at); l.quoted && open < lineEnd && data[open] == '"' {
			var problem quoteFault
			end, problem = l.closeQuote(data, open)
			if worst = max(worst, problem); end > lineEnd {
				lineEnd = max(end, lineAt(data, end-1).end)
			}
		}
		if end < 0 {
			if end = at + bytes.IndexByte(data[at:lineEnd], l.separator); end < at {
				end = lineEnd
			}
		}
		if cells = addCell(cells, extent{at, end}); end == lineEnd {
			return cells, worst
		}
		at = end + 1
	}
}

// closeQuote returns the end of the cell whose quote opens at data[at], or -1.
func (l *layout) closeQuote(data []byte, at int) (end int, problem quoteFault) {
	for {
		n := bytes.IndexByte(data[at+1:], '"')
		if n < 0 {
			return -1, quoteUnclosed
		}
		if at += n + 2; at == len(data) || data[at] != '"' {
			break
		}
	}
	end = skipSpaces(data, at)
	if rest := bytes.TrimLeft(data[end:], "\r"); len(rest) == 0 || rest[0] == '\n' || data[end] == l.separator {
		return end, quoteSound
	}
	return -1, quoteStray
}

func skipSpaces(data []byte, at int) int {
	for at < len(data) && data[at] == ' ' {
		at++
	}
	return at
}

// cellText returns what a cell holds.
func (l *layout) cellText(cell []byte) []byte {
	if len(cell) == 0 || cell[0] != '"' && cell[0] != ' ' && !l.padded {
		return cell
	}
	trimmed := bytes.Trim(cell, " ")
	if l.quoted && kind(trimmed) == '"' {
		if end, _ := l.closeQuote(trimmed, 0); end == len(trimmed) {
			if text := trimmed[1 : end-1]; bytes.IndexByte(text, '"') < 0 {
				return text
			}
			return bytes.ReplaceAll(trimmed[1:end-1], []byte(`""`), []byte(`"`))
		}
	}
	if l.padded {
		return trimmed
	}
	return cell
}

// frameRow finds the row of a table that starts at data[at].
func (l *layout) frameRow(data []byte, at int) framing {
	f := framing{extent: lineAt(data, at)}
	line := f.of(data)
	if l.quoted && bytes.IndexByte(line, '"') >= 0 {
		var room [16]extent
		cells, problem := l.splitRow(room[:0], data, f.start)
		f.end, f.open = cells[len(cells)-1].end, problem == quoteUnclosed
	}
	f.next, f.blank = afterLine(data, f.end), l.isEmptyRow(f.of(data)) || string(line) == l.header
	return f
}

func (l *layout) isEmptyRow(row []byte) bool {
	if len(row) > 0 && row[0] > '"' && row[0] != l.separator {
		return false
	}
	cells, _ := l.splitRow(nil, row, 0)
	return !slices.ContainsFunc(cells, func(e extent) bool { return !isBlank(l.cellText(e.of(row))) })
}

// parseRow appends a row's cells, or says what is wrong with it.
func (l *layout) parseRow(cells []extent, row []byte) (_ []extent, problem string) {
	cells, quotes := l.splitRow(cells, row, 0)
	n := len(l.columns)
	for len(cells) > n && isBlank(l.cellText(cells[len(cells)-1].of(row))) {
		cells = cells[:len(cells)-1]
	}
	switch {
	case quotes != quoteSound && l.separator != '\t':
		return cells, fmt.Sprintf(`a cell in %s opens a quote that does not close at its end; close it, and write "" for a quote inside`, fault.Quote(row))
	case len(cells) != n:
		return cells, fmt.Sprintf("expected %d cells but found %s in %s; give every row all its cells, and put quotes around those that hold %q or a line break",
			n, countCells(cells), fault.Quote(row), l.separator)
	}
	return cells, ""
}

// A sampleRow is one of the first rows of a table.
type sampleRow struct {
	framing
	names  []string // its cells, without the empty ones at the end
	filled int
}

func (s *sample) rows(l *layout, most int) (rows []sampleRow) {
	for at := 0; at < len(s.data) && len(rows) < most; {
		r := sampleRow{framing: l.frameRow(s.data, at)}
		if at = r.next; r.blank {
			continue
		}
		cells, _ := l.splitRow(nil, s.data, r.start)
		last := 0
		for k, cell := range cells {
			name := strings.Trim(string(l.cellText(cell.of(s.data))), blanks)
			if r.names = append(r.names, name); name != "" {
				r.filled, last = r.filled+1, k+1
			}
		}
		r.names = r.names[:last]
		rows = append(rows, r)
	}
	return rows
}

// namesInput reports whether a row has the name of a field to tokenize.
func (s *sample) namesInput(r sampleRow) bool {
	wanted := slices.Concat(textNames, wordNames)
	if s.Text != nil || s.Words != "" {
		wanted = append([]string{s.Words}, s.Text...)
	}
	return slices.ContainsFunc(r.names, func(name string) bool { return name != "" && isOneOf(name, wanted...) })
}

func (s *sample) hasHeader(separator byte) bool {
	rows := s.rows(&layout{separator: separator, quoted: true}, 1)
	return rows != nil && rows[0].filled > 1 && s.namesInput(rows[0])
}

// findHeader returns the header's place among the rows: the first but for any title lines.
// It scores how well the rows fit the separator that they were split at.
func (s *sample) findHeader(rows []sampleRow) (header, score int) {
	if s.Columns == nil {
		header = slices.IndexFunc(rows, func(r sampleRow) bool { return r.filled > 1 })
		if named := slices.IndexFunc(rows, s.namesInput); named >= 0 && (header < 0 || named <= header ||
			!slices.ContainsFunc(rows[:named], func(r sampleRow) bool { return r.filled >= rows[named].filled })) {
			header, score = named, 1000
		}
		header = max(header, 0)
	}
	width := len(s.Columns)
	if s.Columns == nil {
		width = len(rows[header].names)
	}
	for _, r := range rows[header:] {
		if len(r.names) == width && width > 1 {
			score++
		}
	}
	return header, score
}

func (s *sample) settleDelimited(l *layout) (body int, err error) {
	separators := map[Format]string{CSV: ",;\t|", TSV: "\t,;|"}[l.format]
	var rows []sampleRow
	header, best := 0, -1
	for _, separator := range []byte(separators) {
		tried := s.rows(&layout{separator: separator, quoted: true}, 30)
		if len(tried) > 0 && strings.HasPrefix(string(tried[0].of(s.data)), "sep=") { // Excel's hint
			body, tried = tried[0].next, tried[1:]
		}
		if len(tried) == 0 {
			continue
		}
		if at, score := s.findHeader(tried); score > best && (len(s.Columns) != 1 || rows == nil) {
			l.separator, rows, header, best = separator, tried, at, score
		}
	}
	if l.columns, l.quoted = s.Columns, true; rows == nil {
		l.separator = separators[0]
		return body, nil
	}

	first := rows[header]
	if first.end == sampleSize && s.Columns == nil {
		return 0, s.at(first.start).Errorf("the header is longer than %d KiB; check that this is the right file and format", sampleSize>>10)
	}
	if s.Columns == nil || slices.EqualFunc(first.names, s.Columns, strings.EqualFold) || s.namesInput(first) && first.filled > 1 && slices.ContainsFunc(first.names, isTagName) {
		l.header, body = string(first.of(s.data)), first.next
		l.padded = strings.Contains(l.header, string(l.separator)+" ") || strings.Contains(l.header, " "+string(l.separator))
		if at, problem := l.badText(s.data[:body]); problem != "" {
			return 0, s.at(at).Errorf("%s", problem)
		}
	}
	if s.Columns == nil {
		if l.columns = first.names; repeated(l.columns) != "" {
			return 0, s.at(first.start).Errorf("two columns are named %s; rename one, or pass columns= if the file has no header", fault.Quote(repeated(l.columns)))
		}
	}
	l.quoted = l.separator != '\t' || !s.quotesAreText(l, body)
	return body, nil
}

// quotesAreText recognises the TSV files, such as GLUE's, that have no quoting:
// every line is a whole row, and would not be one if its quotes enclosed cells.
func (s *sample) quotesAreText(l *layout, body int) bool {
	broken := false
	for at := body; at < len(s.data); at = afterLine(s.data, at) {
		line := lineAt(s.data, at).of(s.data)
		if !isBlank(line) && bytes.Count(line, []byte{'\t'})+1 != len(l.columns) {
			return false
		}
		if bytes.IndexByte(line, '"') >= 0 {
			_, problem := l.splitRow(nil, line, 0)
			broken = broken || problem == quoteStray || problem == quoteUnclosed && len(l.columns) > 1
		}
	}
	return broken
}

// titleNotes notes the lines above a table's header.
func titleNotes(files []file) (notes []fault.Note) {
	for _, f := range files {
		for at, line := 0, 1; f.header != "" && at < f.body; line++ {
			row := f.frameRow(f.data, at)
			if at = row.next; !row.blank && at < f.body {
				detail := fault.Quote(row.of(f.data)) + " stands above the header, and is not an example"
				notes = append(notes, fault.Note{Kind: "title", Position: fault.Position{Path: f.path, Line: line}, Detail: detail})
			}
		}
	}
	return notes
}

// asLabels views a table's column that is not raw text. There an empty cell is a
// null, and cells may be lists, as JSON or Python prints them.
func asLabels(name string, cells *values) *values {
	v := &values{rows: cells.rows, at: func(row int) []byte { return bytes.Trim(cells.at(row), " ") }}
	text, settled := v.at, false
	for row := range v.rows {
		if cell := text(row); len(cell) == 0 {
			v.flaws = append(v.flaws, flaw{row, fmt.Sprintf("the %s cell is empty; fill it in, or drop the row", fault.Quote(name))})
		} else if !settled {
			if settled = true; cell[0] == '[' && listAsJSON(cell)[0] == '[' {
				v.syntax, v.at = Encoded, func(row int) []byte { return listAsJSON(text(row)) }
			}
		}
	}
	return v
}

// listAsJSON turns ['a', ('b', 1)] into JSON, and anything but a list into a JSON string.
func listAsJSON(cell []byte) []byte {
	if len(cell) == 0 || cell[0] == '[' && jsontext.Value(cell).IsValid() {
		return cell
	}
	var out []byte
	for rest := mem.String(cell); rest != ""; {
		b := rest[0]
		if rest = rest[1:]; b <= ' ' {
			// NumPy puts no commas between values.
			if next := strings.TrimLeft(rest, blanks); len(out) > 0 && next != "" && !strings.Contains("[{,:", string(out[len(out)-1])) && !strings.Contains("])},:", next[:1]) {
				out = append(out, ',')
			}
			continue
		}
		if b != '\'' && b != '"' {
			if tuple := strings.IndexByte("()", b); tuple >= 0 {
				b = "[]"[tuple]
			}
			out = append(out, b)
			continue
		}
		var text []byte
		for rest != "" && rest[0] != b {
			r, _, tail, err := strconv.UnquoteChar(rest, b)
			if err != nil {
				return appendQuoted(nil, cell)
			}
			text, rest = utf8.AppendRune(text, r), tail
		}
		out, rest = appendQuoted(out, text), rest[min(1, len(rest)):]
	}
	if kind(out) != '[' || !jsontext.Value(out).IsValid() {
		return appendQuoted(nil, cell)
	}
	return out
}
