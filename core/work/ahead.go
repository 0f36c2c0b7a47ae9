package work

import (
	"context"
	"iter"
)

// Ahead runs a sequence on another goroutine, up to n items ahead of its consumer.
// The sequence's context is cancelled when the consumer stops.
func Ahead[T any](ctx context.Context, n int, sequence func(context.Context) iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		items := make(chan T, n)
		var failure error
		go func() {
			defer close(items)
			failure = Guard(func() error {
				for item, err := range sequence(ctx) {
					if err != nil {
						return err
					}
					select {
					case items <- item:
					case <-ctx.Done():
						return ctx.Err()
					}
				}
				return nil
			})
		}()
		for item := range items {
			if !yield(item, nil) {
				return
			}
		}
		if failure != nil {
			yield(*new(T), failure)
		}
	}
}

// Guarded runs a sequence under [Guard], for [iter.Pull2], which gives it a goroutine of its own.
func Guarded[T any](sequence iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if err := Guard(func() error { sequence(yield); return nil }); err != nil {
			yield(*new(T), err)
		}
	}
}
