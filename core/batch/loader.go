package batch

import (
	"context"
	"math"
	"sync"

	"github.com/batchloom/batchloom/core/dataset"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/work"
)

// A Source is numbered rows that can be batched in any order, from any goroutine.
type Source interface {
	Len() int
	Keys() []Key

	// Widths returns each row's padded width, or nil if rows have none.
	Widths() []int32

	// Fingerprint tells this data from other data, for refusing a saved position.
	Fingerprint() dataset.Fingerprint

	// Collate makes a batch of rows; one may be a [Filler]. Whatever is random
	// in it may depend only on the rows and the epoch.
	Collate(ctx context.Context, index []int64, epoch int) (*Batch, error)
}

// A Uniform is a [Source] whose rows all have one size. A cursor bundles its small
// batches, since handing each over would cost more than making it.
type Uniform interface {
	Source
	RowBytes() int
}

const bundleBytes = 128 << 10

// Passes is what a [Loader] and a [StreamLoader] have in common.
type Passes interface {
	Keys() []Key
	Start(ctx context.Context, at Position, share Share, skip int) (*Cursor, error)
	Save(ctx context.Context, at Position) (State, error)
	Restore(ctx context.Context, saved State) (Position, error)

	// IsHashed reports whether Save has read the data already, and so takes only a moment.
	IsHashed() bool
}

// A Position is a place in the order of delivery. It is the same on every rank.
type Position struct {
	Epoch int `json:"epoch"`
	Steps int `json:"steps"` // the batches that each rank has had since Origin
	Ranks int `json:"ranks"` // how many took those steps; 0 means 1

	// Origin counts the rows that went before those steps: to another number of ranks, or to Take.
	Origin int `json:"origin"`

	Window *Window `json:"window,omitempty"` // in a stream, where to start reading

	// Version1 marks the epoch in which a state of that version was restored. It ends with the rows and the order that it began with.
	Version1 bool `json:"version_1,omitzero"`
}

// hasBegun is false between epochs. A pass that has delivered nothing yet still knows its ranks.
func (at Position) hasBegun() bool { return at.Steps > 0 || at.Origin > 0 || at.Ranks > 0 }

// A Share is the part of an epoch that one consumer takes.
type Share struct {
	Rank   int `json:"rank"`
	Ranks  int `json:"ranks"`  // 0 means 1
	Stride int `json:"stride"` // take every Stride-th step, as one of so many workers does; 0 means 1
}

func (s Share) check() (Share, error) {
	s.Ranks, s.Stride = max(1, s.Ranks), max(1, s.Stride)
	if s.Rank < 0 || s.Rank >= s.Ranks || s.Ranks > maxRanks {
		return s, fault.Argumentf("rank %d of %d is out of range; a rank is from 0 to world_size-1, and world_size at most %d", s.Rank, s.Ranks, maxRanks)
	}
	return s, nil
}

const maxRanks = 1 << 16

// A Loader plans the epochs of a source. It holds no position, and is safe for concurrent use.
type Loader struct {
	source      Source
	order       Order
	widths      []int32 // if rows are grouped
	fingerprint once[dataset.Fingerprint]
	version1    once[*Loader]

	mu     sync.Mutex
	latest *epoch
}

// NewLoader checks that an order suits a source.
func NewLoader(source Source, order Order) (*Loader, error) {
	order.ShuffleBuffer = 0
	l := &Loader{source: source, order: order}
	switch err := order.check(); {
	case err != nil:
		return nil, err
	case source.Len() > math.MaxUint32:
		return nil, fault.Argumentf("a loader takes at most %d rows", uint32(math.MaxUint32))
	case !order.grouped():
		return l, nil
	}
	if l.widths = source.Widths(); l.widths == nil {
		return nil, fault.Argumentf("max_tokens and group_by_length need rows with a length; use batch_size alone for arrays")
	}
	if c, ok := source.(*Collator); ok && order.MaxTokens > 0 {
		return l, c.checkWidths(order.MaxTokens)
	}
	return l, nil
}

// Keys describes the arrays of a batch.
func (l *Loader) Keys() []Key { return l.source.Keys() }

// Len returns the number of rows in an epoch, before any are dropped.
func (l *Loader) Len() int { return l.source.Len() }

func (l *Loader) epoch(number int) *epoch {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.latest == nil || l.latest.number != uint64(number) {
		l.latest = l.order.newEpoch(uint64(number), l.source.Len(), l.widths)
	}
	return l.latest
}

// Size returns the steps that every rank takes in an epoch, and the rows that they get between them.
func (l *Loader) Size(ctx context.Context, at Position, ranks int) (steps, rows int, err error) {
	share, err := Share{Ranks: ranks}.check()
	if err == nil {
		l, err = l.planner(ctx, at)
	}
	if err != nil {
		return 0, 0, err
	}
	ranks = share.Ranks
	e := &epoch{size: l.source.Len()} // the order matters only to groups
	if l.order.grouped() {
		e = l.epoch(at.Epoch)
	}
	batches := l.order.deal(e, 0, ranks)
	if len(batches) > 0 {
		rows = batches[len(batches)-1].to
	}
	return len(batches) / ranks, rows, nil
}

