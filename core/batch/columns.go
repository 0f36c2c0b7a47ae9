package batch

import (
	"slices"
	"strings"

	"github.com/batchloom/batchloom/core/dataset"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/label"
)

// Extras lists the arrays that a batch has only on request.
var Extras = []string{"index", "lengths", "word_mask", "word_ids", "word_starts", "word_counts", "offsets", "position_ids", "token_type_ids", "seq_idx"}

// needsAlignment reports whether the shape asks for what only an aligned dataset has.
func (shape *Shape) needsAlignment(s *dataset.Schema) bool {
	return shape.Objective == MaskedWords && !s.Words || s.Pack == "" && slices.ContainsFunc(shape.Extras, func(extra string) bool {
		return extra == "offsets" && !s.Offsets || strings.HasPrefix(extra, "word_") && !s.Words
	})
}

func newColumn(name string, axis axis, pad *padding, fill func([]int64, *row)) column {
	key := Key{Name: name, DType: "int64", Shape: []int{-1}}
	if axis == perRow {
		key.Shape = []int{}
	}
	return column{Key: key, axis: axis, pad: pad, isLabels: pad == unlabelled(), fill: fill}
}

// columnsOf lists the arrays of a batch. The ids come first, and an objective's labels last.
func columnsOf(s *dataset.Schema, shape *Shape) ([]column, error) {
	ones := padWith(1)
	columns := []column{
		newColumn("input_ids", perPiece, padWith(int(s.Tokens.Pad)), func(cells []int64, r *row) {
			r.fillIDs(cells, s)
		}),
		newColumn("attention_mask", perPiece, nil, func(cells []int64, r *row) {
			ones.fill(cells[:r.size()])
		}),
	}
	extras := shape.Extras
	if shape.PadLeft {
		// Or a model would count the padding among the positions.
		extras = append([]string{"position_ids"}, extras...)
	}
	if s.TokenTypes {
		extras = append([]string{"token_type_ids"}, extras...)
	}
	if s.Pack == dataset.Isolated {
		// Models look for restarting positions only when they get no mask.
		columns, extras = columns[:1], append([]string{"position_ids"}, extras...)
	}
	if s.Chars {
		columns = append(columns, charColumns(s)...)
	}
	for k, key := range s.Keys {
		columns = append(columns, labelColumn(k, key))
	}
	for i, name := range extras {
		if !slices.Contains(Extras, name) {
			return nil, fault.Argumentf("there is no extra %s; choose from %s", fault.Quote(name), strings.Join(Extras, ", "))
		}
		if s.Pack != "" && (name == "offsets" || strings.HasPrefix(name, "word_")) {
			return nil, fault.Argumentf("a packed row holds several examples, so it has no %s", name)
		}
		if name == "seq_idx" && s.Pack != dataset.Isolated {
			return nil, fault.Argumentf(`seq_idx numbers the examples that share a row; use pack="isolated"`)
		}
		if !slices.Contains(extras[:i], name) {
			columns = append(columns, extraColumn(name, s))
		}
	}
	if s.Pack == dataset.Isolated {
		columns = append(columns, sequenceColumns()...)
	}
	if shape.Objective != "" {
		labels, err := objectiveColumn(s, shape)
		if err != nil {
			return nil, err
		}
		columns = append(columns, labels)
	}
	for i, c := range columns {
		if slices.ContainsFunc(columns[:i], func(other column) bool { return other.Name == c.Name }) {
			return nil, fault.Argumentf("two arrays of a batch would be named %s; rename the label set", fault.Quote(c.Name))
		}
	}
	return columns, nil
}

func (r *row) fillIDs(cells []int64, s *dataset.Schema) {
	if widen(cells, r.IDs[r.from:r.to]); r.Ends {
		cells[r.pieces()] = int64(s.Tokens.End)
	}
}

func charColumns(s *dataset.Schema) []column {
	return []column{
		newColumn("char_ids", perChar, padWith(int(s.CharBreak)), func(cells []int64, r *row) {
			widen(cells, r.CharIDs[r.CharBounds[r.At]:r.CharBounds[r.At+1]])
		}),
		newColumn("char_first", perWord, nil, func(cells []int64, r *row) { widen(cells, r.CharFirst[r.firstWord:r.endWord]) }),
		newColumn("char_last", perWord, nil, func(cells []int64, r *row) { widen(cells, r.CharLast[r.firstWord:r.endWord]) }),
	}
}

