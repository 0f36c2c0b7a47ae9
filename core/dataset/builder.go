package dataset

import (
	"fmt"
	"slices"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/label"
)

// A builder appends rows to one block.
type builder struct {
	*encoder
	Block
	notes []fault.Note
}

// maxBlockPieces keeps every place in a block, offsets too, within 32 bits.
const maxBlockPieces = 1 << 28

// reserve makes room for the rows that the block has if none is split.
func (b *builder) reserve(example, rows, pieces, words int) error {
	pieces += rows * b.specials()
	if pieces > maxBlockPieces {
		return b.Corpus.Locate(example).Errorf("an example from here on has about %d pieces, too many to encode; divide it", pieces)
	}
	perRow := func() []int32 { return make([]int32, 0, rows+1) }
	b.Bounds, b.FirstWords, b.OwnFrom, b.OwnTo = append(perRow(), 0), perRow(), perRow(), perRow()
	b.Sources = make([]int64, 0, rows)
	b.IDs = mem.Raw[int32](pieces + inlineIDs)[:0]
	b.Labels = make([][]int32, len(b.targets))
	if b.Schema.Words {
		b.WordBounds, b.WordStarts = append(perRow(), 0), mem.Raw[int32](words)[:0]
	}
	return nil
}

// checkWindows refuses an example that overlap would multiply beyond what a block holds.
func (b *builder) checkWindows(example int, units []unit, windows []window) error {
	pieces := len(b.IDs)
	for _, w := range windows {
		pieces += units[w.to].piece - units[w.from].piece + b.specials()
	}
	if pieces > maxBlockPieces {
		return b.Corpus.Locate(example).Errorf("the example's windows have over %d pieces between them; lower overlap, or divide it", maxBlockPieces)
	}
	return nil
}

// at returns the place of the next piece in the row that is being built.
func (b *builder) at() int32 { return int32(len(b.IDs)) - b.Bounds[len(b.Sources)] }

func (b *builder) addSpecials(ids []int32) {
	for _, id := range ids {
		b.IDs = append(b.IDs, id)
		if b.Schema.Offsets {
			b.Offsets = append(b.Offsets, 0, 0)
		}
	}
}

// endRow closes a row whose own pieces are ownFrom to ownTo, not counting the specials before.
func (b *builder) endRow(example, firstWord, ownFrom, ownTo int) {
	b.addSpecials(b.frame.After)
	b.Bounds = append(b.Bounds, int32(len(b.IDs)))
	b.Sources = append(b.Sources, int64(example))
	b.FirstWords = append(b.FirstWords, int32(firstWord))
	b.OwnFrom = append(b.OwnFrom, int32(len(b.frame.Before)+ownFrom))
	b.OwnTo = append(b.OwnTo, int32(len(b.frame.Before)+ownTo))
	if b.Schema.Words {
		b.WordBounds = append(b.WordBounds, int32(len(b.WordStarts)))
	}
}

// addLabels gives the finished rows their labels, except those that are placed on raw text.
func (b *builder) addLabels() {
	for k, target := range b.targets {
		switch {
		case target.Layout == label.Example, target.Layout == label.Number:
			b.Labels[k] = make([]int32, len(b.Sources))
			for row, example := range b.Sources {
				b.Labels[k][row] = target.Values[example]
			}
		case target.Later != nil:
			b.Labels[k] = b.onEveryPiece(b.perWord(target.Values), target.Later)
		case target.Layout != label.Piece:
			b.Labels[k] = b.perWord(target.Values)
		}
	}
}

// perWord picks the block's words out of values for all the corpus's. Unless
// some were skipped or repeated they are one run, which is not copied.
func (b *builder) perWord(values []int32) (picked []int32) {
	bounds := b.Corpus.WordBounds()
	var from, to int
	for row, example := range b.Sources {
		first := bounds[example] + int(b.FirstWords[row])
		if first != to {
			picked = append(picked, values[from:to]...)
			from = first
		}
		to = first + int(b.WordBounds[row+1]-b.WordBounds[row])
	}
	if picked == nil {
		return values[from:to:to]
	}
	return append(picked, values[from:to]...)
}

func (b *builder) onEveryPiece(words, later []int32) []int32 {
	pieces := slices.Repeat([]int32{label.Ignore}, len(b.IDs))
	for row := range b.Sources {
		cells := Row{&b.Block, row}.Pieces(pieces)
		end := int32(len(cells) - len(b.frame.After))
		for word := b.WordBounds[row+1] - 1; word >= b.WordBounds[row]; word-- {
			start := b.WordStarts[word]
			if class := words[word]; class != label.Ignore {
				for cells[start] = class; end > start+1; end-- {
					cells[end-1] = later[class]
				}
			}
			end = start
		}
	}
	return pieces
}

func (b *builder) note(kind string, example int, format string, args ...any) {
	b.noteAt(kind, b.Corpus.Locate(example), format, args...)
}

func (b *builder) noteAt(kind string, where fault.Position, format string, args ...any) {
	b.notes = append(b.notes, fault.Note{Kind: kind, Position: where, Detail: fmt.Sprintf(format, args...)})
}
