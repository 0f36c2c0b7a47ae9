package batch

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/dataset"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/work"
)

// A StreamLoader batches a stream in bounded memory. It takes ShuffleBuffer rows
// at a time, a window, and plans each as a [Loader] plans an epoch. Every rank
// and worker reads the whole stream and follows the same plan.
type StreamLoader struct {
	stream      *dataset.Stream
	head        *Collator
	order       Order
	fingerprint func() (uint64, error)

	mu      sync.Mutex
	windows map[int][]Window // those seen so far, in order, by the number of ranks
}

// A Window says where a run of a stream's rows starts. It is the same in every epoch.
type Window struct {
	Part corpus.Offset `json:"part"` // the part that has its first row
	Skip int           `json:"skip"` // the rows of that part that come before
	Row  int           `json:"row"`  // the rows of the stream that come before
	Step int           `json:"step"` // the steps that come before
}

// NewStreamLoader checks that a shape and an order suit a stream.
func NewStreamLoader(ctx context.Context, stream *dataset.Stream, shape Shape, order Order) (l *StreamLoader, err error) {
	if err := order.check(); err != nil {
		return nil, err
	}
	if order.ShuffleBuffer < 1 {
		return nil, fault.Argumentf("shuffle_buffer must be at least 1")
	}
	if shape.needsAlignment(&stream.Head().Schema) {
		if stream, err = stream.Aligned(ctx); err != nil {
			return nil, err
		}
	}
	l = &StreamLoader{stream: stream, order: order, fingerprint: sync.OnceValues(stream.Fingerprint), windows: map[int][]Window{}}
	l.head, err = newCollator(stream.Head(), shape)
	return l, err
}

// Keys describes the arrays of a batch.
func (l *StreamLoader) Keys() []Key { return l.head.Keys() }

// Start is [Loader.Start], except that the number of ranks cannot change within an
// epoch, and that the cursor's End is unknown.
func (l *StreamLoader) Start(at Position, share Share, skip int) (*Cursor, error) {
	share, err := share.check()
	if err == nil {
		at = l.withWindow(at)
		err = checkStreamPosition(at)
	}
	if err != nil {
		return nil, err
	}
	if at.Steps > 0 && max(1, at.Ranks) != share.Ranks {
		return nil, fault.Argumentf("the stream stopped on %d ranks and cannot go on with %d; "+
			"start an epoch with set_epoch, or use a saved dataset, which can", max(1, at.Ranks), share.Ranks)
	}
	at.Ranks, at.Steps = share.Ranks, at.Steps+max(0, skip)
	c := newCursor(func(ctx context.Context, deliver func(*Batch) bool) error {
		step := at.Steps
		for w, err := range l.read(ctx, *at.Window, share.Ranks) {
			if err != nil {
				return err
			}
			rows := l.order.newEpoch(mix(uint64(at.Epoch))^uint64(w.Row), w.rows, w.widths)
			batches := w.order.deal(rows, 0, share.Ranks)
			for ; step < w.Step+w.steps; step += share.Stride {
				index := rows.index(nil, batches[(step-w.Step)*share.Ranks+share.Rank], w.Row)
				b, err := w.Collate(ctx, index, at.Epoch)
				if err != nil || !deliver(b) {
					return err
				}
			}
		}
		return nil
	})
	c.Start, c.End = at, -1
	return c, nil
}

// A loadedWindow is a window with its rows.
type loadedWindow struct {
	Window
	*Collator
	order       Order
	rows, steps int
	widths      []int32
}

