package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"github.com/batchloom/batchloom/core/batch"
)

// Left alone, Go collects only once its heap has doubled. That suits a Go
// program, but here the heap is a few large arrays in somebody else's process.

var reclaiming atomic.Bool

// reclaimSoon gives dropped objects' memory back to the system.
func reclaimSoon() {
	if reclaiming.CompareAndSwap(false, true) {
		time.AfterFunc(time.Second, func() {
			reclaiming.Store(false)
			batch.Trim()
			debug.FreeOSMemory()
		})
	}
}

const litterBytes = 1 << 20

var collecting atomic.Bool

// collectLitter lets the next step reuse what a task or an epoch left behind.
func collectLitter() {
	if !collecting.CompareAndSwap(false, true) {
		return
	}
	go func() {
		defer collecting.Store(false)
		heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/live:bytes"}}
		metrics.Read(heap)
		if all, live := heap[0].Value.Uint64(), heap[1].Value.Uint64(); all > live+max(litterBytes, live/32) {
			runtime.GC()
		}
	}()
}
