package dataset

import (
	"context"
	"encoding/json"
	"iter"

	"github.com/zeebo/xxh3"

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

// A Part is some of a stream's rows, with the place of its examples.
type Part struct {
	*Dataset
	Start corpus.Offset
}

// NewStream checks the options, and learns the schema, on a stream's first example.
func NewStream(ctx context.Context, source *corpus.Stream, t *tokenize.Tokenizer, labels *label.Labels, options Options) (*Stream, error) {
	s := &Stream{source, &Dataset{Tokenizer: t, Labels: labels, Options: options, Schema: Schema{Tokens: t.Info()}, recipe: source.Recipe()}}
	for part, err := range s.from(ctx, corpus.Offset{}, 1) {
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

// From yields the parts from one's Start on.
func (s *Stream) From(ctx context.Context, at corpus.Offset) iter.Seq2[Part, error] {
	return s.from(ctx, at, PartExamples)
}

func (s *Stream) from(ctx context.Context, at corpus.Offset, examples int) iter.Seq2[Part, error] {
	return func(yield func(Part, error) bool) {
		for block, err := range s.Source.From(ctx, at, examples) {
			part := Part{Start: block.Start}
			if err == nil {
				part.Dataset, err = New(ctx, block.Corpus, s.head.Tokenizer, s.head.Labels, s.head.Options)
			}
			if !yield(part, err) || err != nil {
				return
			}
		}
	}
}

// Parts yields every part.
func (s *Stream) Parts(ctx context.Context) iter.Seq2[*Dataset, error] {
	return func(yield func(*Dataset, error) bool) {
		for part, err := range s.From(ctx, corpus.Offset{}) {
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

// Fingerprint identifies the stream without a pass over it.
func (s *Stream) Fingerprint() (uint64, error) {
	source, err := s.Source.Fingerprint()
	if err != nil {
		return 0, err
	}
	tokenizer, err := s.head.Tokenizer.MarshalBinary()
	if err != nil {
		return 0, err
	}
	options := s.head.Options
	options.Aligned = false
	settings, err := json.Marshal([]any{options, s.head.Labels})
	return xxh3.HashSeed(settings, xxh3.HashSeed(tokenizer, source)), err
}

// Join returns the rows of datasets that share head's schema. It copies none,
// and keeps none of their corpora.
func Join(head *Dataset, parts ...*Dataset) *Dataset {
	joined := &Dataset{Tokenizer: head.Tokenizer, Labels: head.Labels, Options: head.Options, Schema: head.Schema}
	var blocks []Block
	for _, part := range parts {
		blocks = append(blocks, part.blocks...)
	}
	joined.setBlocks(blocks)
	return joined
}
