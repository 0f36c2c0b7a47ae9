package batch

import (
	"math/rand/v2"
	"slices"

	"github.com/batchloom/batchloom/core/dataset"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/label"
)

// An Objective makes a language model's "labels" from the pieces themselves.
type Objective string

// The empty Objective makes none.
const (
	Causal      Objective = "causal"       // each piece, and the end token; the model shifts them by one
	Masked      Objective = "masked"       // some pieces, which are hidden in the input
	MaskedWords Objective = "masked_words" // likewise, all the pieces of some words
)

// objectiveColumn returns the labels for a shape's objective.
func objectiveColumn(s *dataset.Schema, shape *Shape) (column, error) {
	c := newColumn("labels", perPiece, unlabelled(), func([]int64, *row) {})
	switch shape.Objective {
	case Causal:
		c.fill = func(cells []int64, r *row) {
			if r.index == Filler {
				return
			}
			r.fillIDs(cells, s)
			// Nothing is predicted from padding, from another example, or in two windows.
			// Only an example's last window teaches that it ends.
			if own := int(r.OwnFrom[r.At]); own > len(s.Frame().Before) || r.shift > 0 {
				ignore(cells[:min(r.size(), max(1, own))])
			}
			if own := int(r.OwnTo[r.At]); own < r.pieces() && !r.IsLast() {
				ignore(cells[own:r.pieces()])
			}
			if s.Pack == dataset.Isolated {
				for i, position := range r.Pieces(r.Positions) {
					if position == 0 {
						cells[i] = label.Ignore
					}
				}
			}
		}
	case Masked, MaskedWords:
		switch {
		case s.Tokens.Mask < 0:
			return c, fault.Argumentf("the tokenizer has no mask token; choose one, as in Tokenizer.load(..., mask_token=...)")
		case s.Pack == dataset.Isolated:
			return c, fault.Argumentf(`a masked model sees the whole row, so nothing isolates its examples; use pack="joined"`)
		case !(shape.MaskRate > 0 && shape.MaskRate <= 1):
			return c, fault.Argumentf("mask_rate must be above 0 and at most 1")
		}
	default:
		return c, fault.Argumentf(`objective must be "causal", "masked" or "masked_words", not %s`, fault.Quote(string(shape.Objective)))
	}
	return c, nil
}

func ignore(cells []int64) {
	for i := range cells {
		cells[i] = label.Ignore
	}
}

// A masker hides pieces as BERT's training did.
type masker struct {
	*Shape
	mask      int64
	isSpecial []bool // by id
}

func newMasker(s *dataset.Schema, shape *Shape) *masker {
	if shape.Objective != Masked && shape.Objective != MaskedWords {
		return nil
	}
	m := &masker{shape, int64(s.Tokens.Mask), make([]bool, s.Tokens.Size)}
	frame := s.Frame()
	for _, id := range slices.Concat(s.Tokens.Special, frame.Before, frame.Between, frame.After) {
		if int(id) < len(m.isSpecial) {
			m.isSpecial[id] = true
		}
	}
	return m
}

// hide moves a share of a row's own pieces from ids to labels, and at least one.
// The choice depends only on the seed, the epoch and the row's number.
func (m *masker) hide(ids, labels []int64, r *row, epoch int, units []span) []span {
	starts := r.WordStarts[r.firstWord:r.endWord]
	for piece := int(r.OwnFrom[r.At]); piece < int(r.OwnTo[r.At]); piece++ {
		startsWord := len(starts) > 0 && int(starts[0]) == piece
		if startsWord {
			starts = starts[1:]
		}
		switch last := len(units) - 1; {
		case m.isSpecial[ids[piece]]:
		case m.Objective == MaskedWords && !startsWord && last >= 0 && units[last].to == piece:
			units[last].to++
		default:
			units = append(units, span{piece, piece + 1})
		}
	}

	random := newRandom(mix(m.Seed)^uint64(epoch), uint64(r.index))
	const one = 1 << 20
	wanted := max(1, (len(units)*int(m.MaskRate*one)+below(&random, one))/one)
	for i := range min(wanted, len(units)) {
		j := i + below(&random, len(units)-i)
		units[i], units[j] = units[j], units[i]
		fate := below(&random, 10)
		for piece := units[i].from; piece < units[i].to; piece++ {
			switch labels[piece] = ids[piece]; {
			case fate < 8:
				ids[piece] = m.mask
			case fate == 8:
				ids[piece] = m.anyOrdinary(&random)
			}
		}
	}
	return units[:0]
}

// anyOrdinary ends because the piece that it replaces is ordinary.
func (m *masker) anyOrdinary(random *rand.PCG) int64 {
	for {
		if id := below(random, len(m.isSpecial)); !m.isSpecial[id] {
			return int64(id)
		}
	}
}
