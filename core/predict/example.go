package predict

import (
	"math"

	"github.com/batchloom/batchloom/core/fault"
)

// A Span is an entity: a range of words, or of code points in raw text.
type Span struct {
	Start int32  `json:"start"`
	End   int32  `json:"end"`
	Label string `json:"label"`
}

// An Example is what was predicted for one example of the corpus.
type Example struct {
	// Values has a string or a number, or a list with one per word, for each key.
	// What was not predicted is "_" among strings, and otherwise nil.
	Values map[string]any    `json:"values"`
	Spans  map[string][]Span `json:"spans"`
}

// Example returns the predictions for an example.
func (r *Result) Example(i int) (Example, error) {
	e := Example{map[string]any{}, map[string][]Span{}}
	if i < 0 || i >= r.corpus.Len() {
		return e, fault.Argumentf("there is no example %d among %d", i, r.corpus.Len())
	}
	bounds := r.corpus.WordBounds()
	for k, a := range r.annotations {
		if a == nil {
			continue
		}
		set := &r.labels.Sets[k]
		if v, name := a.Values, set.Name; v != nil && !v.PerWord {
			e.Values[name] = v.Show(i)
		} else if v != nil {
			if set.Spec.IsTree() {
				name = set.RelationsName()
			}
			e.Values[name] = collect(bounds[i], bounds[i+1], func(word int) any { return v.Show(word) })
		}
		if a.Heads != nil {
			e.Values[set.Name] = collect(bounds[i], bounds[i+1], func(word int) any { return orNil(a.Heads[word], a.Heads[word] >= 0) })
		}
		if a.Numbers != nil {
			e.Values[set.Name] = orNil(a.Numbers[i], !math.IsNaN(float64(a.Numbers[i])))
		}
		if a.Entities != nil {
			e.Spans[set.Name] = []Span{}
			for _, span := range a.Entities.Of(i) {
				e.Spans[set.Name] = append(e.Spans[set.Name], Span{span.Start, span.End, a.Entities.Types[span.Type]})
			}
		}
	}
	return e, nil
}

func collect(first, end int, value func(word int) any) []any {
	values := make([]any, end-first)
	for i := range values {
		values[i] = value(first + i)
	}
	return values
}

func orNil(value any, present bool) any {
	if present {
		return value
	}
	return nil
}
