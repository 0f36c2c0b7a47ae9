package label

import (
	"context"
	"maps"
	"slices"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/fault"
)

// beside starts the name of the column that a table gains, next to its gold one, for a predicted field.
const beside = "predicted_"

// Predicted reads back, for one set, what was written with [Labels.Edits].
func (l *Labels) Predicted(ctx context.Context, c *corpus.Corpus, set int) (_ *Annotation, err error) {
	written := l.Sets[set]
	spec := &written.Spec
	if c.Has(beside + spec.Field) {
		spec.Field = beside + spec.Field
	}
	// What has its new name already must not be renamed again.
	spec.Mapping = maps.Clone(spec.Mapping)
	for _, renamed := range l.Sets[set].Spec.Mapping {
		delete(spec.Mapping, renamed)
	}
	j := &job{Set: &written, ctx: ctx, labels: l, corpus: c}
	switch {
	case !c.Has(spec.Field):
		return nil, j.errorf("has no field %s to score; give the file with the predictions second", fault.Quote(spec.Field))
	case spec.Kind == Numeric:
		return j.readNumbers(true)
	case spec.IsTree() && c.Has(beside+headField):
		if j.corpus, err = withPredictedHeads(ctx, c); err != nil {
			return nil, err
		}
	}
	a, err := codecs[spec.Kind].read(j)
	if err == nil && a.Values != nil && spec.Kind != EditTree && !slices.Contains(written.Classes, "_") {
		for code, name := range a.Values.Names {
			if name == "_" {
				a.Values.Names[code] = Blank
			}
		}
	}
	return a, err
}

func withPredictedHeads(ctx context.Context, c *corpus.Corpus) (*corpus.Corpus, error) {
	column, err := c.Column(ctx, beside+headField)
	if err != nil {
		return nil, err
	}
	heads := corpus.Field{Name: headField, Values: column.Values, Codes: column.Codes}
	for example := 0; column.PerWord && example < c.Len(); example++ {
		heads.Counts = append(heads.Counts, c.WordBounds()[example+1]-c.WordBounds()[example])
	}
	return c.WithField(ctx, heads)
}