// read yields the windows from one on.
func (l *StreamLoader) read(ctx context.Context, at Window, ranks int) iter.Seq2[*loadedWindow, error] {
	// With whole steps in a window, only the stream's last batch is short.
	unit := min(max(1, l.order.BatchSize), 1<<40) * ranks
	size := (l.order.ShuffleBuffer + unit - 1) / unit * unit
	return func(yield func(*loadedWindow, error) bool) {
		var parts []dataset.Part
		held := -at.Skip
		emit := func(rows int, last bool) bool {
			w := l.load(at, parts, rows, ranks, last)
			l.remember(at, ranks)
			at.Skip, at.Row, at.Step, held = at.Skip+rows, at.Row+rows, at.Step+w.steps, held-rows
			for len(parts) > 1 && at.Skip >= parts[0].Len() {
				at.Skip -= parts[0].Len()
				parts = slices.Delete(parts, 0, 1)
			}
			at.Part = parts[0].Start
			return yield(w, nil)
		}
		for part, err := range work.Ahead(ctx, 1+size/dataset.PartExamples, l.parts(at.Part)) {
			if err != nil {
				yield(nil, err)
				return
			}
			parts, held = append(parts, part), held+part.Len()
			// A remainder too small to give each rank a row joins the window before it.
			for held >= size+ranks {
				if !emit(size, false) {
					return
				}
			}
		}
		if held > 0 {
			emit(held, true)
		}
	}
}

// parts yields the stream's parts, checked and without their text.
func (l *StreamLoader) parts(at corpus.Offset) func(context.Context) iter.Seq2[dataset.Part, error] {
	return func(ctx context.Context) iter.Seq2[dataset.Part, error] {
		return func(yield func(dataset.Part, error) bool) {
			for part, err := range l.stream.From(ctx, at) {
				if err == nil {
					err = l.head.over(part.Dataset, 0).checkWidths(l.order.MaxTokens)
					part.Dataset = dataset.Join(l.stream.Head(), part.Dataset)
				}
				if !yield(part, err) {
					return
				}
			}
		}
	}
}

func (l *StreamLoader) load(at Window, parts []dataset.Part, rows, ranks int, last bool) *loadedWindow {
	var held []*dataset.Dataset
	for _, part := range parts {
		held = append(held, part.Dataset)
	}
	w := &loadedWindow{Window: at, order: l.order, rows: rows}
	w.Collator = l.head.over(dataset.Join(l.stream.Head(), held...), at.Row-at.Skip)
	w.order.DropLast = w.order.DropLast && last
	if l.order.grouped() {
		w.widths = w.Widths()[at.Skip:][:rows]
	}
	unshuffled := w.order
	unshuffled.Shuffle = false
	w.steps = len(unshuffled.deal(unshuffled.newEpoch(0, rows, w.widths), 0, ranks)) / ranks
	return w
}

func (l *StreamLoader) remember(w Window, ranks int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if at, found := slices.BinarySearchFunc(l.windows[ranks], w.Row, func(w Window, row int) int { return w.Row - row }); !found {
		l.windows[ranks] = slices.Insert(l.windows[ranks], at, w)
	}
}

// withWindow gives a position the window of the last batch before it. A later
// window would save some reading, but not every rank need have come to it yet.
func (l *StreamLoader) withWindow(at Position) Position {
	l.mu.Lock()
	defer l.mu.Unlock()
	seen := l.windows[max(1, at.Ranks)]
	if at.Window == nil {
		at.Window = new(Window)
	}
	after, _ := slices.BinarySearchFunc(seen, at.Steps, func(w Window, step int) int { return w.Step - step })
	if after > 0 && seen[after-1].Step > at.Window.Step {
		at.Window = new(seen[after-1])
	}
	return at
}

// Save describes a position for Restore.
func (l *StreamLoader) Save(at Position) (State, error) {
	data, err := l.fingerprint()
	if l.order.grouped() {
		data ^= hashWidths([]int32{int32(l.head.shape.PadTo), int32(l.head.shape.PadToMultiple)})
	}
	return State{stateVersion, l.withWindow(at), 0, fmt.Sprintf("%016x", data), l.order}, err
}

// Restore returns a saved position, if it means here what it meant there.
func (l *StreamLoader) Restore(saved State) (Position, error) {
	here, err := l.Save(Position{})
	if err == nil {
		err = saved.matches(here)
	}
	if err == nil {
		err = checkStreamPosition(saved.Position)
	}
	return saved.Position, err
}

func checkStreamPosition(at Position) error {
	const most = 1 << 48 // beyond any stream, and far from overflow
	if w := at.Window; w == nil || min(w.Skip, w.Row, w.Step, at.Epoch) < 0 || at.Steps < w.Step ||
		max(w.Skip, w.Row, at.Steps) > most {
		return fault.Argumentf("the state has no valid position in a stream")
	}
	return nil
}
