package corpus

import (
	"context"
	"fmt"
	"slices"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/intern"
	"github.com/batchloom/batchloom/core/internal/mem"
)

// A Syntax says how a field's values are spelled.
type Syntax string

// The syntaxes.
const (
	Plain   Syntax = ""        // text, as it is
	Literal Syntax = "literal" // numbers, which JSON does not put in quotes
	Encoded Syntax = "json"    // a JSON value for each row; empty where the row has none
)

// values is a view of one field in any store: a value, or a list of them, for each row.
type values struct {
	syntax  Syntax
	rows    int
	at      func(i int) []byte
	bounds  []int // for lists: row i has values bounds[i] to bounds[i+1]
	flaws   []flaw
	classes []string
	coded   *field // if that has them interned already
}

// A flaw is what is wrong with a row. It is an error only once the field is used.
type flaw struct {
	row     int
	message string
}

func nullFlaw(row int, name string) flaw {
	return flaw{row, fmt.Sprintf("%s has a null; fill it in, or drop the example", fault.Quote(name))}
}

func lengthFlaw(row int, name string, count, words int) flaw {
	return flaw{row, fmt.Sprintf("%s has %d values for %d words; give one for each", fault.Quote(name), count, words)}
}

func (v *values) size() int {
	if v.bounds == nil {
		return v.rows
	}
	return v.bounds[v.rows]
}

func (v *values) count(row int) int { return v.bounds[row+1] - v.bounds[row] }

// pick returns a view of some rows, given in rising order, or of all for nil.
func (v *values) pick(rows []int) *values {
	if rows == nil {
		return v
	}
	picked, places := &values{syntax: v.syntax, rows: len(rows), classes: v.classes}, rows
	if v.bounds != nil {
		places, picked.bounds = nil, []int{0}
		for _, row := range rows {
			for i := v.bounds[row]; i < v.bounds[row+1]; i++ {
				places = append(places, i)
			}
			picked.bounds = append(picked.bounds, len(places))
		}
	}
	for _, f := range v.flaws {
		if row, found := slices.BinarySearch(rows, f.row); found {
			picked.flaws = append(picked.flaws, flaw{row, f.message})
		}
	}
	picked.at = func(i int) []byte { return v.at(places[i]) }
	return picked
}

func (v *values) intern(ctx context.Context, name string) (*Column, error) {
	if v.coded != nil {
		return v.coded.column(), nil
	}
	cuts := evenCuts(v.size(), 1<<14)
	columns, err := internColumns(ctx, []string{name}, [][]int{{0}}, cuts, func(piece int, _ []int, tables []intern.Table, codesOf func(int) []uint32) {
		codes := codesOf(0)
		for i := range codes {
			codes[i] = tables[0].Add(v.at(cuts[piece] + i))
		}
	})
	if err != nil {
		return nil, err
	}
	return columns[0], nil
}

// valuesOf views a column.
func (c *Corpus) valuesOf(column *Column) *values {
	v := &values{rows: c.examples, at: func(i int) []byte { return mem.Bytes(column.Value(i)) }}
	if column.PerWord {
		v.bounds = c.bounds
	}
	return v
}

// raw returns a field by example, as its source spells it.
func (c *Corpus) raw(ctx context.Context, name string) (*values, error) {
	if f := findField(c.added, name); f != nil {
		return f.values(), nil
	}
	if c.table == nil {
		v := c.rows().values(name).pick(c.kept)
		if c.Format().isDelimited() && !slices.Contains(c.texts, name) {
			v = asLabels(name, v)
		}
		return v, nil
	}
	columns, err := c.table.columns(ctx, []string{name}, c.words)
	if err != nil {
		return nil, err
	}
	return c.valuesOf(columns[0]), nil
}

// decode returns a field by example, as plain text. The caller holds the lock.
func (c *Corpus) decode(ctx context.Context, name string) (*values, error) {
	if v := c.decoded[name]; v != nil {
		return v, nil
	}
	v, err := c.raw(ctx, name)
	if err == nil && v.syntax == Encoded {
		v, err = decodeJSON(ctx, name, v)
	}
	if err != nil {
		return nil, err
	}
	if c.decoded == nil {
		c.decoded = map[string]*values{}
	}
	c.decoded[name] = v
	return v, nil
}

// checked is decode for a field that must have a value for each example, or for each word.
func (c *Corpus) checked(ctx context.Context, name string) (*values, error) {
	v, err := c.decode(ctx, name)
	if err != nil {
		return nil, err
	}
	if len(v.flaws) > 0 {
		return nil, c.refuse(v.flaws[0])
	}
	for row := 0; v.bounds != nil && row < v.rows; row++ {
		switch count := v.count(row); {
		case c.bounds != nil && count != c.bounds[row+1]-c.bounds[row]:
			return nil, c.refuse(lengthFlaw(row, name, count, c.bounds[row+1]-c.bounds[row]))
		case c.bounds == nil && count != 1:
			return nil, c.Locate(row).Errorf("%s has a list of %d values, but raw text has no words to label; "+
				"give one value per example, or read with words= naming the field of words", fault.Quote(name), count)
		}
	}
	return v, nil
}

func (c *Corpus) refuse(f flaw) error { return c.Locate(f.row).Errorf("%s", f.message) }

// intern makes a column of a field that is not in a table. The caller holds the lock.
func (c *Corpus) intern(ctx context.Context, name string) (*Column, error) {
	v, err := c.checked(ctx, name)
	if err != nil {
		return nil, err
	}
	column, err := v.intern(ctx, name)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(c.texts, name) {
		delete(c.decoded, name)
	}
	// On raw text, annotation tools write a label as a list of one.
	column.PerWord, column.Classes = v.bounds != nil && c.bounds != nil, v.classes
	if c.records != nil && v.coded == nil && !c.isInput(name) {
		column.trimSpaces()
	}
	column.findBlank()
	return column, nil
}
