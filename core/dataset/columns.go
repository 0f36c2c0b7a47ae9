package dataset

import (
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/label"
)

// A column maps one of a block's arrays to a column of an Arrow record batch.
type column struct {
	name   string
	kind   arrow.FixedWidthDataType
	bounds *[]int32 // of each row's list; nil for one value per row
	depth  int32    // the list has this many values for each step of its bounds
	get    func() []byte
	set    func([]byte)
}

func newColumn[T int32 | int64](name string, kind arrow.FixedWidthDataType, bounds *[]int32, values *[]T) column {
	return column{
		name: name, kind: kind, bounds: bounds, depth: 1,
		get: func() []byte { return mem.Cast[byte](*values) },
		set: func(data []byte) { *values = mem.Cast[T](data) },
	}
}

// columns lists a block's arrays in the order of the stored format.
func (b *Block) columns(s *Schema) []column {
	var columns []column
	add := func(name string, bounds, values *[]int32) *column {
		columns = append(columns, newColumn(name, &arrow.Int32Type{}, bounds, values))
		return &columns[len(columns)-1]
	}
	add("input_ids", &b.Bounds, &b.IDs)
	if b.Labels == nil {
		b.Labels = make([][]int32, len(s.Keys))
	}
	for k, key := range s.Keys {
		bounds := map[label.Layout]*[]int32{label.FirstPiece: &b.WordBounds, label.Word: &b.WordBounds, label.Piece: &b.Bounds}
		if c := add(key.Name, bounds[key.Layout], &b.Labels[k]); key.Layout == label.Number {
			c.kind = &arrow.Float32Type{}
		}
	}
	// The leading underscore keeps these apart from the names of label sets.
	columns = append(columns, newColumn("_source", &arrow.Int64Type{}, nil, &b.Sources))
	add("_first_word", nil, &b.FirstWords)
	add("_own_from", nil, &b.OwnFrom)
	add("_own_to", nil, &b.OwnTo)
	if s.Pairs {
		add("_second", nil, &b.Seconds)
	}
	if s.Loose {
		add("_last", nil, &b.Lasts)
	}
	if s.Words {
		add("_word_starts", &b.WordBounds, &b.WordStarts)
	}
	if s.Offsets {
		add("_offsets", &b.Bounds, &b.Offsets).depth = 2
	}
	if s.Pack == Isolated {
		add("_positions", &b.Bounds, &b.Positions)
	}
	if s.Chars {
		add("_char_ids", &b.CharBounds, &b.CharIDs)
		add("_char_first", &b.WordBounds, &b.CharFirst)
		add("_char_last", &b.WordBounds, &b.CharLast)
	}
	return columns
}

// listBounds returns the column's bounds as Arrow's list offsets.
func (c *column) listBounds() []int32 {
	if c.depth == 1 {
		return *c.bounds
	}
	bounds := slices.Clone(*c.bounds)
	for i := range bounds {
		bounds[i] *= c.depth
	}
	return bounds
}
