package corpus

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/batchloom/batchloom/core/fault"
)

// A tableWriter applies edits to the parts of a table whose files share a layout.
type tableWriter struct {
	*table
	layout
	ending   string
	cells    []cellEdit // by rising column
	added    []*Column  // columns that the files lack
	comments []*Column
}

type cellEdit struct {
	column int
	*Column
}

func (t *table) write(ctx context.Context, w io.Writer, edits []Edit) error {
	first := &t.files[0]
	tw := &tableWriter{table: t, layout: first.layout, ending: lineEnding(first.data)}
	if err := sameLayouts(t.files); err != nil {
		return err
	}
	for _, e := range edits {
		column, err := tw.asCells(e)
		if err != nil {
			return err
		}
		switch k := slices.Index(tw.layout.columns, e.Field); {
		case !column.PerWord:
			tw.comments = append(tw.comments, column)
		case k < 0:
			tw.added = append(tw.added, column)
		default:
			tw.cells = append(tw.cells, cellEdit{k, column})
		}
	}
	slices.SortFunc(tw.cells, func(a, b cellEdit) int { return a.column - b.column })
	return writePieces(ctx, w, len(t.parts), tw.render)
}

// sameLayouts refuses files that cannot be written as one.
func sameLayouts(files []file) error {
	for _, f := range files {
		if !slices.Equal(f.columns, files[0].columns) || f.separator != files[0].separator {
			return differentLayouts(&files[0], &f)
		}
	}
	return nil
}

func differentLayouts(first, other *file) error {
	return fault.Position{Path: other.path}.Errorf("the columns differ from those of %s; read each file by itself", first.path)
}

// asCells returns an edit's column, if its values can stand in a line of this layout.
func (l *layout) asCells(e Edit) (*Column, error) {
	if e.Column == nil {
		return nil, fault.Argumentf("%s holds spans, which a file with a word on each line cannot; write to a .jsonl file", fault.Quote(e.Field))
	}
	column := &Column{Name: e.Field, PerWord: e.Column.PerWord, Codes: e.Column.Codes, Values: slices.Clone(e.Column.Values)}
	breaks := "\r\n"
	if column.PerWord {
		breaks += "\t" + string(l.separator)
	}
	for code, value := range column.Values {
		if value == "" {
			column.Values[code] = "_"
		} else if strings.ContainsAny(value, breaks) && slices.Contains(column.Codes, uint32(code)) {
			return nil, fault.Position{}.Errorf("the value %s of %s would break its line; write to a .jsonl file", fault.Quote(value), fault.Quote(e.Field))
		}
	}
	return column, nil
}

func (w *tableWriter) render(out []byte, i int) ([]byte, error) {
	p := &w.parts[i]
	s := &splicer{out: slices.Grow(out, (p.end-p.start)*9/8), data: w.data(p)}
	if p.start == 0 && bytes.HasPrefix(s.data, []byte(byteOrderMark)) {
		if s.done = len(byteOrderMark); i == 0 {
			s.out = append(s.out, byteOrderMark...)
		}
	}
	if i == 0 && w.added != nil && w.format == CoNLLU && !bytes.Contains(s.data, []byte("global.columns")) {
		s.out = append(s.out, w.declaration()+w.ending...)
	}
	next := s.done // the first line that is not dealt with
	for n, sentence := range p.sentences {
		rows := p.rowsOf(n)
		w.otherLines(s, next, int(sentence.start), true)
		w.editComments(s, max(next, int(sentence.start)), int(rows[0].Start), p.firstExample+n)
		word := p.firstWord + int(sentence.firstRow)
		for j := range rows {
			w.editRow(s, &rows[j], word+j)
			if w.added != nil {
				end := int(sentence.end)
				if j < len(rows)-1 {
					end = int(rows[j+1].Start)
				}
				w.otherLines(s, afterLine(s.data, int(rows[j].Start)), end, false)
			}
		}
		next = int(sentence.end)
	}
	w.otherLines(s, next, len(s.data), true)
	out = s.finish()
	if i+1 < len(w.parts) && w.parts[i+1].file != p.file {
		out = endSentence(out, w.ending)
	}
	return out, nil
}

// endSentence adds what it takes for text to end with a blank line.
func endSentence(text []byte, ending string) []byte {
	tail := text[len(bytes.TrimRight(text, " \t\r\n")):]
	return append(text, strings.Repeat(ending, max(0, 2-bytes.Count(tail, []byte{'\n'})))...)
}

// endOfText returns where the line at an offset ends, before its line ending and any blanks.
func endOfText(data []byte, at int) int {
	return at + len(bytes.TrimRight(data[at:afterLine(data, at)], " \t\r\n"))
}

func (w *tableWriter) declaration() string {
	names := slices.Clone(w.layout.columns)
	for _, column := range w.added {
		names = append(names, column.Name)
	}
	return "# global.columns = " + strings.ToUpper(strings.Join(names, " "))
}

func (w *tableWriter) editRow(s *splicer, r *row, word int) {
	for _, e := range w.cells {
		start, end := w.find(r, s.data, e.column)
		s.replace(start, end, e.Value(word))
	}
	if w.added != nil {
		_, end := w.find(r, s.data, len(w.layout.columns)-1)
		s.cut(end, end)
		for _, column := range w.added {
			s.out = append(append(s.out, w.separator), column.Value(word)...)
		}
	}
}

// editComments goes through the lines before a sentence's first word.
func (w *tableWriter) editComments(s *splicer, from, to, example int) {
	if w.comments == nil && w.added == nil {
		return
	}
	missing := slices.Clone(w.comments)
	for ; from < to && !w.isRow(lineAt(s.data, from).of(s.data)); from = afterLine(s.data, from) {
		line := s.data[from:endOfText(s.data, from)]
		key, value, _ := parseComment(line)
		if at := slices.IndexFunc(missing, func(c *Column) bool { return c.Name == string(key) }); at >= 0 {
			s.replace(from+len(line)-len(value), from+len(line), missing[at].Value(example))
			missing = slices.Delete(missing, at, at+1)
		} else {
			w.otherLines(s, from, afterLine(s.data, from), false)
		}
	}
	for _, column := range missing {
		s.replace(from, from, "# "+column.Name+" = "+column.Value(example)+w.ending)
	}
	w.otherLines(s, from, to, false)
}

// otherLines goes through lines that are not words. They get the columns that are
// added, and, if they belong to a skipped sentence, lose the values that are edited.
func (w *tableWriter) otherLines(s *splicer, from, to int, skipped bool) {
	for ; from < to && (skipped || w.added != nil); from = afterLine(s.data, from) {
		line := s.data[from:endOfText(s.data, from)]
		end := from + len(line)
		if !w.isRow(lineAt(s.data, from).of(s.data)) {
			key, value, _ := parseComment(line)
			if w.added != nil && string(key) == "global.columns" {
				s.replace(from, end, w.declaration())
			} else if w.header != "" && string(line) == strings.TrimRight(w.header, blanks) {
				for _, column := range w.added {
					s.replace(end, end, string(w.separator)+column.Name)
				}
			} else if skipped && slices.ContainsFunc(w.comments, func(c *Column) bool { return c.Name == string(key) }) {
				s.replace(end-len(value), end, "_")
			}
			continue
		}
		for i := 0; skipped && i < len(w.cells); i++ {
			if start, end, found := w.findCell(line, w.cells[i].column); found {
				s.replace(from+start, from+end, "_")
			}
		}
		s.replace(end, end, strings.Repeat(string(w.separator)+"_", len(w.added)))
	}
}
