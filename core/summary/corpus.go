package summary

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/work"
)

// A Corpus is the size and shape of one.
type Corpus struct {
	Inputs  []string  `json:"inputs"` // the fields that get tokenized
	Raw     bool      `json:"raw"`    // whether those are text, and not pre-split words
	Words   int       `json:"words"`
	Lengths Histogram `json:"lengths"` // in words
}

// OfCorpus measures a corpus.
func OfCorpus(ctx context.Context, c *corpus.Corpus) (*Corpus, error) {
	lengths, err := WordCounts(ctx, c)
	if err != nil {
		return nil, err
	}
	s := &Corpus{Inputs: inputsOf(c), Raw: c.WordField() == ""}
	for _, length := range lengths {
		s.Words += int(length)
	}
	s.Lengths = newHistogram(lengths)
	return s, nil
}

func inputsOf(c *corpus.Corpus) []string {
	if c.WordField() != "" {
		return []string{c.WordField()}
	}
	return append([]string{}, c.TextFields()...)
}

// WordCounts returns each example's number of words. In raw text they are parted by white space.
func WordCounts(ctx context.Context, c *corpus.Corpus) ([]int32, error) {
	counts := make([]int32, c.Len())
	for example := range len(c.WordBounds()) - 1 {
		counts[example] = int32(c.WordBounds()[example+1] - c.WordBounds()[example])
	}
	for _, name := range c.TextFields() {
		texts, err := c.Texts(ctx, name, 0, c.Len())
		if err != nil {
			return nil, err
		}
		const step = 1024
		err = work.Each(ctx, (len(texts)+step-1)/step, func(_, i int) error {
			for example := i * step; example < min((i+1)*step, len(texts)); example++ {
				for range strings.FieldsSeq(texts[example]) {
					counts[example]++
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return counts, nil
}

// Notes lists what reading left out or found amiss. For a stream that takes a pass.
func Notes(ctx context.Context, source corpus.Blocks) ([]fault.Note, error) {
	all := []fault.Note{}
	for c, err := range source.Blocks(ctx) {
		if err != nil {
			return nil, err
		}
		notes, err := c.Notes(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, notes...)
	}
	return all, nil
}

// A Sample is a corpus's first examples, field by field, with the inputs first.
type Sample struct {
	Places []fault.Position `json:"places"`
	Fields []Field          `json:"fields"`
}

// A Field has the values of each example: one, or those of its first words.
type Field struct {
	Name    string     `json:"name"`
	PerWord bool       `json:"per_word"`
	Values  [][]string `json:"values"`
}

const (
	sampleExamples = 2
	sampleFields   = 12
	sampleWords    = 41 // one more than is shown
)

// SampleOf leaves out the fields that could be neither input nor label, such as nested records.
func SampleOf(ctx context.Context, c *corpus.Corpus) (*Sample, error) {
	s := &Sample{[]fault.Position{}, []Field{}}
	for example := range min(c.Len(), sampleExamples) {
		s.Places = append(s.Places, c.Locate(example))
	}
	inputs := inputsOf(c)
	names := slices.Concat(inputs, slices.DeleteFunc(c.Fields(), func(name string) bool { return slices.Contains(inputs, name) }))
	for _, name := range names[:min(len(names), sampleFields)] {
		field, err := sampleField(ctx, c, name, len(s.Places))
		if err == nil {
			s.Fields = append(s.Fields, field)
		} else if _, unfit := errors.AsType[*fault.DataError](err); !unfit {
			return nil, err
		}
	}
	return s, nil
}

func sampleField(ctx context.Context, c *corpus.Corpus, name string, examples int) (Field, error) {
	f := Field{Name: name, Values: make([][]string, examples)}
	switch {
	case slices.Contains(c.TextFields(), name):
		texts, err := c.Texts(ctx, name, 0, examples)
		for example, text := range texts {
			f.Values[example] = []string{clip(text)}
		}
		return f, err
	case c.IsSpans(name):
		spans, bounds, err := c.Spans(ctx, name)
		for example := 0; example < examples && err == nil; example++ {
			var listed []string
			for _, span := range spans[bounds[example]:min(bounds[example+1], bounds[example]+sampleWords)] {
				listed = append(listed, fmt.Sprintf("%d-%d %s", span.Start, span.End, span.Label))
			}
			f.Values[example] = []string{clip(strings.Join(listed, ", "))}
		}
		return f, err
	}
	column, err := c.Column(ctx, name)
	for example := 0; example < examples && err == nil; example++ {
		first, end := example, example+1
		if f.PerWord = column.PerWord; f.PerWord {
			first, end = c.WordBounds()[example], c.WordBounds()[example+1]
		}
		f.Values[example] = []string{}
		for i := first; i < min(end, first+sampleWords); i++ {
			f.Values[example] = append(f.Values[example], clip(column.Value(i)))
		}
	}
	return f, err
}
