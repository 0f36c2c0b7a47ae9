package dataset

import (
	"context"
	"iter"
	"sort"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/label"
	"github.com/batchloom/batchloom/core/tokenize"
)

// Parts is encoded data that can be visited a part at a time: a [Dataset] or a [Stream].
type Parts interface {
	// Head has the tokenizer, labels, options and schema of every part.
	Head() *Dataset
	Parts(ctx context.Context) iter.Seq2[*Dataset, error]
	Report(ctx context.Context) (*Report, error)

	alignedParts(ctx context.Context) (Parts, error)
}

func (d *Dataset) alignedParts(ctx context.Context) (Parts, error) { return d.Aligned(ctx) }
func (s *Stream) alignedParts(ctx context.Context) (Parts, error)  { return s.Aligned(ctx) }

// Head returns the dataset itself.
func (d *Dataset) Head() *Dataset { return d }

// Parts yields the dataset itself.
func (d *Dataset) Parts(context.Context) iter.Seq2[*Dataset, error] {
	return func(yield func(*Dataset, error) bool) { yield(d, nil) }
}

// PartExamples is the size of a stream's parts. It is enough to repay tokenizing
// their words anew. Packed rows do not span parts, so it is part of saved positions.
const PartExamples = 4096

// A Stream encodes a corpus a part at a time, in bounded memory, as often as asked.
type Stream struct {
	Source *corpus.Stream
	head   *Dataset // has no rows
}

// A Place is where a part starts in one lane.
type Place struct {
	corpus.Offset
	Row int `json:"row"` // how many of the lane's rows come before
}

// A Part is some of a stream's rows: a run from each lane, one after another. Packed rows all count as the first lane's.
type Part struct {
	*Dataset
	Start []Place // by lane
	Rows  []int   // by lane: how many it gave
}

// NewStream checks the options, and learns the schema, on a stream's first example.
func NewStream(ctx context.Context, source *corpus.Stream, t *tokenize.Tokenizer, labels *label.Labels, options Options) (_ *Stream, err error) {
	if labels != nil && !options.Unannotated {
		if source, err = source.Having(ctx, label.Fields(labels.Sets)...); err != nil {
			return nil, err
		}
	}
	s := &Stream{source, &Dataset{Tokenizer: t, Labels: labels, Options: options, Schema: Schema{Tokens: t.Info()}, recipe: source.Recipe()}}
	for part, err := range s.from(ctx, corpus.Lanes{source}, nil, 1) {
		if err != nil {
			return nil, err
		}
		s.head.Options, s.head.Schema = part.Options, part.Schema
		break
	}
	s.head.setBlocks(nil)
	return s, nil
}

// Aligned returns the same stream with what [Dataset.Aligned] adds.
func (s *Stream) Aligned(ctx context.Context) (*Stream, error) {
	options := s.head.Options
	options.Aligned = true
	return NewStream(ctx, s.Source, s.head.Tokenizer, s.head.Labels, options)
}

// Head returns a dataset with no rows, and the stream's schema.
func (s *Stream) Head() *Dataset { return s.head }

// From yields the parts of some lanes of the stream's source, from one part's Start on, or from their beginning for nil.
func (s *Stream) From(ctx context.Context, lanes corpus.Lanes, at []Place) iter.Seq2[Part, error] {
	return s.from(ctx, lanes, at, PartExamples)
}

func (s *Stream) from(ctx context.Context, lanes corpus.Lanes, at []Place, examples int) iter.Seq2[Part, error] {
	return func(yield func(Part, error) bool) {
		var offsets []corpus.Offset
		rows := make([]int, max(len(lanes), len(at)))
		for lane, place := range at {
			offsets, rows[lane] = append(offsets, place.Offset), place.Row
		}
		for block, err := range lanes.From(ctx, offsets, examples) {
			var part Part
			if err == nil {
				part.Dataset, err = New(ctx, block.Corpus, s.head.Tokenizer, s.head.Labels, s.head.Options)
			}
			for lane, first := 0, 0; err == nil && lane < len(lanes); lane++ {
				end := part.rowsBefore(block.Ends[lane])
				part.Start, part.Rows = append(part.Start, Place{block.Start[lane], rows[lane]}), append(part.Rows, end-first)
				rows[lane], first = rows[lane]+end-first, end
			}
			if !yield(part, err) || err != nil {
				return
			}
		}
	}
}

// rowsBefore counts the rows of the examples before one. Packed rows have no such order, and all count.
func (d *Dataset) rowsBefore(example int) int {
	return sort.Search(d.Len(), func(i int) bool {
		r := d.Row(i)
		return d.Schema.Pack == "" && r.Sources[r.At] >= int64(example)
	})
}

// Parts yields every part.
func (s *Stream) Parts(ctx context.Context) iter.Seq2[*Dataset, error] {
	return func(yield func(*Dataset, error) bool) {
		for part, err := range s.From(ctx, corpus.Lanes{s.Source}, nil) {
			if !yield(part.Dataset, err) {
				return
			}
		}
	}
}

// Report makes a pass to count the stream.
func (s *Stream) Report(ctx context.Context) (*Report, error) {
	total := newReport()
	for _, err := range blocksOf(ctx, s, total) {
		if err != nil {
			return nil, err
		}
	}
	return total, nil
}
