package corpus

import (
	"context"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	fastutf8 "github.com/segmentio/asm/utf8"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/intern"
	"github.com/batchloom/batchloom/core/internal/mem"
)

// A Field is data in the caller's memory. The corpus keeps a copy.
type Field struct {
	Name   string
	Syntax Syntax
	Values []string

	// If Starts is not nil, value i is instead Text[Starts[i]:Starts[i+1]], as in Arrow.
	Text   []byte
	Starts []int

	Codes   []uint32 // if not nil, the values are a dictionary that these index
	Counts  []int    // if not nil, row i is a list of the next Counts[i] values
	Nulls   []int    // the rows that are null or hold a null, in rising order
	Present []int    // if not nil, the values are for these rows, in rising order; its last entry counts all rows
	Classes []string // see [Column]; beside them, "_" means not annotated
}

// A field is a [Field] with its text in one array. Lists and classes, whose
// values repeat, are kept as codes and a dictionary, as in a [Column].
type field struct {
	name    string
	syntax  Syntax
	rows    int
	text    []byte
	starts  []int // of each value in text, and then its end
	codes   []uint32
	bounds  []int
	nulls   []int
	present []int
	classes []string
}

func (f *field) values() *values {
	v := &values{syntax: f.syntax, rows: f.rows, bounds: f.bounds, classes: f.classes, at: f.entry}
	if f.codes != nil {
		v.at, v.coded = func(i int) []byte { return f.entry(int(f.codes[i])) }, f
	}
	if f.present != nil {
		v.at = func(row int) []byte {
			if i, found := slices.BinarySearch(f.present, row); found {
				return f.entry(i)
			}
			return nil
		}
	}
	for _, row := range f.nulls {
		v.flaws = append(v.flaws, nullFlaw(row, f.name))
	}
	return v
}

func (f *field) entry(i int) []byte { return f.text[f.starts[i]:f.starts[i+1]] }

// column is for a field that has codes.
func (f *field) column() *Column {
	values := make([]string, len(f.starts)-1)
	for i := range values {
		values[i] = mem.String(f.entry(i))
	}
	return &Column{Name: f.name, Codes: f.codes, Values: values}
}

// view returns the caller's values in place.
func (given *Field) view() (*values, error) {
	v := &values{rows: len(given.Values), at: func(i int) []byte { return mem.Bytes(given.Values[i]) }}
	if starts := given.Starts; starts != nil {
		if len(starts) == 0 || starts[0] < 0 || starts[len(starts)-1] > len(given.Text) || !slices.IsSorted(starts) {
			return nil, fault.Argumentf("the offsets of %s are not within its text", fault.Quote(given.Name))
		}
		v.rows, v.at = len(starts)-1, func(i int) []byte { return given.Text[starts[i]:starts[i+1]] }
	}
	if codes, entry := given.Codes, v.at; codes != nil {
		if len(codes) > 0 && int(slices.Max(codes)) >= v.rows {
			return nil, fault.Argumentf("%s has a code with no value", fault.Quote(given.Name))
		}
		v.rows, v.at = len(codes), func(i int) []byte { return entry(int(codes[i])) }
	}
	if given.Counts == nil {
		return v, nil
	}
	v.bounds = make([]int, len(given.Counts)+1)
	for i, count := range given.Counts {
		if count < 0 {
			return nil, fault.Argumentf("row %d of %s has a negative length", i+1, fault.Quote(given.Name))
		}
		v.bounds[i+1] = v.bounds[i] + count
	}
	if total := v.bounds[len(given.Counts)]; total != v.rows {
		return nil, fault.Argumentf("the counts add up to %d, but there are %d values", total, v.rows)
	}
	v.rows = len(given.Counts)
	return v, nil
}

// internCoded interns values that have codes already, looking at each code's value once.
func internCoded(codes []uint32, v *values) *Column {
	var table intern.Table
	column := &Column{Codes: mem.Make[uint32](len(codes))}
	var to []uint32 // by old code: the new one plus one, or 0 until it is met
	for i, code := range codes {
		if int(code) >= len(to) {
			to = append(to, make([]uint32, int(code)+1-len(to))...)
		}
		if to[code] == 0 {
			to[code] = table.Add(v.at(i)) + 1
		}
		column.Codes[i] = to[code] - 1
	}
	column.Values = table.Values()
	return column
}

// pack copies and checks a field.
func pack(ctx context.Context, given Field) (*field, error) {
	v, err := given.view()
	if err != nil {
		return nil, err
	}
	f := &field{name: given.Name, syntax: given.Syntax, rows: v.rows, bounds: v.bounds, nulls: slices.Clone(given.Nulls), classes: given.Classes}
	entries, entry := v.size(), v.at
	if rows := given.Present; rows != nil {
		if len(rows) != v.rows+1 || rows[0] < 0 || !slices.IsSorted(rows) || f.syntax != Encoded || given.Counts != nil || given.Codes != nil {
			return nil, fault.Argumentf("the rows of %s do not fit its values", fault.Quote(f.name))
		}
		f.present, f.rows = slices.Clone(rows), rows[v.rows]
	}
	if given.Counts != nil || given.Codes != nil {
		var column *Column
		if given.Codes != nil {
			column = internCoded(given.Codes, v)
		} else if column, err = v.intern(ctx, f.name); err != nil {
			return nil, err
		}
		f.codes, entries, entry = column.Codes, len(column.Values), func(i int) []byte { return mem.Bytes(column.Values[i]) }
	}

	f.starts = mem.Make[int](entries + 1)
	for i := range entries {
		f.starts[i+1] = f.starts[i] + len(entry(i))
	}
	f.text = mem.Make[byte](f.starts[entries])
	whole := true // no value starts inside a character
	for i := range entries {
		value := entry(i)
		copy(f.text[f.starts[i]:], value)
		whole = whole && (len(value) == 0 || utf8.RuneStart(value[0]))
		if f.syntax == Encoded && len(value) > 0 && !jsontext.Value(value).IsValid() {
			return nil, fault.Position{Line: i + 1}.Errorf("%s is not valid JSON; give strings, numbers and lists", fault.Quote(f.name))
		}
	}
	if !whole || !fastutf8.Valid(f.text) {
		return nil, fault.Position{}.Errorf("%s is not valid UTF-8; decode the text strictly", fault.Quote(f.name))
	}
	return f, nil
}
