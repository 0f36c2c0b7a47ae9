package corpus

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
)

// An exporter writes fields in a format other than their source's.
type exporter struct {
	*Corpus
	names  []string
	fields []*values
}

func (c *Corpus) export(ctx context.Context, w io.Writer, format Format, edits []Edit) error {
	if c.bounds != nil && (format == Text || format == TSV) {
		format = Columns
	}
	e := &exporter{Corpus: c}
	for _, name := range c.Fields() {
		v, err := c.raw(ctx, name)
		if err != nil {
			return err
		}
		e.names, e.fields = append(e.names, name), append(e.fields, v)
	}
	for _, edit := range edits {
		name := edit.Field
		if format.isDelimited() {
			name = predictedName(c.store().fields(), name)
		}
		e.set(name, c.valuesOfEdit(edit, nil))
	}

	var head, tail []byte
	example := e.appendObject
	switch format {
	case JSON:
		head, tail, example = []byte("[\n"), []byte("]\n"), e.appendElement
	case CSV, TSV:
		separator := map[Format]byte{CSV: ',', TSV: '\t'}[format]
		head = appendRecord(nil, len(e.names), separator, func(k int) []byte { return []byte(e.names[k]) })
		example = func(out []byte, row int) []byte {
			return appendRecord(out, len(e.names), separator, func(k int) []byte { return e.fields[k].cell(row) })
		}
	case CoNLLU, Columns:
		if err := e.arrangeLines(ctx, format); err != nil {
			return err
		}
		head, example = e.declaration(format), e.appendSentence
	}

	cuts := slices.Concat([]int{0}, evenCuts(c.examples, 1024))
	err := writePieces(ctx, w, len(cuts)-1, func(out []byte, i int) ([]byte, error) {
		if i == 0 {
			return append(out, head...), nil
		}
		for row := cuts[i]; row < cuts[i+1]; row++ {
			out = example(out, row)
		}
		return out, nil
	})
	if err == nil {
		_, err = w.Write(tail)
	}
	return err
}

func (e *exporter) set(name string, v *values) {
	if at := slices.Index(e.names, name); at >= 0 {
		e.fields[at] = v
	} else {
		e.names, e.fields = append(e.names, name), append(e.fields, v)
	}
}

// valuesOfEdit views an edit. model is a value that the source has in the field, or nil.
func (c *Corpus) valuesOfEdit(e Edit, model []byte) *values {
	if e.Column == nil {
		return &values{syntax: Encoded, rows: c.examples, at: func(row int) []byte {
			return appendSpans(nil, e.Spans[e.SpanBounds[row]:e.SpanBounds[row+1]], model)
		}}
	}
	v := c.valuesOf(e.Column)
	isText := func(value string) bool { return value != "_" && !isNumber(mem.Bytes(value)) }
	if model != nil && model[0] != '"' || model == nil && !slices.ContainsFunc(e.Column.Values, isText) {
		v.syntax = Literal
	}
	return v
}

func (v *values) isNull(row int) bool {
	_, found := slices.BinarySearchFunc(v.flaws, row, func(f flaw, row int) int { return f.row - row })
	return found || v.syntax == Encoded && len(v.at(row)) == 0
}

func (v *values) appendJSON(out []byte, row int) []byte {
	if v.isNull(row) {
		return append(out, "null"...)
	}
	if v.bounds == nil {
		return v.appendItem(out, row)
	}
	out = append(out, '[')
	for i := v.bounds[row]; i < v.bounds[row+1]; i++ {
		if i > v.bounds[row] {
			out = append(out, ", "...)
		}
		out = v.appendItem(out, i)
	}
	return append(out, ']')
}

func (v *values) appendItem(out []byte, i int) []byte {
	switch item := v.at(i); {
	case v.syntax == Encoded && bytes.IndexByte(item, '\n') >= 0: // JSON has line breaks only between tokens
		return append(out, strings.NewReplacer("\r", "", "\n", "").Replace(string(item))...)
	case v.syntax == Encoded, v.syntax == Literal && (isNumber(item) || string(item) == "true" || string(item) == "false"):
		return append(out, item...)
	default:
		return appendQuoted(out, item)
	}
}

// cell returns a row's value for a table, where lists are JSON.
func (v *values) cell(row int) []byte {
	switch {
	case v.isNull(row) || v.syntax == Encoded && kind(v.at(row)) == 'n':
		return nil
	case v.bounds != nil:
		return v.appendJSON(nil, row)
	case v.syntax == Encoded:
		return unquote(v.at(row))
	}
	return v.at(row)
}

