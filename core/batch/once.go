package batch

import (
	"sync"
	"sync/atomic"
)

// A once keeps a value that is costly to make. Unlike [sync.OnceValues], it tries again after a failure such as being cancelled.
type once[T any] struct {
	mu    sync.Mutex
	value T
	made  atomic.Bool
}

func (o *once[T]) get(build func() (T, error)) (value T, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.made.Load() {
		o.value, err = build()
		o.made.Store(err == nil)
	}
	return o.value, err
}
