package tokenize

import (
	"context"
	"slices"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
)

// EncodePairs encodes firsts[i] and seconds[i] as one row, with token types.
// Offsets and word ids start again at the second text.
func (t *Tokenizer) EncodePairs(ctx context.Context, firsts, seconds []string, options Options) (*Encoded, error) {
	if len(firsts) != len(seconds) {
		return nil, fault.Argumentf("there are %d texts but %d to pair them with; pass as many of each", len(firsts), len(seconds))
	}
	frame := t.info.Pair
	if !options.SpecialTokens {
		frame = Frame{Types: frame.Types}
	}
	options.SpecialTokens = false
	a, err := t.EncodeBatch(ctx, firsts, options)
	if err != nil {
		return nil, err
	}
	b, err := t.EncodeBatch(ctx, seconds, options)
	if err != nil {
		return nil, err
	}
	out := newComposer(options, len(firsts), len(a.IDs)+len(b.IDs), frame)
	out.TypeIDs = mem.Raw[int32](cap(out.IDs))[:0]
	typed := func(part int) {
		for len(out.TypeIDs) < len(out.IDs) {
			out.TypeIDs = append(out.TypeIDs, frame.Types[part])
		}
	}
	for i := range firsts {
		out.frame(frame.Before)
		typed(0)
		out.copy(a, i, i+1)
		out.frame(frame.Between[:frame.Turn])
		typed(1)
		out.frame(frame.Between[frame.Turn:])
		typed(2)
		out.copy(b, i, i+1)
		typed(3)
		out.frame(frame.After)
		if typed(4); len(frame.After) > 0 {
			out.TypeIDs[len(out.TypeIDs)-1] = frame.LastType
		}
		out.endRow()
	}
	return &out.Encoded, nil
}

// EncodeWords encodes rows of pre-split words: row i has words[bounds[i]:bounds[i+1]].
// Word ids count a row's words, and offsets start again at each word.
func (t *Tokenizer) EncodeWords(ctx context.Context, words []string, bounds []int64, options Options) (*Encoded, error) {
	if len(bounds) == 0 || bounds[0] != 0 || bounds[len(bounds)-1] != int64(len(words)) || !slices.IsSorted(bounds) {
		return nil, fault.Argumentf("the bounds must rise from 0 to the number of words")
	}
	pieces, err := t.EncodeBatch(ctx, words, Options{Literal: options.Literal, Words: true, Offsets: options.Offsets})
	if err != nil {
		return nil, err
	}
	var frame Frame
	if options.SpecialTokens {
		frame = t.info.Single
	}
	out := newComposer(options, len(bounds)-1, len(pieces.IDs), frame)
	for row := range len(bounds) - 1 {
		first, end := int(bounds[row]), int(bounds[row+1])
		out.frame(frame.Before)
		out.copy(pieces, first, end)
		for word := first; options.WordIDs && word < end; word++ {
			for range pieces.Bounds[word+1] - pieces.Bounds[word] {
				out.WordIDs = append(out.WordIDs, int32(word-first))
			}
		}
		out.frame(frame.After)
		out.endRow()
	}
	return &out.Encoded, nil
}

// A composer makes rows out of frames and the rows of other results.
type composer struct {
	Encoded
	options Options
}

func newComposer(options Options, rows, ids int, frame Frame) *composer {
	c := &composer{options: options}
	ids += rows * (len(frame.Before) + len(frame.Between) + len(frame.After))
	c.IDs, c.Bounds = mem.Raw[int32](ids)[:0], mem.Make[int64](rows + 1)[:1]
	if options.Offsets {
		c.Offsets = mem.Raw[int32](2 * ids)[:0]
	}
	if options.WordIDs {
		c.WordIDs = mem.Raw[int32](ids)[:0]
	}
	return c
}

func (c *composer) frame(ids []int32) {
	for _, id := range ids {
		if c.IDs = append(c.IDs, id); c.options.Offsets {
			c.Offsets = append(c.Offsets, 0, 0)
		}
		if c.options.WordIDs {
			c.WordIDs = append(c.WordIDs, -1)
		}
	}
}

// copy appends the rows of src from i up to j.
func (c *composer) copy(src *Encoded, i, j int) {
	start, end := src.Bounds[i], src.Bounds[j]
	if c.IDs = append(c.IDs, src.IDs[start:end]...); src.Offsets != nil {
		c.Offsets = append(c.Offsets, src.Offsets[2*start:2*end]...)
	}
	if src.WordIDs != nil {
		c.WordIDs = append(c.WordIDs, src.WordIDs[start:end]...)
	}
}

func (c *composer) endRow() { c.Bounds = append(c.Bounds, int64(len(c.IDs))) }
