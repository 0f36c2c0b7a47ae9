package corpus

import (
	"context"
	"slices"
	"strings"

	"github.com/batchloom/batchloom/core/internal/intern"
	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/work"
)

// A Column is one field's value for every word, or for every example.
type Column struct {
	Name    string
	PerWord bool
	Codes   []uint32 // indexes into Values
	Values  []string // from a corpus: all in use, in no particular order, and distinct but for the blank
	Classes []string // the source's own order of classes, if it has one

	blank uint32 // one more than the code that means "not annotated", or 0 if none does
}

// NewColumn returns a column for an [Edit]. The values need not be distinct or all in use.
func NewColumn(name string, perWord bool, values []string, codes []uint32) *Column {
	column := &Column{Name: name, PerWord: perWord, Values: values, Codes: codes}
	column.findBlank()
	return column
}

// IsBlank reports whether a code means that nobody annotated the word. Its value is "_".
func (c *Column) IsBlank(code uint32) bool { return code+1 == c.blank }

// Value returns the column's value for word or example i.
func (c *Column) Value(i int) string { return c.Values[c.Codes[i]] }

func (c *Column) findBlank() {
	if c.PerWord && slices.Contains(optionalColumns, c.Name) || c.Classes != nil && !slices.Contains(c.Classes, "_") {
		c.blank = uint32(slices.Index(c.Values, "_") + 1)
	}
}

// trimSpaces keeps "B-LOC " from becoming a class beside "B-LOC".
func (c *Column) trimSpaces() {
	if !slices.ContainsFunc(c.Values, func(value string) bool { return value != strings.Trim(value, " ") }) {
		return
	}
	var table intern.Table
	to := make([]uint32, len(c.Values))
	for code, value := range c.Values {
		to[code] = table.AddString(strings.Trim(value, " "))
	}
	recode(c.Codes, to)
	c.Values = table.Values()
}

// internColumns makes columns whose piece i has the values from cuts[i] to cuts[i+1]. Each
// worker has fill number its pieces in dictionaries of its own, which are then merged.
func internColumns(ctx context.Context, names []string, cuts []int,
	fill func(column, piece int, table *intern.Table, codes []uint32),
) ([]*Column, error) {
	pieces, size := len(cuts)-1, cuts[len(cuts)-1]
	workers := work.Workers(pieces)
	codes := mem.Make[uint32](size * len(names))
	codesOf := func(column, piece int) []uint32 { return codes[column*size:][cuts[piece]:cuts[piece+1]] }
	tables := make([][]intern.Table, workers)
	for worker := range tables {
		tables[worker] = make([]intern.Table, len(names), len(names)+1) // the spare keeps cache lines apart
	}

	doneBy := make([]int, pieces)
	err := work.Each(ctx, pieces, func(worker, piece int) error {
		doneBy[piece] = worker
		for column := range names {
			fill(column, piece, &tables[worker][column], codesOf(column, piece))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}

	columns := make([]*Column, len(names))
	return columns, work.Each(ctx, len(names), func(_, column int) error {
		merged := &tables[0][column]
		if most := slices.MaxFunc(tables, func(a, b []intern.Table) int { return a[column].Len() - b[column].Len() }); most[column].Len() <= fewValues {
			// Sorted, a label column's codes are usually its class ids, and can serve as both.
			var values []string
			for worker := range workers {
				values = append(values, tables[worker][column].Values()...)
			}
			slices.Sort(values)
			merged = new(intern.Table)
			for _, value := range values {
				merged.AddString(value)
			}
		}
		recodes := make([][]uint32, workers)
		for worker := range workers {
			if own := &tables[worker][column]; own != merged {
				recodes[worker] = merged.Merge(own)
			}
		}
		for piece, worker := range doneBy {
			if recodes[worker] != nil {
				recode(codesOf(column, piece), recodes[worker])
			}
		}
		columns[column] = &Column{Name: names[column], Codes: codes[column*size:][:size:size], Values: merged.Values()}
		return nil
	})
}

const fewValues = 2048

func recode(codes, to []uint32) {
	for i, code := range codes {
		codes[i] = to[code]
	}
}

// evenCuts divides n things into runs of step: it lists their starts, and then n.
func evenCuts(n, step int) []int {
	var cuts []int
	for at := 0; at < n; at += step {
		cuts = append(cuts, at)
	}
	return append(cuts, n)
}
