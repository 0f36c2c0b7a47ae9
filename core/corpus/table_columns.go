package corpus

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/intern"
	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/work"
)

// columns interns columns and comments. words names the column of words.
func (t *table) columns(ctx context.Context, names []string, words string) ([]*Column, error) {
	var columns []*Column
	var cells []string
	for _, name := range names {
		if t.hasColumn(name) {
			cells = append(cells, name)
			continue
		}
		column, err := t.comments(name)
		if err != nil {
			return nil, err
		}
		columns = append(columns, column)
	}
	interned, err := t.intern(ctx, cells)
	for _, column := range interned {
		if column.Name != words && column.Name != "lemma" {
			column.trimSpaces()
		}
		if column.findBlank(); column.Name == "lemma" {
			t.keepLiteralLemmas(column)
		}
	}
	return append(columns, interned...), err
}

// intern has each worker number the cells of its parts, and then merges their dictionaries.
func (t *table) intern(ctx context.Context, names []string) ([]*Column, error) {
	words := 0
	for _, p := range t.parts {
		words += len(p.rows)
	}
	workers := work.Workers(len(t.parts))
	codes := mem.Make[uint32](words * len(names))
	codesOf := func(p *part, column int) []uint32 { return codes[column*words+p.firstWord:][:len(p.rows)] }
	tables := make([][]intern.Table, workers)
	for worker := range tables {
		tables[worker] = make([]intern.Table, len(names), len(names)+1) // the spare keeps cache lines apart
	}

	doneBy := make([]int, len(t.parts))
	err := work.Each(ctx, len(t.parts), func(worker, i int) error {
		p := &t.parts[i]
		doneBy[i] = worker
		for column, name := range names {
			k := slices.Index(t.files[p.file].columns, name)
			internCells(&tables[worker][column], t.data(p), p.rows, k, codesOf(p, column))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}

	columns := make([]*Column, len(names))
	return columns, work.Each(ctx, len(names), func(_, column int) error {
		merged := &tables[0][column]
		recodes := make([][]uint32, workers)
		for worker := 1; worker < workers; worker++ {
			recodes[worker] = merged.Merge(&tables[worker][column])
		}
		for i, worker := range doneBy {
			if worker > 0 {
				recode(codesOf(&t.parts[i], column), recodes[worker])
			}
		}
		columns[column] = &Column{
			Name: names[column], PerWord: true,
			Codes: codes[column*words:][:words:words], Values: merged.Values(),
		}
		return nil
	})
}

func internCells(table *intern.Table, data []byte, rows []row, k int, codes []uint32) {
	for i := range rows {
		codes[i] = table.Add(rows[i].cell(data, k))
	}
}

func recode(codes, to []uint32) {
	for i, code := range codes {
		codes[i] = to[code]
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

func (c *Column) findBlank() {
	if c.PerWord && slices.Contains(optionalColumns, c.Name) {
		c.blank = uint32(slices.Index(c.Values, "_") + 1)
	}
}

// keepLiteralLemmas gives the lemma "_" of the word "_" a code that is not the blank.
func (t *table) keepLiteralLemmas(lemmas *Column) {
	var literal []int
	blanks := 0
	for _, p := range t.parts {
		form := slices.Index(t.files[p.file].columns, "form")
		for i, code := range lemmas.Codes[p.firstWord:][:len(p.rows)] {
			if !lemmas.IsBlank(code) {
				continue
			}
			if blanks++; form >= 0 && string(p.rows[i].cell(t.data(&p), form)) == "_" {
				literal = append(literal, p.firstWord+i)
			}
		}
	}
	if len(literal) == blanks {
		lemmas.blank = 0
	} else if literal != nil {
		lemmas.Values = append(lemmas.Values, "_")
		for _, word := range literal {
			lemmas.Codes[word] = uint32(len(lemmas.Values) - 1)
		}
	}
}

// comment returns the value in a sentence's first `# key = value` line.
func (p *part) comment(data []byte, s sentence, key string) (value []byte, found bool) {
	for line := range bytes.Lines(data[s.start:p.rows[s.firstRow].start]) {
		if k, value, ok := parseComment(line); ok && string(k) == key {
			return value, true
		}
	}
	return nil, false
}

func (t *table) hasComment(key string) bool {
	return slices.ContainsFunc(t.parts, func(p part) bool {
		return slices.ContainsFunc(p.sentences, func(s sentence) bool {
			_, found := p.comment(t.data(&p), s, key)
			return found
		})
	})
}

// comments makes a column of the value that each sentence's comments give to a key.
func (t *table) comments(key string) (*Column, error) {
	column := &Column{Name: key}
	var table intern.Table
	for _, p := range t.parts {
		for _, s := range p.sentences {
			value, found := p.comment(t.data(&p), s, key)
			if !found {
				return nil, t.locate(p.firstWord+int(s.firstRow)).Errorf(
					"this sentence has no comment %s, though others do; add one", fault.Quote("# "+key+" = ..."))
			}
			column.Codes = append(column.Codes, table.Add(value))
		}
	}
	column.Values = table.Values()
	return column, nil
}
