package tokenize

import (
	"math"
	"math/bits"

	"github.com/batchloom/batchloom/core/internal/mem"
)

const (
	rankBits = 64 - 2*idBits
	// MaxMerges is the most merges that a BPE model can have.
	MaxMerges = 1<<rankBits - 2

	// A table's rank of two ids that do not merge.
	unranked = 1<<rankBits - 1
)

// A merge joins two ids into a third.
type merge struct{ left, right, result int32 }

// A mergeTable is a cuckoo hash table from pairs of ids to their ranks. A pair
// is in one of two slots, so a look-up needs no branch.
type mergeTable struct {
	slots   []uint64 // both ids above the complement of the rank, or zero
	shift   uint8
	seed    uint64
	results []int32 // by rank
}

func newMergeTable(merges []merge) *mergeTable {
	level := bits.Len(uint(len(merges)*9/4 + 8))
	t := &mergeTable{slots: mem.Make[uint64](1 << level), shift: uint8(64 - level), seed: 0x9E3779B97F4A7C15}
	for rank := 0; rank < len(merges); rank++ {
		if !t.insert(pairKey(merges[rank].left, merges[rank].right) | uint64(unranked-rank)) {
			clear(t.slots)
			t.seed, rank = t.seed*0xD1342543DE82EF95+2, -1
		}
	}
	t.results = make([]int32, len(merges))
	for rank, m := range merges {
		t.results[rank] = m.result
	}
	return t
}

func pairKey(left, right int32) uint64 { return (uint64(left)<<idBits | uint64(right)) << rankBits }

func (t *mergeTable) places(key uint64) (first, second uint64) {
	high, low := bits.Mul64(key^t.seed, 0xC2B2AE3D27D4EB4F)
	h := (high ^ low) * t.seed
	return h >> (t.shift & 63), h << 32 >> (t.shift & 63)
}

// insert adds an entry, or replaces that of the same pair. It can fail, rarely.
func (t *mergeTable) insert(entry uint64) bool {
	place, second := t.places(entry &^ unranked)
	if t.slots[second] != 0 && t.slots[second]^entry <= unranked {
		place = second
	}
	for range 500 {
		old := t.slots[place]
		if t.slots[place] = entry; old == 0 || old^entry <= unranked {
			return true
		}
		first, second := t.places(old &^ unranked)
		entry, place = old, first^second^place
	}
	return false
}

// find returns the rank of a pair, or unranked.
func (t *mergeTable) find(left, right int32) uint32 {
	key := pairKey(left, right)
	first, second := t.places(key)
	// Only the pair's own entry leaves nothing above its rank.
	key |= unranked
	return uint32(min(t.slots[first]^key, t.slots[second]^key, unranked))
}

func (t *mergeTable) rank(e *encoder, _ []byte, left, right *symbol) (uint32, int32) {
	rank := t.find(left.id, right.id)
	if rank == unranked || !e.allows(t.results[rank]) {
		return noRank, -1
	}
	return rank, t.results[rank]
}

// shortWord is the most symbols that a shortMerger takes.
const shortWord = 254

// A shortMerger does what a [merger] does, with a table and for a short word.
// Its only unpredictable branch ends it: the best pair is found by looking at
// all, and the places 0 and n+1 stand for the missing neighbours at the ends.
type shortMerger struct {
	ids            [256]int32  // from place 1
	keys           [256]uint32 // the rank with the next symbol, above the place
	previous, next [256]uint8
}

// merge merges the ids at places 1 to n. The survivors are linked by next, from 1 to n+1.
func (m *shortMerger) merge(t *mergeTable, n int) {
	const nothing, group = MaxPieces, 8
	m.ids[0], m.ids[n+1], m.keys[0] = nothing, nothing, math.MaxUint32
	keys := m.keys[:(n+group)&^(group-1)]
	last := (*[group]uint32)(keys[len(keys)-group:])
	for i := range last {
		last[i] = math.MaxUint32
	}
	for i := uint8(1); i <= uint8(n); i++ {
		m.keys[i] = t.find(m.ids[i], m.ids[i+1])<<8 | uint32(i)
		m.previous[i], m.next[i] = i-1, i+1
	}
	for {
		best := uint32(math.MaxUint32)
		for k := keys; len(k) >= group; k = k[group:] {
			best = min(best, min(min(min(k[0], k[1]), min(k[2], k[3])), min(min(k[4], k[5]), min(k[6], k[7]))))
		}
		if best>>8 >= unranked {
			return
		}
		i, id := uint8(best), t.results[best>>8]
		before, gone := m.previous[i], m.next[i]
		after := m.next[gone]
		m.ids[i], m.next[i], m.previous[after], m.keys[gone] = id, after, i, math.MaxUint32
		m.keys[i] = t.find(id, m.ids[after])<<8 | uint32(i)
		m.keys[before] = t.find(m.ids[before], id)<<8 | uint32(before)
	}
}
