package batch

import (
	"math/bits"
	"sync"

	"github.com/batchloom/batchloom/core/internal/mem"
)

// Filler is the row number of a row that only keeps a rank in step. It has no labels.
const Filler = -1

// Arrow asks for buffers at multiples of 64 bytes.
const alignment = 64

// A Key describes one of the arrays that every batch of a loader has.
type Key struct {
	Name  string `json:"name"`
	DType string `json:"dtype"` // as NumPy spells it
	Shape []int  `json:"shape"` // after the rows; a first -1 is the width, which varies by batch

	// PerBatch marks an array that describes the whole batch, and has no axis of rows.
	PerBatch bool `json:"per_batch,omitzero"`
}

// An Array is where one key's values are in a batch's memory, row after row.
type Array struct {
	Offset int
	Width  int // 0 for a key that has none
}

// A Batch is a set of arrays in one block of memory.
type Batch struct {
	Memory []byte
	Rows   int
	Arrays []Array // by key

	// Steps is 1, or more for a bundle: batches of equal size, one after another in each array.
	Steps int

	// Unlabelled says that the batch has arrays of labels, but no label in them.
	Unlabelled bool

	size int // the bytes in use
}

// Index returns the row numbers, which come first in the memory.
func (b *Batch) Index() []int64 { return mem.Cast[int64](b.Memory)[:b.Rows] }

// Int64s returns the memory from the start of array k.
func (b *Batch) Int64s(k int) []int64 { return mem.Cast[int64](b.Memory[b.Arrays[k].Offset:]) }

// newBatch lays out the row numbers and the arrays. shape gives key k's width, and its size in bytes.
func newBatch(rows, keys int, shape func(k int) (width, bytes int)) *Batch {
	var few [16]Array
	arrays, size := few[:0], aligned(8*rows)
	for k := range keys {
		width, bytes := shape(k)
		arrays = append(arrays, Array{size, width})
		size += aligned(bytes)
	}
	b := pool.get(size + alignment) // the spare keeps an empty last array inside the block
	b.Rows, b.size, b.Arrays = rows, size, append(b.Arrays[:0], arrays...)
	b.Steps, b.Unlabelled = 1, false
	return b
}

func aligned(size int) int { return (size + alignment - 1) &^ (alignment - 1) }

// Release lets a later batch use the memory. It is optional, and nothing may
// view the batch afterwards.
func (b *Batch) Release() { pool.put(b) }

// The pool keeps released batches, whose memory is mapped and likely in cache.
var pool batchPool

const (
	poolBytes   = 32 << 20
	poolBatches = 4 // of any size
)

type batchPool struct {
	sync.Mutex
	free         [64][]*Batch // by the log of their size
	bytes, count int
}

func (p *batchPool) get(size int) *Batch {
	class := bits.Len(uint(size - 1))
	p.Lock()
	// A larger block will do, and keeps the pool from filling with each size.
	for c := class; c <= class+1; c++ {
		if free := p.free[c]; len(free) > 0 {
			b := free[len(free)-1]
			free[len(free)-1], p.free[c] = nil, free[:len(free)-1]
			p.bytes, p.count = p.bytes-len(b.Memory), p.count-1
			p.Unlock()
			return b
		}
	}
	p.Unlock()
	return &Batch{Memory: mem.Aligned(1<<class, alignment)}
}

func (p *batchPool) put(b *Batch) {
	p.Lock()
	defer p.Unlock()
	if p.bytes+len(b.Memory) <= poolBytes || p.count < poolBatches {
		class := bits.Len(uint(len(b.Memory) - 1))
		p.free[class] = append(p.free[class], b)
		p.bytes, p.count = p.bytes+len(b.Memory), p.count+1
	}
}

// Trim empties the pool of released batches, so that their memory can be collected.
func Trim() {
	pool.Lock()
	defer pool.Unlock()
	pool.free, pool.bytes, pool.count = [64][]*Batch{}, 0, 0
}
