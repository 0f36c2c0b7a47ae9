package corpus

import (
	"bytes"
	"slices"
	"strings"

	"github.com/batchloom/batchloom/core/fault"
)

// This file finds a table's separator, header and quoting.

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
