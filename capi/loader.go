package main

// #include "batchloom.h"
import "C"

import (
	"errors"
	"io"
	"unsafe"

	"github.com/batchloom/batchloom/core/batch"
	"github.com/batchloom/batchloom/core/dataset"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/work"
)

func init() {
	slow("loader.new", newLoader)
	slow("loader.start", startPass)
	slow("loader.save", func(c *call, a saveArgs) (any, error) { return a.Loader.value.Save(c, a.Position) })
	slow("loader.restore", func(c *call, a struct {
		Loader ref[batch.Passes]
		State  batch.State
	},
	) (any, error) {
		return a.Loader.value.Restore(c, a.State)
	})
	slow("loader.renumber", func(c *call, a struct {
		Loader ref[*batch.StreamLoader]
		Epoch  int
		Index  span[int64] // it is changed in place
	},
	) (any, error) {
		return nil, a.Loader.value.Renumber(c, a.Epoch, a.Index)
	})
	quick("cursor.error", func(_ *call, a struct{ Cursor ref[cursor] }) (any, error) { return nil, a.Cursor.value.Err() })

	// These are not for streams.
	slow("loader.size", func(c *call, a planArgs) (any, error) {
		steps, rows, err := a.Loader.value.Size(c, a.Position, a.Ranks)
		return map[string]int{"steps": steps, "rows": rows}, err
	})
	slow("loader.take", take)
	slow("loader.count_labels", func(c *call, a countArgs) (any, error) {
		counts, err := a.Loader.value.CountLabels(c, a.Position, a.Ranks)
		arrays := map[string]array{}
		for key, count := range counts {
			arrays[key] = share(c, count)
		}
		return arrays, err
	})
}

type passArgs struct {
	Loader   ref[batch.Passes]
	Position batch.Position
	Share    batch.Share
	Skip     int
}

type planArgs struct {
	Loader      ref[*batch.Loader]
	Position    batch.Position
	Ranks, Rows int
}

// These two read all the data, however few its rows.
type (
	saveArgs  passArgs
	countArgs planArgs
)

// isQuick reports whether planning an epoch takes only a moment. A stream plans as it goes.
func isQuick(loader batch.Passes, at batch.Position) bool {
	whole, ok := loader.(*batch.Loader)
	return !at.Version1 && (!ok || whole.Len() < 1<<19)
}

func (a passArgs) small() bool { return isQuick(a.Loader.value, a.Position) }
func (a saveArgs) small() bool { return !a.Position.Version1 && a.Loader.value.IsHashed() }
func (a planArgs) small() bool { return isQuick(a.Loader.value, a.Position) && a.Rows < 1<<12 }

// newLoader batches a dataset, a stream, or arrays. These stay the caller's,
// and must outlive the loader and its cursors.
func newLoader(c *call, a struct {
	Data   optional[any]
	Arrays []struct {
		batch.Strided
		Span span[byte] `json:"memory"`
	}
	Shape batch.Shape
	Order batch.Order
},
) (_ any, err error) {
	var source batch.Source
	var loader batch.Passes
	switch data := a.Data.value.(type) {
	case *dataset.Stream:
		loader, err = batch.NewStreamLoader(c, data, a.Shape, a.Order)
	case *dataset.Dataset:
		source, err = batch.NewCollator(c, data, a.Shape)
	case nil:
		arrays := make([]batch.Strided, len(a.Arrays))
		for i, array := range a.Arrays {
			arrays[i] = array.Strided
			arrays[i].Memory = array.Span
		}
		source, err = batch.NewArrays(arrays)
	default:
		err = fault.Argumentf("the handle names neither a dataset nor a stream")
	}
	if err == nil && loader == nil {
		loader, err = batch.NewLoader(source, a.Order)
	}
	if err != nil {
		return nil, err
	}
	return map[string]any{"handle": c.keep(loader), "keys": loader.Keys()}, nil
}

func take(c *call, a planArgs) (any, error) {
	b, after, err := a.Loader.value.Take(c, a.Position, a.Rows)
	if b == nil || err != nil {
		return nil, err
	}
	return map[string]any{"record": c.record(b), "position": after}, nil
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

func startPass(c *call, a passArgs) (any, error) {
	started, err := a.Loader.value.Start(c, a.Position, a.Share, a.Skip)
	if err != nil {
		return nil, err
	}
	h := c.keep(cursor{started, recordHeader + 2*len(a.Loader.value.Keys())})
	return map[string]any{"handle": h, "position": started.Start, "end": started.End, "by_lane": started.ByLane}, nil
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
