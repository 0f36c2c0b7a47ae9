package intern

import "github.com/batchloom/batchloom/core/internal/scan"

const (
	memoSlots = 1024
	memoWidth = 64 // more than any value in the memo
	// A table with more values would push them out of the memo too often.
	memoValues = 8 * memoSlots
)

// A memo has one place for each value, which the latest takes. That and the fixed
// width let a vector kernel recall labels, long or short, without an unpredictable branch.
//
//nolint:unused // The kernel uses the fields.
type memo struct {
	values [memoSlots][memoWidth]byte // padded with 0xFF, which is not in UTF-8
	codes  [memoSlots]uint32
}

// AddCells sets codes[i] to the code of cell k of rows[i]. The text is valid UTF-8, and
// cell returns what a row does not know. With labels set, it expects few distinct values.
func (t *Table) AddCells(text []byte, rows []scan.Row, k int, labels bool, codes []uint32, cell func(*scan.Row) []byte) {
	codes = codes[:len(rows)]
	if uint(k) >= scan.Cells {
		for i := range rows {
			codes[i] = t.Add(cell(&rows[i]))
		}
		return
	}
	i := 0
	if labels && k > 0 && t.Len() < memoValues {
		i = t.recallCells(text, rows, k, codes, cell)
	}
	for ; i < len(rows); i++ {
		r := &rows[i]
		start, end := r.Start, r.Start+uint32(r.Ends[k])
		if k > 0 {
			start += uint32(r.Ends[k-1]) + 1
		}
		if r.Ends[k] == scan.Far {
			codes[i] = t.Add(cell(r))
		} else {
			codes[i] = t.Add(text[start:end])
		}
	}
}
