// Package work spreads jobs over the cores, and tracks how far they have come.
package work

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/batchloom/batchloom/core/fault"
)

// Workers returns how many goroutines [Each] uses for n jobs.
func Workers(n int) int {
	return max(1, min(n, runtime.GOMAXPROCS(0)))
}

// Each runs jobs 0 to n-1 in parallel. No two jobs with the same worker number
// run at once, so worker can index scratch space of length [Workers](n).
//
// It returns the error of the lowest job that failed, which makes errors the
// same for any number of threads. It stops early when ctx is cancelled.
func Each(ctx context.Context, n int, job func(worker, i int) error) error {
	var (
		next    atomic.Int64
		mu      sync.Mutex
		failed  = n
		failure error
	)
	run := func(worker int) {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			err := ctx.Err()
			if err == nil {
				err = Guard(func() error { return job(worker, i) })
			}
			if err != nil {
				next.Store(int64(n))
				mu.Lock()
				if i < failed {
					failed, failure = i, err
				}
				mu.Unlock()
			}
		}
	}
	var others sync.WaitGroup
	for worker := range Workers(n) - 1 {
		others.Go(func() { run(worker + 1) })
	}
	run(0)
	others.Wait()
	return failure
}

// Guard calls f and turns a panic, or a fault on mapped memory, into an error.
// Every goroutine runs under it, because a panic would end the host process.
func Guard(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		cause := recover()
		if refused, ok := cause.(fault.MemoryError); ok {
			err = refused
		} else if memory, ok := cause.(interface{ Addr() uintptr }); ok && memory.Addr() != 0 {
			err = fault.Position{}.Errorf("a mapped file was cut short, or became unreadable, while in use; open it again once it is whole")
		} else if cause != nil {
			err = fmt.Errorf("internal error: %v\n%s", cause, debug.Stack())
		}
	}()
	return f()
}
