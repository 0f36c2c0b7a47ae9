package corpus

import (
	"bytes"
	"strconv"

	"github.com/batchloom/batchloom/core/internal/intern"
)

// documentField names each sentence's document, in files with a word on each line. A block
// of a stream lacks it, since the marker may be in an earlier one.
const documentField = "document"

// documents makes that field. A document starts with a file, a -DOCSTART- line or a
// `# newdoc` comment. Its name is that comment's id, or else its number, from 1.
func (t *table) documents() *Column {
	column := &Column{Name: documentField}
	var names intern.Table
	var code uint32
	file, from, count := -1, 0, 0
	for i := range t.parts {
		p := &t.parts[i]
		data := t.files[p.file].data
		for n := range p.sentences {
			rows, starts, name := p.rowsOf(n), file != p.file, ""
			if starts {
				file, from = p.file, 0
			}
			for line := range bytes.Lines(trimMark(data[from : p.start+int(rows[0].Start)])) {
				if key, value, _ := parseComment(line); string(key) == "newdoc id" {
					starts, name = true, string(value)
				} else if string(bytes.TrimSpace(key)) == "newdoc" || isDocumentStart(line) {
					starts = true
				}
			}
			if starts {
				if count++; name == "" {
					name = strconv.Itoa(count)
				}
				code = names.AddString(name)
			}
			column.Codes, from = append(column.Codes, code), afterLine(data, p.start+int(rows[len(rows)-1].Start))
		}
	}
	column.Values = names.Values()
	return column
}
