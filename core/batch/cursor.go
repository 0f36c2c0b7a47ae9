package batch

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"slices"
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

	ByLane bool // its batches' row numbers need [StreamLoader.Renumber]

	begin   func()
	running sync.WaitGroup
	borrows bool // whether it reads memory that its caller may free after Release
	cancel  context.CancelFunc
	ready   chan struct{} // signals that there is something to take
	room    chan struct{} // signals that something was taken

	// help, if it is set, lets the consumer make a batch instead of waiting. It reports whether one remained.
	help func() bool

	mu    sync.Mutex
	queue []*Batch // nil where one is being made
	taken int      // how many came before those
	bytes int
	small bool  // the latest batch was, so helping will not hold the consumer up
	err   error // io.EOF after the last batch
}

// newCursor runs produce from the first call to Next on. Its deliver waits for
// room, and reports whether more is wanted.
func newCursor(produce func(ctx context.Context, deliver func(*Batch) bool) error) *Cursor {
	c := new(Cursor)
	c.prepare(func(ctx context.Context) error {
		return produce(ctx, func(b *Batch) bool {
			c.fill(c.reserve(), b)
			return c.awaitRoom(ctx)
		})
	})
	return c
}

// A job makes one batch.
type job func(context.Context) (*Batch, error)

// newSharedCursor runs the jobs that plan returns, until it returns nil. Unlike
// the jobs, calls to plan come one at a time, and they must be quick.
func newSharedCursor(plan func() job) *Cursor {
	c := new(Cursor)
	var planning sync.Mutex
	claim := func() (next job, place int) {
		planning.Lock()
		defer planning.Unlock()
		if next = plan(); next != nil {
			place = c.reserve()
		}
		return next, place
	}
	run := func(ctx context.Context) (more bool, err error) {
		next, place := claim()
		if next == nil {
			return false, nil
		}
		b, err := next(ctx)
		if err == nil {
			c.fill(place, b)
		}
		return err == nil, err
	}
	ctx := c.prepare(func(ctx context.Context) (err error) {
		for more := true; more && c.awaitRoom(ctx); {
			more, err = run(ctx)
		}
		return err
	})
	c.help = func() (more bool) {
		err := ctx.Err()
		if err == nil {
			err = work.Guard(func() (err error) { more, err = run(ctx); return err })
		}
		if err != nil {
			c.stop(err)
		}
		return more
	}
	return c
}

func (c *Cursor) prepare(produce func(context.Context) error) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	c.cancel, c.ready, c.room = cancel, make(chan struct{}, 1), make(chan struct{}, 1)
	c.begin = sync.OnceFunc(func() {
		c.running.Go(func() {
			err := work.Guard(func() error { return produce(ctx) })
			c.stop(cmp.Or(err, ctx.Err(), io.EOF))
		})
	})
	return ctx
}

// stop keeps the first failure.
func (c *Cursor) stop(err error) {
	c.mu.Lock()
	if c.err == nil || errors.Is(c.err, io.EOF) {
		c.err = err
	}
	c.mu.Unlock()
	signal(c.ready)
}

// reserve returns the place of the next batch in the order of delivery.
func (c *Cursor) reserve() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue = append(c.queue, nil)
	return c.taken + len(c.queue) - 1
}

func (c *Cursor) fill(place int, b *Batch) {
	c.mu.Lock()
	if place >= c.taken { // or else the cursor was released
		c.queue[place-c.taken], c.bytes, c.small = b, c.bytes+b.size, b.size < aheadBytes/2
	}
	c.mu.Unlock()
	signal(c.ready)
}

// awaitRoom reports whether more is wanted.
func (c *Cursor) awaitRoom(ctx context.Context) bool {
	for full, _ := c.load(); full && ctx.Err() == nil; full, _ = c.load() {
		select {
		case <-c.room:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

func (c *Cursor) load() (full, small bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.bytes >= aheadBytes || len(c.queue) >= aheadBatches, c.small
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
		// Waking a thread costs about as much as making a small batch.
		if full, small := c.load(); c.help != nil && small && !full && c.help() {
			continue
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
	n := 0
	for ; n < min(len(out), len(c.queue)) && c.queue[n] != nil; n++ {
		out[n], c.bytes = c.queue[n], c.bytes-c.queue[n].size
	}
	if n == 0 {
		if len(c.queue) > 0 && errors.Is(c.err, io.EOF) {
			return 0, nil
		}
		return 0, c.err
	}
	c.queue, c.taken = slices.Delete(c.queue, 0, n), c.taken+n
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
		if b != nil {
			b.Release()
		}
	}
	c.queue, c.taken, c.bytes = nil, c.taken+len(c.queue), 0
}
