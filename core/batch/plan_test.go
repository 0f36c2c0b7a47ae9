package batch

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestEveryPlanDealsEachRowOnceInEqualSteps(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for range 5000 {
		widths := make([]int32, random.IntN(200))
		for i := range widths {
			widths[i] = random.Int32N(1 + random.Int32N(300))
		}
		o := Order{BatchSize: 1 + random.IntN(9), Shuffle: random.IntN(2) == 0, GroupByLength: random.IntN(2) == 0}
		if random.IntN(2) == 0 {
			o.BatchSize, o.MaxTokens = o.BatchSize*random.IntN(2), 300+random.IntN(900)
		}
		ranks := 1 + random.IntN(12)
		e := o.newEpoch(0, len(widths), widths)
		batches := o.deal(e, 0, ranks)
		if other := o.deal(o.newEpoch(1, len(widths), widths), 0, ranks); len(batches)%ranks != 0 || len(other) != len(batches) {
			t.Fatalf("%+v: %d batches, then %d, for %d ranks", o, len(batches), len(other), ranks)
		}
		var seen []uint32
		for _, batch := range batches {
			widest := 0
			for _, row := range e.rows[batch.from:batch.to] {
				seen, widest = append(seen, row), max(widest, int(widths[row]))
			}
			if o.BatchSize > 0 && batch.len() > o.BatchSize || o.MaxTokens > 0 && batch.len()*widest > o.MaxTokens {
				t.Fatalf("%+v: a batch is %d by %d", o, batch.len(), widest)
			}
			if batch.len() == 0 && len(batches) <= len(widths) {
				t.Fatalf("%+v: a filler among %d batches of %d rows", o, len(batches), len(widths))
			}
		}
		if slices.Sort(seen); len(seen) != len(widths) || len(slices.Compact(seen)) != len(widths) {
			t.Fatalf("%+v: dealt %v of %d rows", o, seen, len(widths))
		}
	}
}
