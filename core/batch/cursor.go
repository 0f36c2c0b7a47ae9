package batch

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"sync"
	"time"

	"github.com/batchloom/batchloom/core/work"
)

// A cursor works this far ahead: enough to hide a slow batch, and little enough to stay in cache.
const (
	aheadBytes   = 384 << 10
	aheadBatches = 256
)

// A Cursor delivers the batches of one pass, which a goroutine makes ahead of time.
type Cursor struct {
	Start Position // that of its first batch
	End   int      // the value of Steps at which the epoch is over, or -1 if that is unknown

	begin   func()
	running sync.WaitGroup
	borrows bool // whether it reads memory that its caller may free after Release
	cancel  context.CancelFunc
	ready   chan struct{} // signals that there is something to take
	room    chan struct{} // signals that something was taken

	mu    sync.Mutex
	queue []*Batch
	bytes int
	err   error // io.EOF after the last batch
}

// newCursor runs produce from the first call to Next on. Its deliver waits for
// room, and reports whether more is wanted.
func newCursor(produce func(ctx context.Context, deliver func(*Batch) bool) error) *Cursor {
	ctx, cancel := context.WithCancel(context.Background())
	c := &Cursor{cancel: cancel, ready: make(chan struct{}, 1), room: make(chan struct{}, 1)}
	c.begin = sync.OnceFunc(func() {
		c.running.Go(func() {
			err := work.Guard(func() error {
				return produce(ctx, func(b *Batch) bool { return c.deliver(ctx, b) })
			})
			c.mu.Lock()
			c.err = cmp.Or(err, ctx.Err(), io.EOF)
			c.mu.Unlock()
			signal(c.ready)
		})
	})
	return c
}

func (c *Cursor) deliver(ctx context.Context, b *Batch) bool {
	c.mu.Lock()
	c.queue, c.bytes = append(c.queue, b), c.bytes+b.size
	c.mu.Unlock()
	signal(c.ready)
	for c.isFull() && ctx.Err() == nil {
		select {
		case <-c.room:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

func (c *Cursor) isFull() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.bytes >= aheadBytes || len(c.queue) >= aheadBatches
}

func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

// Next moves the batches that are ready into out, waiting up to patience for the
// first. It returns how many, and io.EOF once there are no more.
func (c *Cursor) Next(out []*Batch, patience time.Duration) (int, error) {
	c.begin()
	var timeout <-chan time.Time
	for {
		if n, err := c.take(out); n > 0 || err != nil {
			return n, err
		}
		if timeout == nil {
			timeout = time.After(patience)
		}
		select {
		case <-c.ready:
		case <-timeout:
			return 0, nil
		}
	}
}

func (c *Cursor) take(out []*Batch) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.queue) == 0 {
		return 0, c.err
	}
	n := copy(out, c.queue)
	for _, b := range out[:n] {
		c.bytes -= b.size
	}
	c.queue = c.queue[:copy(c.queue, c.queue[n:])]
	signal(c.room)
	return n, nil
}

// All yields the batches in order, and then releases the cursor.
func (c *Cursor) All() iter.Seq2[*Batch, error] {
	return func(yield func(*Batch, error) bool) {
		defer c.Release()
		for {
			var out [1]*Batch
			switch n, err := c.Next(out[:], time.Hour); {
			case errors.Is(err, io.EOF):
				return
			case err != nil:
				yield(nil, err)
				return
			case n > 0 && !yield(out[0], nil):
				return
			}
		}
	}
}

// Err returns what stopped the cursor before its end, if anything has.
func (c *Cursor) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if errors.Is(c.err, io.EOF) {
		return nil
	}
	return c.err
}

// Release stops the work ahead. Batches that were delivered stay valid.
func (c *Cursor) Release() {
	if c.cancel(); c.borrows {
		c.running.Wait()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, b := range c.queue {
		b.Release()
	}
	c.queue, c.bytes = nil, 0
}
