package corpus

import (
	"bytes"
	"context"
	"slices"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/intern"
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
		if name == documentField && !t.hasComment(name) {
			columns = append(columns, t.documents())
			continue
		}
		column, err := t.comments(name)
		if err != nil {
			return nil, err
		}
		columns = append(columns, column)
	}
	interned, err := t.intern(ctx, cells, words)
	if err != nil {
		return nil, err
	}
	for _, column := range interned {
		column.PerWord = true
		if column.Name != words && column.Name != "lemma" {
			column.trimSpaces()
		}
		if empty := slices.Index(column.Values, ""); empty >= 0 && column.Name != words && t.files[0].format == Columns {
			return nil, emptyCell(t.locate(slices.Index(column.Codes, uint32(empty))), column.Name)
		}
		if column.findBlank(); column.Name == "lemma" {
			t.keepLiteralLemmas(column)
		}
	}
	return append(columns, interned...), nil
}

func (t *table) intern(ctx context.Context, names []string, words string) ([]*Column, error) {
	cuts := make([]int, len(t.parts)+1)
	for i, p := range t.parts {
		cuts[i+1] = p.firstWord + len(p.rows)
	}
	var labels []int
	var groups [][]int
	isLabel := func(column int) bool { return names[column] != words && names[column] != "lemma" }
	for column := range names {
		if isLabel(column) {
			labels = append(labels, column)
		} else {
			groups = append(groups, []int{column})
		}
	}
	if labels != nil {
		groups = append(groups, labels)
	}
	return internColumns(ctx, names, groups, cuts, func(piece int, group []int, tables []intern.Table, codesOf func(int) []uint32) {
		p := &t.parts[piece]
		l, data := &t.files[p.file].layout, t.data(p)
		const step = 256 // lines that stay in the nearest cache for all the columns
		for first := 0; first < len(p.rows); first += step {
			rows := p.rows[first:min(first+step, len(p.rows))]
			for _, column := range group {
				k := slices.Index(l.columns, names[column])
				tables[column].AddCells(data, rows, k, isLabel(column), codesOf(column)[first:], func(r *row) []byte { return l.cell(r, data, k) })
			}
		}
	})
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
			if blanks++; form >= 0 && string(t.files[p.file].cell(&p.rows[i], t.data(&p), form)) == "_" {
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
	for line := range bytes.Lines(data[s.start:p.rows[s.firstRow].Start]) {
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
