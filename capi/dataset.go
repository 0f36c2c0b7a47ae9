package main

import (
	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/dataset"
	"github.com/batchloom/batchloom/core/label"
	"github.com/batchloom/batchloom/core/tokenize"
)

func init() {
	type args struct{ Dataset ref[*dataset.Dataset] }
	restorable[dataset.Dataset]()
	slow("dataset.new", newDataset)
	slow("dataset.report", func(c *call, a args) (any, error) { return a.Dataset.value.Report(c) })
	slow("dataset.sources", func(c *call, a args) (any, error) { return share(c, a.Dataset.value.Sources()), nil })
	slow("dataset.lengths", func(c *call, a args) (any, error) { return share(c, a.Dataset.value.Lengths()), nil })
	quick("dataset.corpus", func(c *call, a args) (any, error) { return c.corpus(a.Dataset.value.Corpus, nil) })
}

// dataset describes a new dataset to the caller.
func (c *call) dataset(made *dataset.Dataset, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	return map[string]any{"handle": c.keep(made), "rows": made.Len()}, nil
}

func newDataset(c *call, a struct {
	dataset.Options
	Corpus    ref[*corpus.Corpus]
	Tokenizer ref[*tokenize.Tokenizer]
	Labels    ref[*label.Labels]
},
) (any, error) {
	return c.dataset(dataset.New(c, a.Corpus.value, a.Tokenizer.value, a.Labels.value, a.Options))
}