// delivered returns how many of the epoch's rows come before a position.
func (l *Loader) delivered(e *epoch, at Position) int {
	if at.Steps == 0 {
		return at.Origin
	}
	ranks := max(1, at.Ranks)
	batches := l.order.deal(e, at.Origin, ranks)
	if len(batches) == 0 {
		return at.Origin
	}
	return batches[min(len(batches), min(at.Steps, len(batches))*ranks)-1].to
}

func (l *Loader) checkPosition(at Position) error {
	if min(at.Epoch, at.Steps, at.Ranks, at.Origin) < 0 || at.Origin > l.source.Len() || at.Ranks > maxRanks || at.Steps > math.MaxUint32*2 {
		return fault.Argumentf("%+v is no position of this loader", at)
	}
	return nil
}

// Start returns a cursor over a share of the rest of an epoch, from at on, after
// leaving out skip steps. If the number of ranks has changed, the rest is dealt anew.
func (l *Loader) Start(ctx context.Context, at Position, share Share, skip int) (*Cursor, error) {
	share, err := share.check()
	if err == nil {
		l, err = l.planner(ctx, at)
	}
	if err == nil {
		err = l.checkPosition(at)
	}
	if err != nil {
		return nil, err
	}
	e := l.epoch(at.Epoch)
	if max(1, at.Ranks) != share.Ranks {
		at = Position{Epoch: at.Epoch, Origin: l.delivered(e, at), Version1: at.Version1}
	}
	at.Ranks = share.Ranks
	at.Steps += max(0, skip)

	batches := l.order.deal(e, at.Origin, share.Ranks)
	steps := len(batches) / share.Ranks
	bundleRows := 0
	if uniform, ok := l.source.(Uniform); ok {
		bundleRows = bundleBytes / (8 + uniform.RowBytes())
	}
	step, mine := at.Steps, func(step int) span { return batches[step*share.Ranks+share.Rank] }
	c := newSharedCursor(func() job {
		if step >= steps {
			return nil
		}
		rows, bundled := mine(step).len(), 0
		index := make([]int64, 0, rows)
		for ; bundled == 0 || step < steps && rows > 0 && mine(step).len() == rows && len(index)+rows <= bundleRows; step += share.Stride {
			index, bundled = e.index(index, mine(step)), bundled+1
		}
		return func(ctx context.Context) (*Batch, error) {
			b, err := l.source.Collate(ctx, index, at.Epoch)
			if err == nil {
				b.Steps = bundled
			}
			return b, err
		}
	})
	_, c.borrows = l.source.(*Arrays)
	c.Start, c.End = at, steps
	return c, nil
}

// Take makes a batch of the next n rows, or of all that remain, and returns the
// position after it. The batch is nil if none remain.
func (l *Loader) Take(ctx context.Context, at Position, n int) (*Batch, Position, error) {
	l, err := l.planner(ctx, at)
	if err == nil {
		err = l.checkPosition(at)
	}
	if err != nil {
		return nil, at, err
	}
	if n < 1 {
		return nil, at, fault.Argumentf("take at least 1 row")
	}
	e := l.epoch(at.Epoch)
	from := l.delivered(e, at)
	if from == len(e.rows) {
		return nil, at, nil
	}
	to := from + min(n, len(e.rows)-from)
	b, err := l.source.Collate(ctx, e.index(nil, span{from, to}), at.Epoch)
	return b, Position{Epoch: at.Epoch, Ranks: 1, Origin: to, Version1: at.Version1}, err
}

// CountLabels counts, for each key of labels, the labelled cells of every batch
// of an epoch: step after step, and in each step rank after rank.
func (l *Loader) CountLabels(ctx context.Context, at Position, ranks int) (map[string][]int64, error) {
	l, err := l.planner(ctx, at)
	if err != nil {
		return nil, err
	}
	c, ok := l.source.(*Collator)
	if !ok {
		return nil, fault.Argumentf("arrays have no labels to count")
	}
	share, err := Share{Ranks: ranks}.check()
	if err != nil {
		return nil, err
	}
	e := l.epoch(at.Epoch)
	batches := l.order.deal(e, 0, share.Ranks)
	counts := map[string][]int64{}
	for _, column := range c.columns {
		if column.isLabels {
			counts[column.Name] = make([]int64, len(batches))
		}
	}
	return counts, work.Each(ctx, len(batches), func(_, i int) error {
		b, err := c.Collate(ctx, e.index(nil, batches[i]), at.Epoch)
		if err != nil {
			return err
		}
		defer b.Release()
		for k, column := range c.columns {
			if column.isLabels {
				counts[column.Name][i] = int64(column.countLabels(b, k, math.MaxInt))
			}
		}
		return nil
	})
}

// index appends a batch's row numbers.
func (e *epoch) index(index []int64, batch span) []int64 {
	if batch.len() == 0 {
		return append(index, Filler)
	}
	for _, row := range e.rows[batch.from:batch.to] {
		index = append(index, int64(row))
	}
	return index
}
