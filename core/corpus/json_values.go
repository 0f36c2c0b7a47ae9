package corpus

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/work"
)

// This file walks JSON that jsontext has validated, which needs no second check.

// skipJSON returns the end of the value that starts at data[at]. On invalid JSON it
// still ends, within data and past at.
func skipJSON(data []byte, at int) int {
	for depth := 0; at < len(data); {
		switch data[at] {
		case '"':
			at = skipString(data, at)
		case '[', '{':
			depth++
			at++
		case ']', '}':
			depth--
			at++
		default:
			for at++; at < len(data) && depth == 0 && data[at] > ' ' && data[at] != ',' && data[at] != ']' && data[at] != '}'; {
				at++
			}
		}
		if depth <= 0 {
			break
		}
	}
	return at
}

func skipString(data []byte, at int) int {
	for {
		quote := bytes.IndexByte(data[at+1:], '"')
		if quote < 0 {
			return len(data)
		}
		at += 1 + quote
		escapes := 0
		for data[at-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return at + 1
		}
	}
}

// elements yields the offset and the text of each value in a list, or of each key
// and each value in an object.
func elements(data []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for at := 1; at < len(data)-1; {
			if b := data[at]; b <= ' ' || b == ',' || b == ':' {
				at++
				continue
			}
			end := skipJSON(data, at)
			if !yield(at, data[at:end]) {
				return
			}
			at = end
		}
	}
}

// member returns an object's value for the first of the keys that it has, or nil.
func member(object []byte, keys ...string) []byte {
	for _, key := range keys {
		isKey, found := true, false
		for _, element := range elements(object) {
			if found {
				return element
			}
			isKey, found = !isKey, isKey && string(element[1:len(element)-1]) == key
		}
	}
	return nil
}

// kind returns the first byte of a value, or 0 if there is none.
func kind(value []byte) byte {
	if len(value) == 0 {
		return 0
	}
	return value[0]
}

// unquote returns the text of a string, and any other value as it is.
func unquote(value []byte) []byte {
	if kind(value) != '"' {
		return value
	}
	if bytes.IndexByte(value, '\\') < 0 {
		return value[1 : len(value)-1]
	}
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(value)), value)
	return text
}

func appendQuoted(out, text []byte) []byte {
	out, _ = jsontext.AppendQuote(out, text)
	return out
}

func isNumber(text []byte) bool {
	return jsontext.Value(text).Kind() == '0' && text[0] > ' ' && jsontext.Value(text).IsValid()
}

// decodeJSON turns a JSON value per row into text, or into lists of it if the first rows are mostly lists.
func decodeJSON(ctx context.Context, name string, raw *values) (*values, error) {
	v := &values{rows: raw.rows}
	lists, others := 0, 0
	for row := 0; row < raw.rows && lists+others < 15; row++ {
		switch kind(raw.at(row)) {
		case 0, 'n':
		case '[':
			lists++
		default:
			others++
		}
	}
	if lists > 0 && lists >= others {
		v.bounds = make([]int, raw.rows+1)
	}
	cuts := evenCuts(raw.rows, 512)
	items, flaws := make([][][]byte, len(cuts)-1), make([][]flaw, len(cuts)-1)
	err := work.Each(ctx, len(items), func(_, i int) error {
		d := jsonDecoder{name: name, items: make([][]byte, 0, cuts[i+1]-cuts[i])}
		for d.row = cuts[i]; d.row < cuts[i+1]; d.row++ {
			if v.bounds == nil {
				d.addItem(raw.at(d.row))
			} else {
				v.bounds[d.row+1] = d.addList(raw.at(d.row))
			}
		}
		items[i], flaws[i] = d.items, d.flaws
		return nil
	})
	for row := 1; row < len(v.bounds); row++ {
		v.bounds[row] += v.bounds[row-1]
	}
	all := slices.Concat(items...)
	v.at, v.flaws = func(i int) []byte { return all[i] }, mergeFlaws(raw.flaws, slices.Concat(flaws...))
	return v, err
}

// mergeFlaws returns the first flaw of each row, in the order of the rows.
func mergeFlaws(lists ...[]flaw) []flaw {
	all := slices.Concat(lists...)
	slices.SortStableFunc(all, func(a, b flaw) int { return a.row - b.row })
	return slices.CompactFunc(all, func(a, b flaw) bool { return a.row == b.row })
}

type jsonDecoder struct {
	name  string
	row   int
	items [][]byte
	flaws []flaw
}

func (d *jsonDecoder) addItem(value []byte) {
	switch kind(value) {
	case 0, 'n', '[', '{':
		d.refuse(value, "a string or a number")
	}
	d.items = append(d.items, unquote(value))
}

func (d *jsonDecoder) addList(list []byte) (count int) {
	if kind(list) != '[' {
		d.refuse(list, "a list, as in other examples")
		return 0
	}
	if len(list) > partSize {
		most := 1 + bytes.Count(list, []byte{','})
		mem.Expect(2 * 24 * most) // a slice for each item, here and where the pieces are joined
		d.items = slices.Grow(d.items, most)
	}
	for _, value := range elements(list) {
		if value[0] == '{' { // Prodigy's tokens
			if text := member(value, "text"); text != nil {
				value = text
			}
		}
		d.addItem(value)
		count++
	}
	return count
}

func (d *jsonDecoder) refuse(value []byte, wanted string) {
	if n := len(d.flaws); n > 0 && d.flaws[n-1].row == d.row {
		return // only a row's first flaw is told
	}
	f := flaw{row: d.row}
	switch kind(value) {
	case 'n':
		f = nullFlaw(d.row, d.name)
	case 0:
		f.message = fmt.Sprintf("the example has no %s; add it, or drop the example", fault.Quote(d.name))
	default:
		f.message = fmt.Sprintf("%s holds %s; give %s", fault.Quote(d.name), fault.Quote(value), wanted)
	}
	d.flaws = append(d.flaws, f)
}