func (e *exporter) appendObject(out []byte, row int) []byte {
	out = append(out, '{')
	for k, v := range e.fields {
		if k > 0 {
			out = append(out, ", "...)
		}
		out = v.appendJSON(append(appendQuoted(out, mem.Bytes(e.names[k])), ": "...), row)
	}
	return append(out, "}\n"...)
}

func (e *exporter) appendElement(out []byte, row int) []byte {
	if out = e.appendObject(out, row); row < e.examples-1 {
		out = append(out[:len(out)-1], ",\n"...)
	}
	return out
}

func appendRecord(out []byte, cells int, separator byte, cell func(k int) []byte) []byte {
	for k := range cells {
		if k > 0 {
			out = append(out, separator)
		}
		out = appendCell(out, cell(k), separator)
	}
	return append(out, '\n')
}

// defuse puts an apostrophe before text that a spreadsheet would run as a formula.
func defuse(text []byte) []byte {
	if len(text) > 1 && strings.IndexByte("=+-@\t\r", text[0]) >= 0 {
		if _, err := strconv.ParseFloat(mem.String(text), 64); err != nil {
			return append([]byte{'\''}, text...)
		}
	}
	return text
}

func appendCell(out, text []byte, separator byte) []byte {
	if text = defuse(text); !bytes.ContainsAny(text, "\"\r\n") && bytes.IndexByte(text, separator) < 0 {
		return append(out, text...)
	}
	return append(append(append(out, '"'), bytes.ReplaceAll(text, []byte(`"`), []byte(`""`))...), '"')
}

// arrangeLines puts the fields in the order of a line's columns. CoNLL-U gets all its standard ones.
func (e *exporter) arrangeLines(ctx context.Context, format Format) (err error) {
	if e.bounds == nil {
		return fault.Argumentf("raw text has no words to put on lines; write to a .jsonl or .csv file")
	}
	names, fields := e.names, e.fields
	e.names, e.fields = nil, nil
	if format == CoNLLU {
		for _, name := range standardColumns {
			e.set(name, nil)
		}
	}
	e.set("form", nil)
	for k, v := range fields {
		name := names[k]
		if v.syntax == Encoded {
			if v, err = decodeJSON(ctx, name, v); err != nil {
				return err
			}
		}
		if name == e.words {
			name = "form"
		} else if name == "form" || name == "id" && v.bounds == nil {
			name = "source_" + name
		}
		if err := e.checkLines(name, v); err != nil {
			return err
		}
		e.set(name, v)
	}
	return nil
}

func (e *exporter) checkLines(name string, v *values) error {
	const remedy = "which a file with a word on each line cannot hold; write to a .jsonl file"
	breaks := "\r\n"
	if v.bounds != nil {
		breaks += "\t"
	}
	for row := range e.examples {
		from, to := row, row+1
		if v.bounds != nil {
			from, to = v.bounds[row], v.bounds[row+1]
			if words := e.bounds[row+1] - e.bounds[row]; words == 0 || words != to-from {
				return e.Locate(row).Errorf("%s has %d values for %d words, %s", fault.Quote(name), to-from, words, remedy)
			}
		}
		for i := from; i < to; i++ {
			if bytes.ContainsAny(v.at(i), breaks) {
				return e.Locate(row).Errorf("%s has a tab or a line break, %s", fault.Quote(name), remedy)
			}
		}
	}
	return nil
}

// declaration names the columns, unless they are the ones that a reader assumes.
func (e *exporter) declaration(format Format) []byte {
	var names []string
	for k, v := range e.fields {
		if v == nil || v.bounds != nil {
			names = append(names, strings.Join(strings.Fields(e.names[k]), "_"))
		}
	}
	if slices.Equal(names, standardColumns) || format == Columns && len(names) <= 2 {
		return nil
	}
	return []byte("# global.columns = " + strings.ToUpper(strings.Join(names, " ")) + "\n")
}

func (e *exporter) appendSentence(out []byte, row int) []byte {
	for k, v := range e.fields {
		if v != nil && v.bounds == nil {
			out = append(append(append(out, "# "+e.names[k]+" = "...), v.at(row)...), '\n')
		}
	}
	for word := e.bounds[row]; word < e.bounds[row+1]; word++ {
		for k, v := range e.fields {
			switch {
			case v != nil && v.bounds == nil:
				continue
			case v != nil && len(v.at(word)) > 0:
				out = append(out, v.at(word)...)
			case e.names[k] == "id":
				out = strconv.AppendInt(out, int64(word-e.bounds[row]+1), 10)
			default:
				out = append(out, '_')
			}
			out = append(out, '\t')
		}
		out[len(out)-1] = '\n'
	}
	return append(out, '\n')
}
