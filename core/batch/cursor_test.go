package batch

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"
	"time"
)

// Jobs of uneven length make the consumer help, and finish out of order.
func TestASharedCursorKeepsTheOrderUpToTheEndOrAFailure(t *testing.T) {
	failure := errors.New("the job failed")
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		const steps = 60
		planned, failing := int64(0), random.Int64N(2*steps)
		cursor := newSharedCursor(func() job {
			if planned == steps {
				return nil
			}
			step, pause := planned, time.Duration(random.IntN(3)*random.IntN(2))*50*time.Microsecond
			planned++
			return func(context.Context) (*Batch, error) {
				if time.Sleep(pause); step == failing {
					return nil, failure
				}
				b := newBatch(1, 0, nil)
				b.Index()[0] = step
				return b, nil
			}
		})
		delivered, last := int64(0), error(nil)
		for b, err := range cursor.All() {
			if last = err; err == nil {
				if b.Index()[0] != delivered {
					t.Fatalf("batch %d came in place %d", b.Index()[0], delivered)
				}
				delivered++
			}
		}
		if failing < steps && (!errors.Is(last, failure) || delivered > failing) || failing >= steps && (last != nil || delivered != steps) {
			t.Fatalf("with job %d failing, %d batches came, and then %v", failing, delivered, last)
		}
	}
}
