package main

// #include "batchloom.h"
import "C"

import (
	"errors"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/batchloom/batchloom/core/batch"
	"github.com/batchloom/batchloom/core/dataset"
	"github.com/batchloom/batchloom/core/work"
)

func init() {
	slow("collator.new", newCollator)
	quick("collator.gather", gather)
	quick("collator.example", example)
	slow("loader.new", func(c *call, a struct {
		batch.Order
		Source ref[batch.Source]
	},
	) (any, error) {
		loader, err := batch.NewLoader(a.Source.value, a.Order)
		return c.keep(loader), err
	})
	quick("loader.size", func(_ *call, a loaderArgs) (any, error) {
		steps, rows := a.Loader.value.Size(a.Position.Epoch, a.Share.Ranks)
		return map[string]int{"steps": steps, "rows": rows}, nil
	})
	quick("loader.start", startLoader)
	quick("loader.take", take)
	quick("loader.save", func(_ *call, a loaderArgs) (any, error) { return a.Loader.value.Save(a.Position), nil })
	quick("loader.restore", func(_ *call, a struct {
		Loader ref[*batch.Loader]
		State  batch.State
	},
	) (any, error) {
		return a.Loader.value.Restore(a.State)
	})
	quick("cursor.error", func(_ *call, a struct{ Cursor ref[cursor] }) (any, error) { return nil, a.Cursor.value.Err() })
}

type loaderArgs struct {
	Loader   ref[*batch.Loader]
	Position batch.Position
	Share    batch.Share
	Skip     int // steps to leave out, for loader.start
	Rows     int // for loader.take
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
func gather(_ *call, a struct {
	Collators span[handle] // one for each row
	Index     span[int64]
},
) (_ any, err error) {
	collators := make([]*batch.Collator, len(a.Collators))
	for i, h := range a.Collators {
		if collators[i], err = lookup[*batch.Collator](h); err != nil {
			return nil, err
		}
	}
	b, err := batch.Gather(collators, a.Index)
	if err != nil {
		return nil, err
	}
	return appendRecord(nil, b), nil
}

// example returns the keys and the record of a batch of one row.
func example(_ *call, a struct {
	Dataset ref[*dataset.Dataset]
	Row     int
},
) (any, error) {
	keys, b, err := batch.Single(a.Dataset.value, a.Row)
	if err != nil {
		return nil, err
	}
	return map[string]any{"keys": keys, "record": appendRecord(nil, b)}, nil
}

func take(c *call, a loaderArgs) (any, error) {
	b, after, err := a.Loader.value.Take(c, a.Position, a.Rows)
	if b == nil {
		return nil, err
	}
	return map[string]any{"record": appendRecord(nil, b), "position": after}, nil
}

type cursor struct {
	*batch.Cursor
	recordSize int
}

// Release ends the pass.
func (c cursor) Release() {
	c.Cursor.Release()
	collectLitter()
}

func startLoader(c *call, a loaderArgs) (any, error) {
	started, err := a.Loader.value.Start(a.Position, a.Share, a.Skip)
	if err != nil {
		return nil, err
	}
	h := c.keep(cursor{started, 4 + 2*len(a.Loader.value.Keys())})
	return map[string]any{"handle": h, "position": started.Start, "end": started.End}, nil
}

//export bl_next
func bl_next(h C.bl_handle, records *C.int64_t, capacity C.int) C.int {
	var n int
	err := work.Guard(func() error {
		c, err := lookup[cursor](handle(h))
		if err != nil {
			return err
		}
		var ready [64]*batch.Batch
		room := min(len(ready), int(capacity)/c.recordSize)
		if room < 1 {
			return io.ErrShortBuffer
		}
		n, err = c.Next(ready[:room], patience)
		out := unsafe.Slice((*int64)(records), capacity)[:0]
		for _, b := range ready[:n] {
			out = appendRecord(out, b)
		}
		return err
	})
	switch {
	case errors.Is(err, io.EOF):
		return C.BL_END
	case err != nil:
		return C.BL_FAILED
	case n == 0:
		return C.BL_WAIT
	}
	return C.int(n)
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

func appendRecord(record []int64, b *batch.Batch) []int64 {
	held := heldBatches.Get().(*heldBatch)
	held.Batch = b
	held.users.Store(1)
	held.pins.Pin(&b.Memory[0])
	record = append(record, int64(newHandle(held)), int64(addressOf(b.Memory)), int64(len(b.Memory)), int64(b.Rows))
	for _, array := range b.Arrays {
		record = append(record, int64(array.Offset), int64(array.Width))
	}
	return record
}
