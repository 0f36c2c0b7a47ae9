package main

import (
	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/dataset"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/label"
	"github.com/batchloom/batchloom/core/tokenize"
	"github.com/batchloom/batchloom/core/vocab"
)

func init() {
	type args struct{ Dataset ref[*dataset.Dataset] }
	restorable[dataset.Dataset]()
	restorable[dataset.Stream]()
	slow("dataset.new", newDataset)
	slow("dataset.save", saveDataset)
	slow("dataset.load", loadDataset)
	slow("dataset.reopen", func(c *call, saved dataset.Saved) (any, error) {
		mapsFiles.Store(true)
		reopened, err := dataset.Reopen(c, saved)
		return c.keep(reopened), err
	})
	slow("dataset.report", func(c *call, a struct{ Dataset ref[dataset.Parts] }) (any, error) {
		return a.Dataset.value.Report(c)
	})
	slow("dataset.sources", func(c *call, a args) (any, error) {
		return share(c, a.Dataset.value.Sources()), a.Dataset.value.Intact()
	})
	slow("dataset.lengths", func(c *call, a args) (any, error) {
		return share(c, a.Dataset.value.Lengths()), a.Dataset.value.Intact()
	})
	slow("dataset.with_corpus", func(c *call, a struct {
		args
		Corpus optional[*corpus.Corpus]
	},
	) (any, error) {
		whole, err := a.Dataset.value.WithCorpus(c, a.Corpus.value)
		return c.keep(whole), err
	})
	quick("dataset.arrow_recipe", func(_ *call, a args) (any, error) {
		if recipe := a.Dataset.value.Recipe(); recipe != nil && recipe.IsArrow() {
			return recipe, nil
		}
		return nil, nil
	})
	quick("dataset.reopen.check", func(_ *call, saved dataset.Saved) (any, error) { return saved.IsCurrent(), nil })
	quick("dataset.corpus", func(c *call, a args) (any, error) { return c.corpus(a.Dataset.value.Corpus, nil) })
}

// newDataset encodes a corpus, or prepares to encode a stream, which has no number of rows.
func newDataset(c *call, a struct {
	dataset.Options
	Corpus    ref[any]
	Tokenizer ref[*tokenize.Tokenizer]
	Labels    optional[*label.Labels]
	Chars     optional[*vocab.Vocab] `json:"chars"`
},
) (_ any, err error) {
	if a.Chars.value != nil {
		if a.Options.Chars, err = vocab.NewChars(a.Chars.value); err != nil {
			return nil, err
		}
	}
	switch source := a.Corpus.value.(type) {
	case *corpus.Corpus:
		made, err := dataset.New(c, source, a.Tokenizer.value, a.Labels.value, a.Options)
		if err != nil {
			return nil, err
		}
		return map[string]any{"handle": c.keep(made), "rows": made.Len()}, nil
	case *corpus.Stream:
		made, err := dataset.NewStream(c, source, a.Tokenizer.value, a.Labels.value, a.Options)
		return map[string]any{"handle": c.keep(made), "rows": nil}, err
	}
	return nil, fault.Argumentf("the handle names neither a corpus nor a stream")
}

func saveDataset(c *call, a struct {
	Dataset ref[dataset.Parts]
	Folder  string
	Aligned bool
},
) (any, error) {
	return nil, dataset.Save(c, a.Folder, a.Dataset.value, a.Aligned)
}

func loadDataset(c *call, a struct{ Folder string }) (any, error) {
	mapsFiles.Store(true)
	loaded, err := dataset.Load(c, a.Folder)
	if err != nil {
		return nil, err
	}
	result := map[string]any{"handle": c.keep(loaded), "rows": loaded.Len(), "saved": loaded.Saved, "labels": nil}
	result["tokenizer"] = map[string]any{"handle": c.keep(loaded.Tokenizer), "info": loaded.Schema.Tokens}
	if loaded.Labels != nil {
		result["labels"], err = c.labels(loaded.Labels, nil)
	}
	return result, err
}
