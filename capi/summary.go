package main

import (
	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/dataset"
	"github.com/batchloom/batchloom/core/summary"
)

func init() {
	type args struct{ Corpus ref[*corpus.Corpus] }
	slow("summary.corpus", func(c *call, a args) (any, error) { return summary.OfCorpus(c, a.Corpus.value) })
	slow("summary.sample", func(c *call, a args) (any, error) { return summary.SampleOf(c, a.Corpus.value) })
	slow("summary.notes", func(c *call, a struct{ Corpus ref[corpus.Blocks] }) (any, error) {
		return summary.Notes(c, a.Corpus.value)
	})
	slow("summary.dataset", func(c *call, a struct{ Dataset ref[*dataset.Dataset] }) (any, error) {
		return summary.OfDataset(c, a.Dataset.value)
	})
	slow("summary.example", func(c *call, a struct {
		Dataset ref[*dataset.Dataset]
		Row     int
	},
	) (any, error) {
		return summary.OfExample(c, a.Dataset.value, a.Row)
	})
}
