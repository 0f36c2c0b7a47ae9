package batch

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/batchloom/batchloom/core/dataset"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/work"
)

// A Strided is an array laid out as NumPy describes one. Its first axis is the rows.
type Strided struct {
	Name     string `json:"name"`
	DType    string `json:"dtype"`
	ItemSize int    `json:"item_size"`
	Shape    []int  `json:"shape"`
	Strides  []int  `json:"strides"` // in bytes; may be zero or negative
	First    int    `json:"first"`   // the first item's offset in Memory
	Memory   []byte `json:"-"`
}

// Arrays is a [Source] of arrays that have the same number of rows. It does not copy them.
type Arrays struct {
	arrays   []gatherer
	rowBytes int // of all together
}

// A gatherer copies rows of one array. A row is runs of adjacent bytes.
type gatherer struct {
	Strided
	runs    []int // their offsets in a row
	runSize int
}

// NewArrays checks that the arrays can be batched together.
func NewArrays(arrays []Strided) (*Arrays, error) {
	if len(arrays) == 0 {
		return nil, fault.Argumentf("there are no arrays; give at least one")
	}
	a := new(Arrays)
	for _, array := range arrays {
		if len(array.Shape) == 0 || len(array.Strides) != len(array.Shape) || array.Shape[0] != arrays[0].Shape[0] {
			return nil, fault.Argumentf("%s needs a stride for each axis, and as many rows as the other arrays", array.Name)
		}
		g := gatherer{array, []int{0}, array.ItemSize}
		axis := len(array.Shape) - 1
		for ; axis > 0 && (array.Strides[axis] == g.runSize || array.Shape[axis] <= 1); axis-- {
			g.runSize *= array.Shape[axis]
		}
		for ; axis > 0; axis-- {
			inner := g.runs
			g.runs = make([]int, 0, len(inner)*array.Shape[axis])
			for i := range array.Shape[axis] {
				for _, offset := range inner {
					g.runs = append(g.runs, i*array.Strides[axis]+offset)
				}
			}
		}
		a.arrays, a.rowBytes = append(a.arrays, g), a.rowBytes+g.rowBytes()
	}
	return a, nil
}

func (g *gatherer) rowBytes() int { return len(g.runs) * g.runSize }

// Len returns the number of rows.
func (a *Arrays) Len() int { return a.arrays[0].Shape[0] }

// Keys describes the arrays.
func (a *Arrays) Keys() []Key {
	keys := make([]Key, len(a.arrays))
	for k, g := range a.arrays {
		keys[k] = Key{Name: g.Name, DType: g.DType, Shape: g.Shape[1:]}
	}
	return keys
}

// Widths returns nil, since all rows have one shape.
func (a *Arrays) Widths() []int32 { return nil }

// RowBytes returns the size of a row of all the arrays. It makes Arrays a [Uniform].
func (a *Arrays) RowBytes() int { return a.rowBytes }

// Fingerprint hashes the shapes and up to 16 MiB of evenly spaced rows, as the arrays may be on disk.
func (a *Arrays) Fingerprint() dataset.Fingerprint {
	hash := xxh3.New()
	var described []string
	for _, key := range a.Keys() {
		described = append(described, fmt.Sprintf("{%s %s %v}", key.Name, key.DType, key.Shape))
	}
	_, _ = fmt.Fprint(hash, described)
	row := make([]byte, a.rowBytes)
	step := 1 + a.Len()/max(1, 16<<20/max(a.rowBytes, 64))
	for i := 0; i < a.Len(); i += step {
		for _, g := range a.arrays {
			g.gather(row, []int64{int64(i)}, false)
			_, _ = hash.Write(row[:g.rowBytes()])
		}
	}
	return dataset.Fingerprint{Rows: hash.Sum64()}
}

// Collate copies the given rows. Arrays have no way to mark a row as a filler, so it is left out.
func (a *Arrays) Collate(ctx context.Context, index []int64, _ int) (*Batch, error) {
	if slices.Contains(index[:1], Filler) {
		index = nil
	}
	b := newBatch(len(index), len(a.arrays), func(k int) (width, bytes int) { return 0, len(index) * a.arrays[k].rowBytes() })
	copy(b.Index(), index)
	const jobBytes = 512 << 10
	rowsPerJob := max(1, jobBytes/max(1, a.rowBytes))
	return b, work.Each(ctx, (len(index)+rowsPerJob-1)/rowsPerJob, func(_, job int) error {
		first := job * rowsPerJob
		for k := range a.arrays {
			g := &a.arrays[k]
			g.gather(b.Memory[b.Arrays[k].Offset+first*g.rowBytes():], index[first:min(first+rowsPerJob, len(index))], b.size >= 4*jobBytes)
		}
		return nil
	})
}

func (g *gatherer) gather(out []byte, index []int64, large bool) {
	switch min(g.runSize, g.rowBytes()) {
	case 0:
	case 1:
		gatherItems[[1]byte](g, out, index)
	case 2:
		gatherItems[[2]byte](g, out, index)
	case 4:
		gatherItems[[4]byte](g, out, index)
	case 8:
		gatherItems[[8]byte](g, out, index)
	default:
		for rows := range slices.Chunk(index, 64) {
			g.touch(rows)
			for _, row := range rows {
				start := g.First + int(row)*g.Strides[0]
				for _, run := range g.runs {
					if source := g.Memory[start+run:][:g.runSize]; large {
						out = out[mem.CopyUncached(out, source):]
					} else {
						out = out[copy(out, source):]
					}
				}
			}
		}
	}
}

// touch loads both ends of each row's first run, so that their cache misses overlap.
func (g *gatherer) touch(rows []int64) {
	var sum byte
	for _, row := range rows {
		start := g.First + int(row)*g.Strides[0]
		sum += g.Memory[start] + g.Memory[start+g.runSize-1]
	}
	runtime.KeepAlive(sum)
}

// gatherItems is gather for runs so short that a call to copy would cost more than they do.
func gatherItems[T [1]byte | [2]byte | [4]byte | [8]byte](g *gatherer, out []byte, index []int64) {
	items, at := mem.Cast[T](out), 0
	for _, row := range index {
		start := g.First + int(row)*g.Strides[0]
		for _, run := range g.runs {
			items[at] = T(g.Memory[start+run:])
			at++
		}
	}
}
