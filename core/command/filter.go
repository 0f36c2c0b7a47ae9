package command

import (
	"context"
	"io"
	"slices"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/dataset"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/summary"
	"github.com/batchloom/batchloom/core/tokenize"
)

// A Range of lengths includes both its ends. A Most of 0 is no limit.
type Range struct {
	Least int `json:"least"`
	Most  int `json:"most"`
}

func (r Range) has(length int32) bool {
	return int(length) >= r.Least && (r.Most == 0 || int(length) <= r.Most)
}

// Filter writes the examples whose lengths are in both ranges, with their own bytes, and counts them.
// Pieces are counted as a dataset counts them, with the special tokens. t is needed only for those.
func Filter(ctx context.Context, w io.Writer, c *corpus.Corpus, t *tokenize.Tokenizer, words, pieces Range) (kept int, err error) {
	keep := slices.Repeat([]bool{true}, c.Len())
	if words != (Range{}) {
		lengths, err := summary.WordCounts(ctx, c)
		if err != nil {
			return 0, err
		}
		for example, length := range lengths {
			keep[example] = words.has(length)
		}
	}
	if pieces != (Range{}) {
		if t == nil {
			return 0, fault.Argumentf("counting pieces needs a tokenizer")
		}
		rows, err := dataset.New(ctx, c, t, nil, dataset.Options{MaxLength: dataset.NoLimit})
		if err != nil {
			return 0, err
		}
		lengths := make([]int32, c.Len())
		for i := range rows.Len() {
			row := rows.Row(i)
			lengths[row.Sources[row.At]] = int32(row.Len())
		}
		for example, length := range lengths {
			keep[example] = keep[example] && pieces.has(length)
		}
	}
	for _, chosen := range keep {
		if chosen {
			kept++
		}
	}
	return kept, c.WriteExamples(w, keep)
}
