package main

import (
	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/dataset"
	"github.com/batchloom/batchloom/core/predict"
)

// predicting names predictions together with their dataset.
type predicting struct {
	Predictions ref[*predict.Predictions]
	Dataset     ref[*dataset.Dataset]
}

type decoded struct{ Result ref[*predict.Result] }

func init() {
	restorable[predict.Predictions]()
	slow("predictions.new", func(c *call, a struct{ Dataset ref[*dataset.Dataset] }) (any, error) {
		p, err := predict.New(c, a.Dataset.value)
		if err != nil {
			return nil, err
		}
		return map[string]any{"handle": c.keep(p), "outputs": p.Outputs()}, nil
	})
	slow("predictions.add", addPredictions)
	slow("predictions.merge", func(_ *call, a struct {
		predicting
		Other ref[*predict.Predictions]
	},
	) (any, error) {
		return nil, a.Predictions.value.Merge(a.Dataset.value, a.Other.value)
	})
	slow("predictions.check_order", func(_ *call, a struct {
		Dataset ref[*dataset.Dataset]
		Labels  []modelOutput
	},
	) (any, error) {
		var labels []predict.Array
		for _, output := range a.Labels {
			labels = append(labels, output.array())
		}
		return nil, predict.CheckOrder(a.Dataset.value, labels)
	})
	slow("predictions.decode", func(c *call, a predicting) (any, error) {
		result, err := a.Predictions.value.Decode(c, a.Dataset.value)
		if err != nil {
			return nil, err
		}
		return c.keep(result), nil
	})
	quick("predictions.example", func(_ *call, a struct {
		decoded
		Example int
	},
	) (any, error) {
		return a.Result.value.Example(a.Example)
	})
	quick("predictions.repairs", func(_ *call, a decoded) (any, error) { return a.Result.value.Repairs(), nil })
	slow("predictions.notes", func(_ *call, a decoded) (any, error) { return a.Result.value.Notes(), nil })
	slow("predictions.score", func(c *call, a decoded) (any, error) { return a.Result.value.Score(c) })
	slow("predictions.write", func(c *call, a struct {
		decoded
		Path            string
		Only            []string
		OverwriteSource bool `json:"overwrite_source"`
	},
	) (any, error) {
		return a.Result.value.Write(c, a.Path, a.Only, a.OverwriteSource)
	})
	slow("predictions.table", func(c *call, a struct {
		decoded
		Corpus          ref[*corpus.Corpus]
		Path            string
		Only            []string
		OverwriteSource bool `json:"overwrite_source"`
	},
	) (any, error) {
		edits, overruled, err := a.Result.value.Edits(c, a.Only)
		if err != nil {
			return nil, err
		}
		table, err := c.describeTable(a.Corpus.value, a.Path, edits, a.OverwriteSource)
		return []any{table, overruled}, err
	})
}

// A modelOutput is an array under the name of its type.
type modelOutput struct {
	Shape   []int
	Int64   span[int64]
	Float32 span[float32]
	Float64 span[float64]
}

func (o *modelOutput) array() predict.Array {
	return predict.Array{Shape: o.Shape, Ints: o.Int64, Singles: o.Float32, Doubles: o.Float64}
}

type addArguments struct {
	predicting
	Index   span[int64]
	Mask    *modelOutput
	Left    bool
	Outputs map[string]modelOutput
}

// small is false for raw text without offsets, whose first batch has the whole dataset encoded again.
func (a addArguments) small() bool {
	values := 0
	for _, o := range a.Outputs {
		values += len(o.Int64) + len(o.Float32) + len(o.Float64)
	}
	return values < 1<<22 && a.Dataset.value.Schema.Words
}

func addPredictions(c *call, a addArguments) (any, error) {
	batch := predict.Batch{Index: a.Index, Left: a.Left, Outputs: map[string]predict.Array{}}
	if a.Mask != nil {
		batch.Mask = new(a.Mask.array())
	}
	for name, output := range a.Outputs {
		batch.Outputs[name] = output.array()
	}
	return nil, a.Predictions.value.Add(c, a.Dataset.value, batch)
}
