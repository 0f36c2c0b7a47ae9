package label

import (
	"cmp"
	"context"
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
	*spec = *spec.once()
	j := &job{Set: &written, ctx: ctx, labels: l, corpus: c}
	switch {
	case !c.Has(spec.Field):
		return nil, j.errorf("has no field %s to score; give the file with the predictions second", fault.Quote(spec.Field))
	case spec.Kind == Numeric:
		return j.readNumbers(true)
	case spec.IsTree() && c.Has(beside+HeadField):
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
	column, err := c.Column(ctx, beside+HeadField)
	if err != nil {
		return nil, err
	}
	heads := corpus.Field{Name: HeadField, Values: column.Values, Codes: column.Codes}
	for example := 0; column.PerWord && example < c.Len(); example++ {
		heads.Counts = append(heads.Counts, c.WordBounds()[example+1]-c.WordBounds()[example])
	}
	return c.WithField(ctx, heads)
}

// IsCopied reports whether a corpus of predictions has a field just as the gold one has it, and no predictions beside it.
func IsCopied(ctx context.Context, field string, gold, predicted *corpus.Corpus) (bool, error) {
	if predicted.Has(beside + field) {
		return false, nil
	}
	if gold.IsSpans(field) {
		want, wantBounds, err := gold.Spans(ctx, field)
		got, gotBounds, other := predicted.Spans(ctx, field)
		return slices.Equal(want, got) && slices.Equal(wantBounds, gotBounds), cmp.Or(err, other)
	}
	want, err := gold.Column(ctx, field)
	got, other := predicted.Column(ctx, field)
	if err = cmp.Or(err, other); err != nil {
		return false, err
	}
	return sameValues(&Values{Names: want.Values, Codes: want.Codes}, &Values{Names: got.Values, Codes: got.Codes}), nil
}
