//go:build !purego

package intern

import (
	"golang.org/x/sys/cpu"

	"github.com/batchloom/batchloom/core/internal/scan"
)

// recallCells does the work of [Table.AddCells] for some of the first rows, and returns how many.
func (t *Table) recallCells(text []byte, rows []scan.Row, k int, codes []uint32, cell func(*scan.Row) []byte) int {
	n := len(rows)
	for n > 0 && int(rows[n-1].Start)+scan.Far+memoWidth > len(text) {
		n--
	}
	if !cpu.X86.HasAVX2 || !cpu.X86.HasAES || n < 128 { // fewer would not pay for a memo
		return 0
	}
	if t.memo == nil {
		t.memo = new(memo)
	}
	for i := 0; i < n; i++ {
		known, code := recallAVX2(t.memo, &text[0], rows[i:n], k, &codes[i])
		if i += known; i < n {
			if codes[i] = t.Add(cell(&rows[i])); code != nil {
				*code = codes[i]
			}
		}
	}
	return n
}

// recallAVX2 stores the codes of cells up to the first that the memo lacks. If
// that one fits, it goes into the memo, and the caller must set its code.
//
//go:noescape
func recallAVX2(m *memo, text *byte, rows []scan.Row, k int, codes *uint32) (known int, code *uint32)
