package corpus

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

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

// internColumns makes columns whose piece i has the values from cuts[i] to cuts[i+1]. groups
// divides the columns, by number, and fill does one piece of all the columns of a group.
// Each worker numbers values in dictionaries of its own, which are then merged.
func internColumns(ctx context.Context, names []string, groups [][]int, cuts []int,
	fill func(piece int, group []int, tables []intern.Table, codesOf func(column int) []uint32),
) ([]*Column, error) {
	pieces, size := len(cuts)-1, cuts[len(cuts)-1]
	codes := mem.Raw[uint32](size * len(names))
	codesOf := func(column, piece int) []uint32 { return codes[column*size:][cuts[piece]:cuts[piece+1]] }
	tables := make([][]intern.Table, work.Workers(len(groups)*pieces))
	for worker := range tables {
		tables[worker] = make([]intern.Table, len(names), len(names)+1) // the spare keeps cache lines apart
	}

	claimed, doneBy := make([]atomic.Int64, len(groups)), make([]int, len(names)*pieces)
	err := work.Each(ctx, len(groups)*pieces, func(worker, _ int) error {
		// A worker keeps to one group while that lasts, which leaves less to merge.
		for group := worker % len(groups); ; group = (group + 1) % len(groups) {
			if piece := int(claimed[group].Add(1)) - 1; piece < pieces {
				for _, column := range groups[group] {
					doneBy[column*pieces+piece] = worker
				}
				fill(piece, groups[group], tables[worker], func(column int) []uint32 { return codesOf(column, piece) })
				return nil
			}
		}
	})
	if err != nil {
		return nil, err
	}

	columns := make([]*Column, len(names))
	return columns, work.Each(ctx, len(names), func(_, i int) error {
		column := len(names) - 1 - i // the words usually come last, and take longest
		var own []*intern.Table
		for worker := range tables {
			own = append(own, &tables[worker][column])
		}
		values, recodes := merge(own)
		for piece, worker := range doneBy[column*pieces:][:pieces] {
			if recodes[worker] != nil {
				recode(codesOf(column, piece), recodes[worker])
			}
		}
		columns[column] = &Column{Name: names[column], Codes: codes[column*size:][:size:size], Values: values}
		return nil
	})
}

// merge returns the values of all the tables, and what each table's codes become if they change.
func merge(tables []*intern.Table) (values []string, recodes [][]uint32) {
	const few = 2048
	merged := slices.MaxFunc(tables, func(a, b *intern.Table) int { return a.Len() - b.Len() })
	if merged.Len() <= few {
		// Sorted, a label column's codes are usually its class ids, and can serve as both.
		for _, table := range tables {
			values = append(values, table.Values()...)
		}
		slices.Sort(values)
		merged = new(intern.Table)
		for _, value := range values {
			merged.AddString(value)
		}
	}
	recodes = make([][]uint32, len(tables))
	for i, table := range tables {
		if table != merged {
			recodes[i] = merged.Merge(table)
		}
	}
	return merged.Values(), recodes
}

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
