package main

import (
	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/label"
)

func init() {
	restorable[label.Labels]()
	slow("labels.fit", func(c *call, a struct {
		Corpus ref[corpus.Blocks]
		Sets   []label.Set
	},
	) (any, error) {
		return c.labels(label.Fit(c, a.Corpus.value, a.Sets))
	})
	quick("labels.new", func(c *call, a struct{ Sets []label.Set }) (any, error) {
		return c.labels(label.FromClasses(a.Sets))
	})
	quick("labels.lenient", func(c *call, a struct{ Labels ref[*label.Labels] }) (any, error) {
		return c.labels(a.Labels.value.Lenient())
	})
	slow("labels.load", func(c *call, a struct{ Path string }) (any, error) {
		return c.labels(label.Load(a.Path))
	})
	slow("labels.save", func(_ *call, a struct {
		Labels ref[*label.Labels]
		Path   string
	},
	) (any, error) {
		return nil, a.Labels.value.Save(a.Path)
	})
}

// labels describes new labels to the caller.
func (c *call) labels(made *label.Labels, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	return map[string]any{"handle": c.keep(made), "sets": made.Sets}, nil
}
