package corpus

import (
	"bytes"
	"context"
	"slices"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/intern"
	"github.com/batchloom/batchloom/core/internal/scan"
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
	interned, err := t.intern(ctx, cells)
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

func (t *table) intern(ctx context.Context, names []string) ([]*Column, error) {
	cuts := make([]int, len(t.parts)+1)
	for i, p := range t.parts {
		cuts[i+1] = p.firstWord + len(p.rows)
	}
	return internColumns(ctx, names, cuts, func(column, piece int, table *intern.Table, codes []uint32) {
		p := &t.parts[piece]
		l, data, rows := &t.files[p.file].layout, t.data(p), p.rows
		k := slices.Index(l.columns, names[column])
		for i := range rows {
			// This is find, which is too long for the compiler to inline.
			if r := &rows[i]; uint(k-1) < scan.Cells-1 && r.ends[k] != far {
				codes[i] = table.Add(data[r.start+uint32(r.ends[k-1])+1 : r.start+uint32(r.ends[k])])
			} else {
				start, end := r.search(data, k, l)
				codes[i] = table.Add(data[start:end])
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
			if blanks++; form >= 0 && string(p.rows[i].cell(t.data(&p), form, &t.files[p.file].layout)) == "_" {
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
