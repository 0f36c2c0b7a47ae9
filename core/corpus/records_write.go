package corpus

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/batchloom/batchloom/core/internal/mem"
)

// A recordWriter applies edits to records whose files share a layout.
type recordWriter struct {
	*Corpus
	edits  []recordEdit
	header []byte // what a table's header gains
}

type recordEdit struct {
	name string
	find func(row int) (extent, bool)
	*values
}

func (c *Corpus) writeRecords(ctx context.Context, out io.Writer, edits []Edit) error {
	r, w := c.records, &recordWriter{Corpus: c}
	first := &r.files[0]
	if err := sameLayouts(r.files); err != nil {
		return err
	}
	for _, e := range edits {
		name, model := e.Field, []byte(nil)
		if r.isJSON() {
			model = r.values(name).firstItem()
		} else if name = predictedName(r.fields(), name); firstOf(first.columns, name) == "" {
			w.header = appendCell(append(w.header, first.separator), mem.Bytes(name), first.separator)
		}
		w.edits = append(w.edits, recordEdit{name, r.finder(name), c.valuesOfEdit(e, model)})
	}
	if len(r.groups) == 0 {
		s := &splicer{data: first.data}
		w.editHeaders(s, first, len(s.data))
		_, err := out.Write(s.finish())
		return err
	}
	return writePieces(ctx, out, len(r.groups), w.render)
}

// firstItem returns the first JSON value that is not null, or the first in such a list.
func (v *values) firstItem() []byte {
	for row := range v.rows {
		switch value := v.at(row); kind(value) {
		case 0, 'n':
		case '[':
			for _, item := range elements(value) {
				return item
			}
		default:
			return value
		}
	}
	return nil
}

func (w *recordWriter) render(out []byte, i int) ([]byte, error) {
	r := w.records
	g := &r.groups[i]
	f := &r.files[g.file]
	s := &splicer{out: out, data: f.data}
	if i > 0 && r.groups[i-1].file == g.file {
		s.done = r.rows[g.first-1].end
	} else if i > 0 {
		s.done = r.rows[g.first].start
	}
	for row := g.first; row < g.last; row++ {
		example, kept := row, true
		if w.kept != nil {
			example, kept = slices.BinarySearch(w.kept, row)
		}
		if !kept {
			example = -1
		}
		rec := &r.rows[row]
		switch w.editHeaders(s, f, rec.start); {
		case rec.firstCell == rec.afterCell && !kept:
		case r.isJSON():
			w.editObject(s, row, example)
		default:
			w.editRow(s, f, row, example)
		}
		s.cut(rec.end, rec.end)
	}
	if i+1 < len(r.groups) && r.groups[i+1].file == g.file {
		return s.out, nil
	}
	w.editHeaders(s, f, len(f.data))
	if out = s.finish(); i+1 < len(r.groups) && !bytes.HasSuffix(out, []byte{'\n'}) {
		out = append(out, lineEnding(f.data)...)
	}
	return out, nil
}

// editHeaders names the new columns in any header before an offset.
func (w *recordWriter) editHeaders(s *splicer, f *file, before int) {
	for at := s.done; w.header != nil && f.header != "" && at+len(f.header) <= before; at = afterLine(s.data, at) {
		if row := f.frameRow(s.data, at); string(row.of(s.data)) == f.header {
			cells, _ := f.splitRow(nil, s.data, row.start)
			end := cells[min(len(cells), len(f.columns))-1].end
			s.replace(end, end, mem.String(w.header))
		}
	}
}

// present returns the edits that have a cell in a row, from left to right, and then the rest.
func (w *recordWriter) present(row int) (present, absent []recordEdit) {
	for _, e := range w.edits {
		if _, found := e.find(row); found {
			present = append(present, e)
		} else {
			absent = append(absent, e)
		}
	}
	slices.SortFunc(present, func(a, b recordEdit) int {
		left, _ := a.find(row)
		right, _ := b.find(row)
		return left.start - right.start
	})
	return present, absent
}

// editRow edits a table's row, whose example is -1 if it was skipped.
func (w *recordWriter) editRow(s *splicer, f *file, row, example int) {
	addValue := func(e recordEdit) {
		if example >= 0 {
			s.out = f.appendCell(s.out, e.cell(example))
		}
	}
	present, absent := w.present(row)
	for _, e := range present {
		old, _ := e.find(row)
		s.cut(old.start, old.end)
		addValue(e)
	}
	rec := &w.records.rows[row]
	end := rec.start + int(w.records.groups[rec.group].cells[rec.afterCell-1].end)
	s.cut(end, end)
	for _, e := range absent {
		s.out = append(s.out, f.separator)
		addValue(e)
	}
}

// appendCell is the function of that name, but adds no quotes to a file in which they are text.
func (l *layout) appendCell(out, text []byte) []byte {
	if !l.quoted && !bytes.ContainsAny(text, "\t\r\n") {
		return append(out, defuse(text)...)
	}
	return appendCell(out, text, l.separator)
}

// editObject edits a JSON record, whose example is -1 if it was skipped.
func (w *recordWriter) editObject(s *splicer, row, example int) {
	present, absent := w.present(row)
	for _, e := range present {
		old, _ := e.find(row)
		value := []byte("null")
		if example >= 0 {
			if value = e.appendJSON(nil, example); s.data[old.start] == '[' && value[0] != '[' {
				value = slices.Concat([]byte("["), value, []byte("]"))
			}
		}
		if !sameJSON(old.of(s.data), value) {
			s.replace(old.start, old.end, mem.String(value))
		}
	}
	if absent == nil || example < 0 {
		return
	}
	rec := &w.records.rows[row]
	text := bytes.TrimRight(rec.of(s.data), blanks)
	bare := text[len(text)-1] == '"'
	if bare {
		s.replace(rec.start, rec.start, `{"text": `)
	} else {
		text = bytes.TrimRight(text[:bytes.LastIndexByte(text, '}')], blanks)
	}
	s.cut(rec.start+len(text), rec.start+len(text))
	for i, e := range absent {
		if i > 0 || text[len(text)-1] != '{' {
			s.out = append(s.out, ", "...)
		}
		s.out = e.appendJSON(append(appendQuoted(s.out, mem.Bytes(e.name)), ": "...), example)
	}
	if bare {
		s.out = append(s.out, '}')
	}
}

// sameJSON reports whether two labels, or lists of labels or spans, mean the same.
func sameJSON(a, b []byte) bool {
	if a[0] != '[' || b[0] != '[' {
		return bytes.Equal(unquote(a), unquote(b))
	}
	var items [2][][]byte
	for i, list := range [][]byte{a, b} {
		for _, item := range elements(list) {
			items[i] = append(items[i], item)
		}
	}
	return slices.EqualFunc(items[0], items[1], func(a, b []byte) bool {
		if a[0] != '[' && a[0] != '{' {
			return bytes.Equal(unquote(a), unquote(b))
		}
		left, leftOK := parseSpan(a)
		right, rightOK := parseSpan(b)
		left.Text, right.Text = "", ""
		return leftOK && rightOK && left == right
	})
}
