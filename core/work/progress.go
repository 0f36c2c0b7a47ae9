package work

import (
	"context"
	"sync/atomic"
)

// Progress counts the bytes of input that the current stage of a long job has dealt with.
// Total is 0 between stages. Its methods may be called on a nil Progress, and then do nothing.
type Progress struct {
	Done, Total atomic.Int64
}

type progressKey struct{}

// WithProgress returns a context whose jobs report to p.
func WithProgress(ctx context.Context, p *Progress) context.Context {
	return context.WithValue(ctx, progressKey{}, p)
}

// Begin starts a stage of so many bytes, which the caller must [Progress.End]. Within another
// stage it returns nil, since a part's work is no measure of how far the whole has come.
func Begin(ctx context.Context, total int64) *Progress {
	p, _ := ctx.Value(progressKey{}).(*Progress)
	if p == nil || total == 0 || !p.Total.CompareAndSwap(0, total) {
		return nil
	}
	return p
}

// Advance records that n more bytes are done.
func (p *Progress) Advance(n int) {
	if p != nil {
		p.Done.Add(int64(n))
	}
}

// Reach records that n bytes are done in all.
func (p *Progress) Reach(n int64) {
	if p != nil {
		p.Done.Store(n)
	}
}

// End makes way for the next stage.
func (p *Progress) End() {
	if p != nil {
		p.Done.Store(0)
		p.Total.Store(0)
	}
}
