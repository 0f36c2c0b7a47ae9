package work

import (
	"context"
	"sync/atomic"
)

// Progress counts the bytes of input that a long job has dealt with.
// Its methods may be called on a nil Progress, and then do nothing.
type Progress struct {
	Done, Total atomic.Int64
}

type progressKey struct{}

// WithProgress returns a context whose jobs report to p.
func WithProgress(ctx context.Context, p *Progress) context.Context {
	return context.WithValue(ctx, progressKey{}, p)
}

// ProgressOf returns the Progress that ctx reports to, or nil.
func ProgressOf(ctx context.Context) *Progress {
	p, _ := ctx.Value(progressKey{}).(*Progress)
	return p
}

// Expect announces n more bytes of work.
func (p *Progress) Expect(n int) {
	if p != nil {
		p.Total.Add(int64(n))
	}
}

// Advance records that n bytes are done.
func (p *Progress) Advance(n int) {
	if p != nil {
		p.Done.Add(int64(n))
	}
}
