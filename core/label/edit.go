package label

import (
	"context"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/batchloom/batchloom/core/corpus"
)

// Edits says how a corpus's fields change to hold annotations, given by set. A nil one changes nothing.
//
// Where sets disagree about a field, dependencies win, and otherwise the later
// set; overruled names the others. A feature is set in whatever the field then holds.
func (l *Labels) Edits(ctx context.Context, c *corpus.Corpus, annotations []*Annotation) (edits []corpus.Edit, overruled []string, err error) {
	cells, authors, spans := map[string]*Values{}, map[string]string{}, map[string]corpus.Edit{}
	for _, i := range l.writingOrder() {
		j, a := l.job(ctx, c, i), annotations[i]
		field := j.Spec.Field
		put := func(field string, values *Values) {
			if old := cells[field]; old != nil && !sameValues(old, values) && !slices.Contains(overruled, authors[field]) {
				overruled = append(overruled, authors[field])
			}
			cells[field], authors[field] = values, j.Name
		}
		switch {
		case a == nil:
			continue
		case j.Spec.Kind == Feature:
			if cells[field] == nil && !c.Has(field) {
				cells[field] = &Values{true, []string{Blank}, make([]uint32, len(a.Values.Codes))}
			} else if cells[field] == nil {
				cells[field], err = j.wordField(field)
			}
			if err == nil {
				cells[field], err = j.withFeature(cells[field], a.Values)
			}
		case a.Values != nil:
			put(field, a.Values)
		case a.Numbers != nil:
			put(field, spellNumbers(a.Numbers))
		case a.Entities != nil:
			spans[field], err = j.inFileUnits(a.Entities, spans[field])
		}
		if err != nil {
			return nil, nil, err
		}
		if a.Heads != nil {
			put(HeadField, spellHeads(a.Heads))
		}
	}
	for _, field := range slices.Sorted(maps.Keys(cells)) {
		v := cells[field]
		edits = append(edits, corpus.Edit{Field: field, Column: corpus.NewColumn(field, v.PerWord, v.Shown(), v.Codes)})
	}
	for _, field := range slices.Sorted(maps.Keys(spans)) {
		edits = append(edits, spans[field])
	}
	return edits, overruled, nil
}

func (l *Labels) writingOrder() (order []int) {
	var trees, features []int
	for i := range l.Sets {
		switch spec := &l.Sets[i].Spec; {
		case spec.Kind == Feature:
			features = append(features, i)
		case spec.IsTree():
			trees = append(trees, i)
		default:
			order = append(order, i)
		}
	}
	return slices.Concat(order, trees, features)
}

func sameValues(a, b *Values) bool {
	return slices.EqualFunc(a.Codes, b.Codes, func(x, y uint32) bool { return a.Names[x] == b.Names[y] })
}

func spellHeads(heads []int32) *Values {
	v := &Values{true, []string{Blank}, make([]uint32, len(heads))}
	for word, head := range heads {
		for int(head)+1 >= len(v.Names) {
			v.Names = append(v.Names, strconv.Itoa(len(v.Names)-1))
		}
		v.Codes[word] = uint32(max(head+1, 0))
	}
	return v
}

func spellNumbers(numbers []float32) *Values {
	v := &Values{false, make([]string, len(numbers)), make([]uint32, len(numbers))}
	for i, number := range numbers {
		if v.Names[i], v.Codes[i] = Blank, uint32(i); !math.IsNaN(float64(number)) {
			v.Names[i] = strconv.FormatFloat(float64(number), 'f', -1, 32)
		}
	}
	return v
}
