package dataset

import (
	"math/rand/v2"
	"testing"
)

func TestWindowsOwnEveryUnitOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 20_000 {
		l := limits{pieces: 1 + random.IntN(12), words: 1 + random.IntN(12)}
		l.overlap = random.IntN(l.pieces)
		units := []unit{{}}
		for i := range 1 + random.IntN(30) {
			units = append(units, unit{units[i].piece + 1 + random.IntN(1+random.IntN(l.pieces)), i + 1})
		}
		owned, covered := 0, 0
		for _, w := range l.windows(units) {
			switch {
			case w.ownFrom != owned || w.ownTo <= w.ownFrom || w.from > w.ownFrom || w.to < w.ownTo:
				t.Fatalf("%+v, %v: %+v does not own the units from %d", l, units, w, owned)
			case !l.fit(units[w.from], units[w.to]):
				t.Fatalf("%+v, %v: %+v is too long", l, units, w)
			case units[covered].piece-units[w.from].piece > l.overlap:
				t.Fatalf("%+v, %v: %+v overlaps too much", l, units, w)
			}
			owned, covered = w.ownTo, w.to
		}
		if owned != len(units)-1 {
			t.Fatalf("%+v, %v: only %d units are owned", l, units, owned)
		}
	}
}
