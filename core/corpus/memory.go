package corpus

import (
	"slices"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/intern"
)

// FromWords makes a corpus of sentences, with the field "form". Sentence i has
// the next counts[i] of the words.
func FromWords(words []string, counts []int) (*Corpus, error) {
	bounds := make([]int, len(counts)+1)
	for i, count := range counts {
		if count < 0 {
			return nil, fault.Argumentf("sentence %d has a negative length", i)
		}
		bounds[i+1] = bounds[i] + count
	}
	return (&Corpus{examples: len(counts), bounds: bounds, words: "form"}).with("form", words, counts)
}

// FromTexts makes a corpus of raw texts, with the field "text".
func FromTexts(texts []string) (*Corpus, error) {
	return (&Corpus{examples: len(texts), texts: []string{"text"}}).with("text", texts, nil)
}

// WithColumn returns a corpus with one field added or replaced. There is a value
// for each example if counts is nil, and otherwise counts[i] for the words of example i.
func (c *Corpus) WithColumn(name string, values []string, counts []int) (*Corpus, error) {
	if name == c.words && counts == nil || slices.Contains(c.texts, name) && counts != nil {
		return nil, fault.Argumentf("%s is what gets tokenized, so it must keep its shape", fault.Quote(name))
	}
	return c.with(name, values, counts)
}

func (c *Corpus) with(name string, values []string, counts []int) (*Corpus, error) {
	if err := c.checkShape(name, len(values), counts); err != nil {
		return nil, err
	}
	column := &Column{Name: name, PerWord: counts != nil, Codes: make([]uint32, len(values))}
	var table intern.Table
	for i, value := range values {
		column.Codes[i] = table.AddString(value)
	}
	column.Values = table.Values()
	column.findBlank()
	others := slices.DeleteFunc(slices.Clone(c.columns), func(old *Column) bool { return old.Name == name })

	c.mu.Lock()
	defer c.mu.Unlock()
	return &Corpus{
		examples: c.examples, bounds: c.bounds, words: c.words, texts: c.texts, table: c.table,
		columns: append(others, column), notes: c.notes, interned: slices.Clone(c.interned),
	}, nil
}

func (c *Corpus) checkShape(name string, values int, counts []int) error {
	rows := values
	if counts != nil {
		rows = len(counts)
	}
	switch {
	case rows != c.examples:
		return fault.Position{}.Errorf("%s has %d rows for %d examples; give one for each", fault.Quote(name), rows, c.examples)
	case counts == nil:
		return nil
	case c.bounds == nil:
		return fault.Position{}.Errorf("%s has lists, but raw text has no words to label; give one value per example", fault.Quote(name))
	}
	for i, count := range counts {
		if words := c.bounds[i+1] - c.bounds[i]; count != words {
			return c.Locate(i).Errorf("%s has %d values for %d words; give one for each", fault.Quote(name), count, words)
		}
	}
	if values != c.bounds[c.examples] {
		return fault.Argumentf("the counts add up to %d, but there are %d values", c.bounds[c.examples], values)
	}
	return nil
}
