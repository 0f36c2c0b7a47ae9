package corpus

import (
	"context"
	"iter"
	"slices"
	"sort"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/work"
)

// Lanes is streams that are read side by side, so that each block has examples of them all.
// They must be made from one stream.
type Lanes []*Stream

// An Offset is a place in a lane. The zero Offset is its beginning.
type Offset struct {
	File int   `json:"file"`
	Byte int64 `json:"byte"` // in the file's text, once it is decompressed and decoded
	Line int   `json:"line"` // how many lines of the file, or of its range, come before
}

// A Block is a run of examples from each lane, one run after another.
type Block struct {
	*Corpus
	Start []Offset // by lane
	Ends  []int    // by lane: where its examples end in the block
}

const maxBlockSize = 64 << 20

// Located returns the same lanes with true line numbers, for which ranges read all that comes before them.
func (l Lanes) Located() Lanes {
	located := make(Lanes, len(l))
	for i, lane := range l {
		copied := *lane
		copied.located = true
		located[i] = &copied
	}
	return located
}

// From yields the blocks from some offsets on, or from the start for nil, and stops at the first error.
// Each has about the given number of examples, less any that are skipped as malformed; but it ends
// early at 64 MiB of text. Starting from any block's Start gives the same blocks from there on.
func (l Lanes) From(ctx context.Context, at []Offset, examples int) iter.Seq2[Block, error] {
	return l.blocks(ctx, at, examples, maxBlockSize)
}

func (l Lanes) blocks(ctx context.Context, from []Offset, examples, size int) iter.Seq2[Block, error] {
	return func(yield func(Block, error) bool) {
		if from == nil {
			from = make([]Offset, len(l))
		}
		readers := make(laneReaders, len(l))
		for i, lane := range l {
			if len(from) != len(l) || examples < 1 || from[i].File < 0 || from[i].File > len(lane.files) || from[i].Byte < 0 {
				yield(Block{}, fault.Argumentf("the stream has no block of %d examples at %+v", examples, from))
				return
			}
			readers[i] = &streamReader{Stream: lane, at: from[i], weight: float64(lane.Size() + 1)}
			defer readers[i].close()
		}
		first, starts := readers[0], l[0].starts() // the lanes keep pace, so one stands for all
		progress := work.Begin(ctx, starts[len(first.files)])
		defer progress.End()
		for slices.ContainsFunc(readers, (*streamReader).hasMore) {
			progress.Reach(starts[first.at.File] + first.source.consumed())
			block, err := readers.nextBlock(ctx, examples, size)
			if err == nil && (block.Corpus == nil || block.Len() == 0 && block.notes == nil) {
				continue
			}
			if !yield(block, err) || err != nil {
				return
			}
		}
	}
}

type laneReaders []*streamReader

// nextBlock takes from each lane in proportion to its size, so that they end together.
// The block has no corpus if all that it took was blank.
func (readers laneReaders) nextBlock(ctx context.Context, examples, size int) (block Block, err error) {
	total := 0.0
	for _, r := range readers {
		if r.hasMore() {
			total += r.weight
		}
	}
	taken := make([][]file, len(readers))
	block.Start = make([]Offset, len(readers))
	err = work.Each(ctx, len(readers), func(_, lane int) (err error) {
		r := readers[lane]
		share := func(n int) int { return max(1, int(float64(min(n, 1<<40))*(r.weight/total))) }
		block.Start[lane] = r.at
		taken[lane], err = r.pieces(ctx, share(examples), share(size))
		return err
	})
	if err != nil {
		return Block{}, err
	}
	var pieces []file
	for _, some := range taken {
		pieces = append(pieces, some...)
		block.Ends = append(block.Ends, len(pieces))
	}
	s := readers[0].Stream
	switch {
	case pieces == nil:
		return block, nil
	case s.format != "" && pieces[0].format.family() != s.format.family():
		return Block{}, mixedFormats(&pieces[0], s.format)
	}
	c, err := parse(ctx, pieces, &s.options, s.fields)
	if err != nil {
		return Block{}, err
	}
	for lane, end := range block.Ends {
		block.Ends[lane] = sort.Search(c.Len(), func(example int) bool { return c.fileOf(example) >= end })
	}
	if block.Start[0] == (Offset{}) {
		c.notes = slices.Concat(s.leftOut, c.notes)
	}
	block.Corpus = c
	return block, nil
}

// fileOf returns the place of an example's file among the corpus's.
func (c *Corpus) fileOf(example int) int {
	if c.table != nil {
		parts := c.table.parts
		return parts[sort.Search(len(parts), func(i int) bool { return parts[i].firstExample > example })-1].file
	}
	if c.kept != nil {
		example = c.kept[example]
	}
	return c.records.groups[c.records.rows[example].group].file
}
