package main

import (
	"context"
	"time"

	"github.com/batchloom/batchloom/core/work"
)

// patience is how long a call may block. Python sees Ctrl-C only between calls.
const patience = 50 * time.Millisecond

// A task is an operation that runs while its caller comes and goes.
type task struct {
	call
	handle   handle
	cancel   context.CancelFunc
	progress work.Progress
	done     chan reply
}

type pending struct {
	Task  handle `json:"task"`
	Done  int64  `json:"done"`
	Total int64  `json:"total"`
}

func init() {
	type args struct{ Task ref[*task] }
	quick("task.wait", func(_ *call, a args) (any, error) { return a.Task.value.wait(), nil })
	quick("task.cancel", func(_ *call, a args) (any, error) {
		a.Task.value.cancel()
		return nil, nil
	})
}

func startTask(job func(*call) (any, error)) *task {
	t := &task{done: make(chan reply, 1)}
	t.Context, t.cancel = context.WithCancel(work.WithProgress(context.Background(), &t.progress))
	t.handle = newHandle(t)
	go func() {
		t.done <- t.run(job)
		collectLitter()
	}()
	return t
}

func (t *task) wait() reply {
	timer := time.NewTimer(patience)
	defer timer.Stop()
	select {
	case r := <-t.done:
		if err := t.Err(); err != nil {
			t.discard()
			r = failed(err)
		}
		_ = t.handle.release()
		return r
	case <-timer.C:
		return reply{Pending: &pending{t.handle, t.progress.Done.Load(), t.progress.Total.Load()}}
	}
}

// Release stops the task.
func (t *task) Release() { t.cancel() }
