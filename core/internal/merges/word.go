package merges

import (
	"math"
	"slices"
)

// MaxWord is the most ids in a [Word].
const MaxWord = 254

// A Word is ids that are being merged. They are at places 1 to n, and the
// places 0 and n+1 stand for the missing neighbours at the ends.
type Word struct {
	IDs            [256]int32
	keys           [256]uint32 // the rank with the next id, above the place
	Next, previous [256]uint8
}

// mergePortable finds the best pair by looking at all. Of equals, the leftmost has the lowest key.
func (w *Word) mergePortable(t *Table, n int) {
	for i := uint8(1); i <= uint8(n); i++ {
		w.keys[i] = t.Rank(w.IDs[i], w.IDs[i+1])<<8 | uint32(i)
		w.previous[i], w.Next[i] = i-1, i+1
	}
	for best := slices.Min(w.keys[1 : n+1]); best>>8 < Unranked; best = slices.Min(w.keys[1 : n+1]) {
		i, id := uint8(best), t.Results[best>>8]
		before, gone := w.previous[i], w.Next[i]
		after := w.Next[gone]
		w.IDs[i], w.Next[i], w.previous[after], w.keys[gone] = id, after, i, math.MaxUint32
		w.keys[i] = t.Rank(id, w.IDs[after])<<8 | uint32(i)
		w.keys[before] = t.Rank(w.IDs[before], id)<<8 | uint32(before)
	}
}

// Merge joins the best pair among the n ids, the leftmost of equals, until none is
// left. The survivors are linked by Next, from 1 to n+1.
func (w *Word) Merge(t *Table, n int) {
	if w.IDs[0], w.IDs[n+1] = NoID, NoID; n > 0 {
		w.merge(t, n)
	}
}
