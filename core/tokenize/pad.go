package tokenize

import "github.com/batchloom/batchloom/core/fault"

// maxPaddedCells is the most cells that [Tokenizer.Pad] makes: 16 GiB with the mask.
const maxPaddedCells = 1 << 30

// Pad lays rows out as two matrices, one after the other: the ids, padded on the
// model's side to the longest row, and the attention mask. It calls allocate for their cells.
func (t *Tokenizer) Pad(encoded *Encoded, allocate func(cells int) []int64) ([]int64, error) {
	rows, width := len(encoded.Bounds)-1, 0
	for i := range rows {
		width = max(width, int(encoded.Bounds[i+1]-encoded.Bounds[i]))
	}
	switch {
	case t.info.Pad < 0:
		return nil, fault.Argumentf("the tokenizer has no pad token; choose one with Tokenizer.load(..., pad_token=...)")
	case rows*width > maxPaddedCells:
		return nil, fault.Argumentf("%d rows padded to %d ids are too many for one batch; use a Dataset and a Loader", rows, width)
	}
	cells := allocate(2 * rows * width)
	for i := range rows {
		row := encoded.IDs[encoded.Bounds[i]:encoded.Bounds[i+1]]
		ids, mask := cells[i*width:][:width], cells[(rows+i)*width:][:width]
		start, padStart, padEnd := 0, len(row), width
		if t.traits.PadLeft {
			start, padStart, padEnd = width-len(row), 0, width-len(row)
		}
		for k, id := range row {
			ids[start+k], mask[start+k] = int64(id), 1
		}
		clear(mask[padStart:padEnd])
		for k, pad := padStart, int64(t.info.Pad); k < padEnd; k++ {
			ids[k] = pad
		}
	}
	return cells, nil
}
