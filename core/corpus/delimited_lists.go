package corpus

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
)

// asLabels views a table's column that is not raw text. There an empty cell is a
// null, and cells may be lists, as JSON or Python prints them.
func asLabels(name string, cells *values) *values {
	v := &values{rows: cells.rows, at: func(row int) []byte { return bytes.Trim(cells.at(row), " ") }}
	text, settled := v.at, false
	for row := range v.rows {
		if cell := text(row); len(cell) == 0 {
			v.flaws = append(v.flaws, flaw{row, fmt.Sprintf("the %s cell is empty; fill it in, or drop the row", fault.Quote(name))})
		} else if !settled {
			if settled = true; listAsJSON(cell)[0] == '[' {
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
	if cell[0] != '[' { // a tuple too, as in a column's first cell, or a stream's blocks would disagree
		return appendQuoted(nil, cell)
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
	if !jsontext.Value(out).IsValid() {
		return appendQuoted(nil, cell)
	}
	return out
}
