package main

import (
	"github.com/batchloom/batchloom/core/corpus"
)

func init() {
	restorable[corpus.Corpus]()
	slow("corpus.read", readCorpus)
	slow("corpus.from_words", func(c *call, a struct {
		Words  span[string]
		Counts span[int]
	},
	) (any, error) {
		return c.corpus(corpus.FromWords(a.Words, a.Counts))
	})
	slow("corpus.from_texts", func(c *call, a struct{ Texts span[string] }) (any, error) {
		return c.corpus(corpus.FromTexts(a.Texts))
	})
	slow("corpus.with_column", withColumn)
	slow("corpus.column", readColumn)
}

// corpus describes a new corpus to the caller.
func (c *call) corpus(made *corpus.Corpus, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	return map[string]any{"handle": c.keep(made), "examples": made.Len(), "fields": made.Fields()}, nil
}

func readCorpus(c *call, a struct {
	corpus.Options
	Sources []struct {
		Path string
		Data *span[byte]
	}
},
) (any, error) {
	sources := make([]corpus.Source, len(a.Sources))
	for i, source := range a.Sources {
		if sources[i].Path = source.Path; source.Data != nil {
			sources[i].Data = append([]byte{}, *source.Data...)
		}
	}
	return c.corpus(corpus.Read(c, sources, a.Options))
}

func withColumn(c *call, a struct {
	Corpus ref[*corpus.Corpus]
	Name   string
	Syntax corpus.Syntax
	Values span[string]
	Counts *span[int] // null for a value per example
},
) (any, error) {
	var counts []int
	if a.Counts != nil {
		counts = append([]int{}, *a.Counts...)
	}
	return c.corpus(a.Corpus.value.WithField(c, corpus.Field{Name: a.Name, Syntax: a.Syntax, Values: a.Values, Counts: counts}))
}

func readColumn(c *call, a struct {
	Corpus ref[*corpus.Corpus]
	Name   string
},
) (any, error) {
	column, err := a.Corpus.value.Column(c, a.Name)
	if err != nil {
		return nil, err
	}
	result := map[string]any{"values": column.Values, "codes": share(c, column.Codes), "bounds": nil}
	if column.PerWord {
		result["bounds"] = share(c, a.Corpus.value.WordBounds())
	}
	return result, nil
}
