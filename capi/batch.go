package main

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/batchloom/batchloom/core/batch"
	"github.com/batchloom/batchloom/core/dataset"
)

func init() {
	slow("collator.new", newCollator)
	quick("collator.gather", gather)
	quick("collator.example", example)
}

func newCollator(c *call, a struct {
	batch.Shape
	Dataset ref[*dataset.Dataset]
},
) (any, error) {
	collator, err := batch.NewCollator(c, a.Dataset.value, a.Shape)
	if err != nil {
		return nil, err
	}
	return map[string]any{"handle": c.keep(collator), "keys": collator.Keys()}, nil
}

// gather returns the record of a batch, as bl_next writes it.
func gather(c *call, a struct {
	Collators span[handle] // one for each row
	Index     span[int64]
	Epoch     int
},
) (_ any, err error) {
	collators := make([]*batch.Collator, len(a.Collators))
	for i, h := range a.Collators {
		if collators[i], err = lookup[*batch.Collator](h); err != nil {
			return nil, err
		}
	}
	b, err := batch.Gather(collators, a.Index, a.Epoch)
	if err != nil {
		return nil, err
	}
	return c.record(b), nil
}

// example returns the keys and the record of a batch of one row.
func example(c *call, a struct {
	Dataset ref[*dataset.Dataset]
	Row     int
},
) (any, error) {
	keys, b, err := batch.Single(a.Dataset.value, a.Row)
	if err != nil {
		return nil, err
	}
	return map[string]any{"keys": keys, "record": c.record(b)}, nil
}

// A heldBatch is a batch that the caller, or Arrow arrays, can see.
type heldBatch struct {
	*batch.Batch
	pins  runtime.Pinner
	users atomic.Int32
}

var heldBatches = sync.Pool{New: func() any { return new(heldBatch) }}

// Release recycles the memory once its last user is done.
func (h *heldBatch) Release() {
	if h.users.Add(-1) == 0 {
		h.pins.Unpin()
		h.Batch.Release()
		h.Batch = nil
		heldBatches.Put(h)
	}
}

const recordHeader = 6

// record hands a batch to the caller as a part of the result.
func (c *call) record(b *batch.Batch) []int64 {
	record := appendRecord(nil, b)
	c.kept = append(c.kept, handle(record[0]))
	return record
}

// appendRecord hands a batch to the caller. batchloom.h gives the layout.
func appendRecord(record []int64, b *batch.Batch) []int64 {
	held := heldBatches.Get().(*heldBatch)
	held.Batch = b
	held.users.Store(1)
	held.pins.Pin(&b.Memory[0])
	record = append(record, int64(newHandle(held)), int64(addressOf(b.Memory)), int64(len(b.Memory)), int64(b.Rows), int64(b.Steps), 0)
	if b.Unlabelled {
		record[len(record)-1] = 1
	}
	for _, array := range b.Arrays {
		record = append(record, int64(array.Offset), int64(array.Width))
	}
	return record
}
