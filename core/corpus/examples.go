package corpus

import (
	"bufio"
	"bytes"
	"io"

	"github.com/batchloom/batchloom/core/fault"
)

// WriteExamples writes the examples for which keep is true, each with its own bytes,
// as one file with the first one's header and encoding.
func (c *Corpus) WriteExamples(w io.Writer, keep []bool) error {
	files := c.files()
	switch {
	case files == nil:
		return fault.Argumentf("only the examples of text files have bytes of their own to write")
	case len(keep) != c.examples:
		return fault.Argumentf("there are %d choices for %d examples", len(keep), c.examples)
	}
	if err := sameLayouts(files); err != nil {
		return err
	}
	return encode(w, &files[0], func(w io.Writer) error {
		out := bufio.NewWriterSize(w, 1<<18) // it keeps the first error for Flush
		if bytes.HasPrefix(files[0].data, []byte(byteOrderMark)) {
			_, _ = out.WriteString(byteOrderMark)
		}
		if c.table != nil {
			c.table.writeExamples(out, keep)
		} else {
			c.writeRecordExamples(out, keep)
		}
		return out.Flush()
	})
}

func (t *table) writeExamples(out *bufio.Writer, keep []bool) {
	first := &t.files[0]
	ending := lineEnding(first.data)
	isHeading := func(line []byte) bool {
		return declaredColumns(line) != nil || first.header != "" && string(line) == first.header
	}
	for at := 0; at < len(first.data); at = afterLine(first.data, at) {
		line := lineAt(first.data, at).of(first.data)
		if isHeading(line) {
			_, _ = out.WriteString(string(line) + ending)
		}
		if isHeading(line) || first.isRow(line) {
			break
		}
	}
	var text []byte
	for i := range t.parts {
		p := &t.parts[i]
		for n, s := range p.sentences {
			if !keep[p.firstExample+n] {
				continue
			}
			text = text[:0]
			for line := range bytes.Lines(trimMark(t.data(p)[s.start:s.end])) {
				if len(text) > 0 || !isBlank(line) && !isHeading(bytes.TrimRight(line, "\r\n")) {
					text = append(text, line...)
				}
			}
			_, _ = out.Write(endSentence(text, ending))
		}
	}
}

func (c *Corpus) writeRecordExamples(out *bufio.Writer, keep []bool) {
	r := c.records
	first := &r.files[0]
	ending := lineEnding(first.data)
	before, between, after := "", ending, ending
	switch {
	case first.array:
		before, between, after = "["+ending, ","+ending, ending+"]"+ending
	case first.header != "":
		before = first.header + ending
	case first.unit == Paragraph || first.unit == WholeFile:
		between += ending
	}
	_, _ = out.WriteString(before)
	written := false
	for row, kept := range keep {
		if !kept {
			continue
		}
		if c.kept != nil {
			row = c.kept[row]
		}
		if written {
			_, _ = out.WriteString(between)
		}
		_, _ = out.Write(r.rows[row].of(r.fileOf(row).data))
		written = true
	}
	if written || first.array {
		_, _ = out.WriteString(after)
	}
}
