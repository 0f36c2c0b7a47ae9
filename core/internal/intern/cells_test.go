package intern

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/batchloom/batchloom/core/internal/scan"
)

func TestCellsAgreeWithAdd(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	// More values than the memo holds, of every size, that differ in one byte at any place.
	values := make([]string, 3000)
	for i := range values {
		value := []byte(strings.Repeat("\x00", random.IntN(100)))
		if len(value) > 0 {
			value[random.IntN(len(value))] = byte(random.IntN(3))
		}
		values[i] = string(value)
	}
	var text []byte
	rows, cells := make([]scan.Row, 5000), map[uint32][]string{}
	for i := range rows {
		rows[i].Start = uint32(len(text))
		for k := range scan.Cells + 1 {
			value := values[random.IntN(1+random.IntN(len(values)))]
			text, cells[rows[i].Start] = append(text, value...), append(cells[rows[i].Start], value)
			if k < scan.Cells {
				rows[i].Ends[k] = uint8(min(len(text)-int(rows[i].Start), scan.Far))
			}
			text = append(text, '\t')
		}
	}
	for k := range scan.Cells + 1 {
		for _, labels := range []bool{false, true} {
			var table, plain Table
			codes := make([]uint32, len(rows))
			table.AddCells(text, rows, k, labels, codes, func(r *scan.Row) []byte { return []byte(cells[r.Start][k]) })
			for i, r := range rows {
				if want := plain.AddString(cells[r.Start][k]); codes[i] != want {
					t.Fatalf("cell %d of row %d has code %d, want %d", k, i, codes[i], want)
				}
			}
		}
	}
}