func labelColumn(k int, key label.Key) column {
	switch key.Layout {
	case label.FirstPiece:
		return newColumn(key.Name, perPiece, unlabelled(), func(cells []int64, r *row) {
			starts := r.WordStarts[r.firstWord:r.endWord]
			for i, class := range r.Labels[k][r.firstWord:][:len(starts)] {
				cells[starts[i]] = int64(class)
			}
		})
	case label.Piece:
		return newColumn(key.Name, perPiece, unlabelled(), func(cells []int64, r *row) {
			if from, to := r.OwnFrom[r.At], r.OwnTo[r.At]; r.index != Filler {
				widen(cells[from:], r.Labels[k][r.from+from:r.from+to])
			}
		})
	case label.Word:
		return newColumn(key.Name, perWord, unlabelled(), func(cells []int64, r *row) {
			widen(cells, r.Labels[k][r.firstWord:r.endWord])
		})
	}
	// No number is ignored by a loss, so a filler keeps that of the row it borrows.
	c := newColumn(key.Name, perRow, unlabelled(), func(cells []int64, r *row) {
		if r.index != Filler || key.Layout == label.Number {
			cells[0] = int64(r.Labels[k][r.At])
		}
	})
	if key.Layout == label.Number {
		c.DType = "float32"
	}
	return c
}

func extraColumn(name string, s *dataset.Schema) column {
	switch name {
	case "index":
		return newColumn(name, perRow, nil, func(cells []int64, r *row) { cells[0] = r.index })
	case "lengths":
		return newColumn(name, perRow, nil, func(cells []int64, r *row) { cells[0] = int64(r.size()) })
	case "word_counts":
		return newColumn(name, perRow, nil, func(cells []int64, r *row) { cells[0] = int64(r.endWord - r.firstWord) })
	case "word_mask":
		return newColumn(name, perPiece, nil, func(cells []int64, r *row) {
			for _, start := range r.WordStarts[r.firstWord:r.endWord] {
				cells[start] = 1
			}
		})
	case "word_starts":
		return newColumn(name, perWord, nil, func(cells []int64, r *row) {
			for i, start := range r.WordStarts[r.firstWord:r.endWord] {
				cells[i] = int64(r.shift) + int64(start)
			}
		})
	case "word_ids":
		return newColumn(name, perPiece, padWith(-1), func(cells []int64, r *row) { fillWordIDs(cells, r, s) })
	case "offsets":
		c := newColumn(name, perPiece, nil, func(cells []int64, r *row) { widen(cells, r.Offsets[2*r.from:2*r.to]) })
		c.Shape = []int{-1, 2}
		return c
	case "seq_idx":
		return sequenceNumbers(name)
	case "position_ids":
		// RoBERTa's family gives padding the position before the first.
		first := s.Tokens.FirstPosition
		return newColumn(name, perPiece, padWith(max(0, first-1)), func(cells []int64, r *row) {
			for i := range r.size() {
				if cells[i] = int64(first + i); s.Pack == dataset.Isolated {
					cells[i] = int64(first) + int64(r.Positions[int(r.from)+i])
				}
			}
		})
	}
	return newColumn(name, perPiece, nil, func(cells []int64, r *row) {
		start, frame := 0, s.Frame()
		ends := partEnds(r, s)
		ends[1] += frame.Turn
		for part, end := range ends {
			for ; start < end; start++ {
				cells[start] = int64(frame.Types[part])
			}
		}
		if len(frame.After) > 0 {
			cells[start-1] = int64(frame.LastType)
		} else if r.Ends && s.Pairs {
			cells[start] = int64(frame.Types[3])
		}
	})
}

// partEnds returns where these end in a row: the specials before, the first
// text, the specials between, the second text, and the specials after.
func partEnds(r *row, s *dataset.Schema) [5]int {
	frame := s.Frame()
	last := r.pieces() - len(frame.After)
	second := last
	if s.Pairs {
		second = min(last, int(r.Seconds[r.At]))
	}
	return [5]int{len(frame.Before), second - len(frame.Between), second, last, r.pieces()}
}

// fillWordIDs gives each piece the number of its word in its text.
func fillWordIDs(cells []int64, r *row, s *dataset.Schema) {
	ends := partEnds(r, s)
	starts := r.WordStarts[r.WordBounds[r.At]:r.WordBounds[r.At+1]]
	word := int64(r.FirstWords[r.At]) - 1
	for _, text := range [][2]int{{ends[0], ends[1]}, {ends[2], ends[3]}} {
		for piece := text[0]; piece < text[1]; piece++ {
			if len(starts) > 0 && int(starts[0]) == piece {
				word, starts = word+1, starts[1:]
			}
			cells[piece] = word
		}
		word = -1
	}
}

func widen(cells []int64, values []int32) {
	cells = cells[:len(values)]
	for i, value := range values {
		cells[i] = int64(value)
	}
}
