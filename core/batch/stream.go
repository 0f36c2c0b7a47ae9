package batch

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/dataset"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/work"
)

// A StreamLoader batches a stream in bounded memory. It takes ShuffleBuffer rows
// at a time, a window, and plans each as a [Loader] plans an epoch. Every rank
// and worker reads the whole stream and follows the same plan.
type StreamLoader struct {
	stream *dataset.Stream
	head   *Collator
	order  Order
	ranges []*corpus.Stream // what a shuffle reorders; the whole stream if there is none

	starts    once[[]int64]             // of the ranges, in rows
	numbering atomic.Pointer[numbering] // the latest

	encoding once[uint64]
	files    once[streamFiles]

	version1 once[*StreamLoader]
	sampled  []hash // in that one: the fingerprints that its states may have

	mu      sync.Mutex
	windows map[pass][]Window // those seen so far, in order
}

type pass struct{ epoch, ranks int }

// A Window says where a run of a stream's rows starts in an epoch.
type Window struct {
	Part places `json:"part"` // the part that has its first row
	Skip int    `json:"skip"` // the rows of that part that come before
	Row  int    `json:"row"`  // the rows of the epoch that come before
	Step int    `json:"step"` // the steps that come before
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
	l = &StreamLoader{stream: stream, order: order, ranges: []*corpus.Stream{stream.Source}}
	if order.Shuffle {
		if l.ranges, err = stream.Source.Ranges(); err != nil {
			return nil, err
		}
	}
	l.head, err = newCollator(stream.Head(), shape)
	return l, err
}

// Keys describes the arrays of a batch.
func (l *StreamLoader) Keys() []Key { return l.head.Keys() }

// Start is [Loader.Start], except that the number of ranks cannot change within an
// epoch, and that the cursor's End is unknown.
func (l *StreamLoader) Start(ctx context.Context, at Position, share Share, skip int) (*Cursor, error) {
	share, err := share.check()
	if err == nil {
		l, err = l.planner(ctx, at)
	}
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
	shown := slices.IndexFunc(l.head.columns, func(c column) bool { return c.Name == "index" })
	c := newCursor(func(ctx context.Context, deliver func(*Batch) bool) error {
		step := at.Steps
		for w, err := range l.read(ctx, at) {
			if err != nil {
				return err
			}
			rows := l.order.newEpoch(mix(uint64(at.Epoch))^uint64(w.Row), len(w.rows), w.widths)
			batches := w.order.deal(rows, 0, share.Ranks)
			for ; step < w.Step+w.steps; step += share.Stride {
				b, err := w.collate(rows.index(nil, batches[(step-w.Step)*share.Ranks+share.Rank]), at.Epoch)
				if err == nil && shown >= 0 && l.numbersByLane() {
					err = l.Renumber(ctx, at.Epoch, b.Index())
					copy(b.Int64s(shown), b.Index())
				}
				if err != nil || !deliver(b) {
					return err
				}
			}
		}
		return nil
	})
	c.Start, c.End, c.ByLane = at, -1, shown < 0 && l.numbersByLane()
	return c, nil
}

// A loadedPart is a part's rows, in the order in which windows take them.
type loadedPart struct {
	start places
	rows  []dataset.EndedRow
}

// A loadedWindow is a window with its rows.
type loadedWindow struct {
	Window
	head   *Collator
	order  Order
	rows   []dataset.EndedRow
	widths []int32
	steps  int
}

func (w *loadedWindow) collate(index []int64, epoch int) (*Batch, error) {
	return w.head.collateRows(index, epoch, func(i int) dataset.EndedRow { return w.rows[i] })
}

