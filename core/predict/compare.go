package predict

import (
	"context"
	"maps"
	"slices"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/label"
	"github.com/batchloom/batchloom/core/work"
)

// Compare scores a corpus of predictions against a gold one with the same words or texts, as
// [Result.Score] does. Where a table holds predictions beside the gold column, those are scored.
//
// A file of predictions keeps the gold columns that were not predicted. With skipCopies, a column that
// equals the gold one throughout is taken for such a one: it is named, and gives no metric.
func Compare(ctx context.Context, labels *label.Labels, gold, predicted *corpus.Corpus, skipCopies bool) (map[string]Score, error) {
	if err := checkSameInput(ctx, gold, predicted); err != nil {
		return nil, err
	}
	r := &Result{gold, labels, make([]*label.Annotation, len(labels.Sets))}
	err := work.Each(ctx, len(labels.Sets), func(_, k int) (err error) {
		r.annotations[k], err = labels.Predicted(ctx, predicted, k)
		return err
	})
	if err != nil {
		return nil, err
	}
	scores, err := r.Score(ctx)
	for k := 0; skipCopies && err == nil && k < len(labels.Sets); k++ {
		set := &labels.Sets[k]
		s := scores[set.Name]
		err = s.dropCopies(ctx, &set.Spec, gold, predicted)
		scores[set.Name] = s
	}
	return scores, err
}

// dropCopies removes the metrics that rest on a column which was copied from the gold file.
func (s *Score) dropCopies(ctx context.Context, spec *label.Spec, gold, predicted *corpus.Corpus) error {
	fields := []string{spec.Field}
	if spec.IsTree() {
		fields = []string{label.HeadField, spec.Field}
	}
	for _, field := range fields {
		if copied, err := label.IsCopied(ctx, field, gold, predicted); err != nil {
			return err
		} else if copied {
			s.Copied = append(s.Copied, field)
		}
	}
	switch {
	case len(s.Copied) == len(fields):
		s.Metrics, s.Classes = nil, nil
	case slices.Contains(s.Copied, spec.Field):
		s.Classes = nil
		maps.DeleteFunc(s.Metrics, func(metric string, _ float64) bool { return metric != "uas" })
	case s.Copied != nil:
		maps.DeleteFunc(s.Metrics, func(metric string, _ float64) bool { return metric != "accuracy" })
	}
	return nil
}

var errNothingToScore = fault.Position{}.Errorf("there are no examples to score; check that these are the right files")

func startOf(c *corpus.Corpus) fault.Position {
	if c.Len() == 0 {
		return fault.Position{}
	}
	return fault.Position{Path: c.Locate(0).Path}
}

const sameInput = "score predictions that were made for the gold file"

// checkSameInput finds the first place where two corpora part.
func checkSameInput(ctx context.Context, gold, predicted *corpus.Corpus) error {
	shared := min(gold.Len(), predicted.Len())
	check := checkSameTexts
	switch {
	case shared == 0:
		check = func(context.Context, *corpus.Corpus, *corpus.Corpus, int) error { return nil }
	case len(gold.TextFields()) != len(predicted.TextFields()):
		return startOf(predicted).Errorf("this file and the gold one are not both words, or both raw text; name the field with words= or text=")
	case gold.WordField() != "":
		check = checkSameWords
	}
	switch err := check(ctx, gold, predicted, shared); {
	case err != nil:
		return err
	case gold.Len() > shared:
		return gold.Locate(shared).Errorf("the predictions end before this example, after %d of %d; %s", shared, gold.Len(), sameInput)
	case predicted.Len() > shared:
		return predicted.Locate(shared).Errorf("the gold file ends before this example, after %d of %d; %s", shared, predicted.Len(), sameInput)
	case shared == 0:
		return errNothingToScore
	}
	return nil
}

func checkSameWords(ctx context.Context, gold, predicted *corpus.Corpus, examples int) error {
	want, err := gold.Column(ctx, gold.WordField())
	if err != nil {
		return err
	}
	got, err := predicted.Column(ctx, predicted.WordField())
	if err != nil {
		return err
	}
	for example := range examples {
		first, end, gotEnd := gold.WordBounds()[example], gold.WordBounds()[example+1], predicted.WordBounds()[example+1]
		for word := first; word < min(end, gotEnd); word++ {
			if got.Value(word) != want.Value(word) {
				return predicted.LocateWord(word).Errorf("the word is %s, but %s at %s; %s",
					fault.Quote(got.Value(word)), fault.Quote(want.Value(word)), gold.LocateWord(word), sameInput)
			}
		}
		if gotEnd != end {
			return predicted.Locate(example).Errorf("the example has %d words, but %d at %s; %s", gotEnd-first, end-first, gold.Locate(example), sameInput)
		}
	}
	return nil
}

func checkSameTexts(ctx context.Context, gold, predicted *corpus.Corpus, examples int) error {
	for k, name := range gold.TextFields() {
		want, err := gold.Texts(ctx, name, 0, examples)
		if err != nil {
			return err
		}
		got, err := predicted.Texts(ctx, predicted.TextFields()[k], 0, examples)
		if err != nil {
			return err
		}
		for example := range examples {
			if got[example] != want[example] {
				return predicted.Locate(example).Errorf("the text is not the one at %s; %s", gold.Locate(example), sameInput)
			}
		}
	}
	return nil
}
