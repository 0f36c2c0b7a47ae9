package dataset

import (
	"bytes"
	"context"
	"iter"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/batchloom/batchloom/core/fault"
)

// Rows can leave as Arrow, for a system that moves and regroups them, and come back to be padded.
// They have the columns of a saved dataset, and one that marks the last row of each example.

// Align returns the same data with what [Dataset.Aligned] adds.
func Align(ctx context.Context, data Parts) (Parts, error) { return data.alignedParts(ctx) }

// Header returns a dataset with no rows and no corpus, which has what [Import] and [Saving.Commit] need.
func Header(data Parts) *Dataset {
	head := data.Head().withBlocks(nil)
	head.recipe, head.Schema.Loose = data.Head().recipe, true
	return head
}

// Export yields the rows as Arrow IPC files, one for each block.
func Export(ctx context.Context, data Parts) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		schema := Header(data).Schema
		for block, err := range blocksOf(ctx, data, newReport()) {
			var file []byte
			if err == nil {
				block.markLasts()
				file, err = schema.arrowFile(block)
			}
			if !yield(file, err) || err != nil {
				return
			}
		}
	}
}

func (b *Block) markLasts() {
	lasts := make([]int32, len(b.Sources))
	for at := range lasts {
		if (Row{b, at}).IsLast() {
			lasts[at] = 1
		}
	}
	b.Lasts = lasts
}

// EmptyArrow returns an Arrow IPC file with the columns that [Export] gives, and no rows.
func (s *Schema) EmptyArrow() ([]byte, error) { return s.arrowFile() }

func (s *Schema) arrowFile(blocks ...Block) ([]byte, error) {
	var file bytes.Buffer
	w, err := newArrowWriter(&hashingWriter{out: &file, hash: xxh3.New()}, s)
	for _, b := range blocks {
		if err == nil {
			err = w.write(b)
		}
	}
	if err == nil {
		err = w.Close()
	}
	return file.Bytes(), err
}

// Import returns a dataset that views the rows of an Arrow IPC file: any of those
// that [Export] gave for data like head, which is a [Header], in any order and number.
func Import(head *Dataset, file []byte) (*Dataset, error) {
	blocks, err := viewArrow(file, &head.Schema)
	if err != nil || slices.ContainsFunc(blocks, func(b Block) bool { return !b.isConsistent(&head.Schema) }) {
		return nil, fault.Argumentf("these rows are not as they were encoded; filter, shuffle and regroup rows, but keep their values")
	}
	return head.withBlocks(blocks), nil
}

// isConsistent reports whether every array is as long as the bounds that it shares say, and no row is cut short.
func (b *Block) isConsistent(s *Schema) bool {
	for _, c := range b.columns(s) {
		values := len(b.Sources)
		if c.bounds != nil {
			bounds := *c.bounds
			if len(bounds) != values+1 || bounds[0] != 0 || !slices.IsSorted(bounds) {
				return false
			}
			values = int(bounds[values]) * int(c.depth)
		}
		if len(c.get()) != values*c.kind.Bytes() {
			return false
		}
	}
	for at := range b.Sources {
		if !(Row{b, at}).isConsistent(s) {
			return false
		}
	}
	return true
}

// isConsistent reports whether the places that a row names are in order, and within it.
func (r Row) isConsistent(s *Schema) bool {
	frame, size := s.Frame(), int32(r.Len())
	places := []int32{0, r.OwnFrom[r.At], r.OwnTo[r.At], size}
	first, last := int32(len(frame.Before)), size-int32(len(frame.After))
	if !slices.IsSorted(places) || s.Pack == "" && first > last ||
		s.Pairs && !slices.IsSorted([]int32{first + int32(len(frame.Between)), r.Seconds[r.At], last}) {
		return false
	}
	if !s.Words {
		return true
	}
	starts := r.WordStarts[r.WordBounds[r.At]:r.WordBounds[r.At+1]]
	return len(starts) == 0 || starts[0] >= 0 && starts[len(starts)-1] < size && slices.IsSorted(starts)
}

// Total adds up the reports of a corpus's shares.
func Total(shares []Report) *Report {
	total := newReport()
	for i := range shares {
		total.add(&shares[i])
	}
	return total
}
