package batch

// This file tells a model where the examples of isolated rows begin. Each is a sequence, and so is a row's padding.

// appendSequences appends where each sequence of a padded row ends, counting from first.
func appendSequences(ends []int64, r *row, first, width int) []int64 {
	add := func(end int) {
		if int64(first+end) > ends[len(ends)-1] {
			ends = append(ends, int64(first+end))
		}
	}
	positions := r.Pieces(r.Positions)
	for piece, position := range positions {
		if position == 0 {
			add(r.shift + piece)
		}
	}
	add(r.shift + len(positions))
	add(width)
	return ends
}

// sequenceBounds returns where the sequences of a batch begin if its rows are laid end to end, and then its size.
func sequenceBounds(rows []row, width int) []int64 {
	bounds := make([]int64, 1, 8*len(rows))
	for i := range rows {
		bounds = appendSequences(bounds, &rows[i], i*width, width)
	}
	return bounds
}

// sequenceColumns lists what transformers needs beside restarting positions. FlashAttention reads
// those only in a batch of one row, and the other kinds of attention only if no cache is kept.
func sequenceColumns() []column {
	bounds := func(cells, bounds []int64) { copy(cells, bounds) }
	longest := func(cells, bounds []int64) {
		for i, end := range bounds[1:] {
			cells[0] = max(cells[0], end-bounds[i])
		}
	}
	whole := func(name, dtype string, axis axis, fill func(cells, bounds []int64)) column {
		c := newColumn(name, axis, nil, nil)
		c.DType, c.PerBatch, c.fillWhole = dtype, true, fill
		return c
	}
	return []column{
		whole("use_cache", "bool", perRow, func(_, _ []int64) {}),
		whole("cu_seq_lens_q", "int32", perBound, bounds),
		whole("cu_seq_lens_k", "int32", perBound, bounds),
		whole("max_length_q", "int64", perRow, longest),
		whole("max_length_k", "int64", perRow, longest),
	}
}

// sequenceNumbers is the extra that state-space layers take: the number of each piece's sequence in its row.
func sequenceNumbers(name string) column {
	c := newColumn(name, perPiece, nil, func(cells []int64, r *row) {
		number := int64(min(r.shift, 1)) - 1
		for piece, position := range r.Pieces(r.Positions) {
			if position == 0 {
				number++
			}
			cells[piece] = number
		}
		for piece := r.Len(); piece < len(cells); piece++ {
			cells[piece] = number + 1
		}
	})
	c.DType = "int32"
	return c
}