// read yields the windows of an epoch from a position's on.
func (l *StreamLoader) read(ctx context.Context, from Position) iter.Seq2[*loadedWindow, error] {
	// With whole steps in a window, only the stream's last batch is short.
	at, ranks := *from.Window, from.Ranks
	unit := min(max(1, l.order.BatchSize), 1<<40) * ranks
	size := (l.order.ShuffleBuffer + unit - 1) / unit * unit
	// A remainder joins the window before it if it cannot give each rank a row, or
	// is so small that drop_last would lose much the same rows in every epoch.
	least := ranks
	if l.order.Shuffle && l.order.DropLast && !from.Version1 {
		least = max(ranks, size/2)
	}
	return func(yield func(*loadedWindow, error) bool) {
		var parts []loadedPart
		held := -at.Skip
		emit := func(rows int, last bool) bool {
			w := l.load(at, parts, rows, ranks, last)
			l.remember(at, pass{from.Epoch, ranks})
			at.Skip, at.Row, at.Step, held = at.Skip+rows, at.Row+rows, at.Step+w.steps, held-rows
			for len(parts) > 1 && at.Skip >= len(parts[0].rows) {
				at.Skip -= len(parts[0].rows)
				parts = slices.Delete(parts, 0, 1)
			}
			at.Part = parts[0].start
			return yield(w, nil)
		}
		reading := func(ctx context.Context) iter.Seq2[loadedPart, error] {
			return l.parts(ctx, from.Epoch, from.Window.Part)
		}
		for part, err := range work.Ahead(ctx, 1+size/dataset.PartExamples, reading) {
			if err != nil {
				yield(nil, err)
				return
			}
			parts, held = append(parts, part), held+len(part.rows)
			for held >= size+least {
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

// parts yields an epoch's parts from one on, checked and without their text.
func (l *StreamLoader) parts(ctx context.Context, epoch int, at places) iter.Seq2[loadedPart, error] {
	return func(yield func(loadedPart, error) bool) {
		lanes := l.lanes(epoch)
		for part, err := range l.stream.From(ctx, lanes, at) {
			var loaded loadedPart
			if err == nil {
				loaded, err = l.loadPart(part, epoch)
			}
			if !yield(loaded, l.located(ctx, err, lanes, at)) || err != nil {
				return
			}
			at = part.Start
		}
	}
}

// located returns a fault with the file's own line numbers, which a range does not know.
// It reads again from the part before the fault on.
func (l *StreamLoader) located(ctx context.Context, found error, lanes corpus.Lanes, at places) error {
	if _, bad := errors.AsType[*fault.DataError](found); !bad || len(l.ranges) == 1 {
		return found
	}
	parts := 0
	for part, err := range l.stream.From(ctx, lanes.Located(), at) {
		if err == nil {
			_, err = l.loadPart(part, 0)
		}
		if err != nil {
			return err
		}
		if parts++; parts == 2 {
			break
		}
	}
	return found
}

func (l *StreamLoader) loadPart(part dataset.Part, epoch int) (loadedPart, error) {
	c, err := l.head.over(part.Dataset)
	if err == nil {
		err = c.checkWidths(l.order.MaxTokens)
	}
	if err != nil {
		return loadedPart{}, err
	}
	rows := make([]dataset.EndedRow, c.Len())
	lane, first := 0, 0 // the lane's first row in the part
	for i := range rows {
		rows[i] = c.rows.Row(i)
		for rows[i].Number >= first+part.Rows[lane] {
			lane, first = lane+1, first+part.Rows[lane]
		}
		rows[i].Number += lane<<laneShift + part.Start[lane].Row - first
	}
	if len(part.Start) > 1 { // so that even a small window has rows of every lane
		before := 0
		for _, place := range part.Start {
			before += place.Row
		}
		random := newRandom(mix(l.order.Seed)+uint64(epoch), uint64(before))
		shuffle(&random, rows)
	}
	return loadedPart{part.Start, rows}, nil
}

func (l *StreamLoader) load(at Window, parts []loadedPart, rows, ranks int, last bool) *loadedWindow {
	w := &loadedWindow{Window: at, head: l.head, order: l.order, rows: make([]dataset.EndedRow, 0, rows)}
	skip := at.Skip
	for _, part := range parts {
		rest := part.rows[min(skip, len(part.rows)):]
		w.rows, skip = append(w.rows, rest[:min(len(rest), rows-len(w.rows))]...), max(0, skip-len(part.rows))
	}
	w.order.DropLast = w.order.DropLast && last
	for i := 0; l.order.grouped() && i < rows; i++ {
		w.widths = append(w.widths, int32(l.head.shape.width(w.rows[i].Size())))
	}
	unshuffled := w.order
	unshuffled.Shuffle = false
	w.steps = len(unshuffled.deal(unshuffled.newEpoch(0, rows, w.widths), 0, ranks)) / ranks
	return w
}
