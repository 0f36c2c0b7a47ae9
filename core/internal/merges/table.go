// Package merges applies the ranked merges of byte-pair encoding to short words.
package merges

import (
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/batchloom/batchloom/core/internal/mem"
)

const (
	idBits   = 22
	rankBits = 64 - 2*idBits

	// NoID is above every id.
	NoID = 1<<idBits - 1
	// Unranked is the rank of two ids that do not merge. A table has fewer merges.
	Unranked = 1<<rankBits - 1
)

// A Merge joins two ids into a third.
type Merge struct{ Left, Right, Result int32 }

// A Table is a perfect hash table from pairs of ids to their ranks, so a look-up has no
// branch and reads one slot. A pair's hash picks a pilot, and times that it picks the slot.
type Table struct {
	slots                 []uint64 // both ids above the complement of the rank, or zero
	pilots                []uint16
	seed                  uint64
	pilotShift, slotShift uint64
	Results               []int32 // by rank
}

// NewTable ranks merges in their order. Of equal pairs the last counts.
func NewTable(merges []Merge) *Table {
	level := bits.Len(uint(len(merges)*5/4 + 8))
	t := &Table{
		slots: mem.Make[uint64](1 << level), slotShift: uint64(64 - level),
		pilots: make([]uint16, 1<<(level-2)), pilotShift: uint64(64 - (level - 2)),
		Results: make([]int32, len(merges)),
	}
	entries := make([]uint64, len(merges))
	for rank, m := range merges {
		entries[rank], t.Results[rank] = pairKey(m.Left, m.Right)|uint64(Unranked-rank), m.Result
	}
	for t.seed = rand.Uint64() | 1; !t.fill(entries); t.seed = rand.Uint64() | 1 {
		clear(t.slots)
	}
	return t
}

func pairKey(left, right int32) uint64 { return (uint64(left)<<idBits | uint64(right)) << rankBits }

// hash ignores a key's rank.
func (t *Table) hash(key uint64) uint64 { return key >> rankBits * t.seed }

// The bits that chose the pilot are the same for all its pairs, so the others come first here.
func (t *Table) slot(hash uint64, pilot uint16) uint64 {
	return bits.RotateLeft64(hash, 20) * uint64(pilot) >> (t.slotShift & 63)
}

// fill finds the pilots, first those that most entries share. It can fail, rarely.
func (t *Table) fill(entries []uint64) bool {
	const most = 24                                                          // entries to a pilot, which has about three
	first, next := make([]int32, len(t.pilots)), make([]int32, len(entries)) // lists of entries, counted from 1
	sizes := make([]uint8, len(t.pilots))
	for i, entry := range slices.Backward(entries) {
		pilot := t.hash(entry) >> t.pilotShift
		other := first[pilot]
		for other > 0 && entries[other-1]^entry > Unranked {
			other = next[other-1]
		}
		if other == 0 {
			if next[i], first[pilot] = first[pilot], int32(i+1); sizes[pilot] == most {
				return false
			}
			sizes[pilot]++
		}
	}
	var group []uint64
	for size := slices.Max(sizes); size > 0; size-- {
		for pilot := range sizes {
			if sizes[pilot] != size {
				continue
			}
			group = group[:0]
			for i := first[pilot]; i > 0; i = next[i-1] {
				group = append(group, entries[i-1])
			}
			if t.pilots[pilot] = t.place(group); t.pilots[pilot] == 0 {
				return false
			}
		}
	}
	return true
}

// place puts entries in free slots, and returns the pilot that leads there, or 0.
func (t *Table) place(entries []uint64) uint16 {
	for pilot := uint16(1<<16 - 1); pilot > 1<<8; pilot -= 2 {
		placed := 0
		for ; placed < len(entries); placed++ {
			slot := &t.slots[t.slot(t.hash(entries[placed]), pilot)]
			if *slot != 0 {
				break
			}
			*slot = entries[placed]
		}
		if placed == len(entries) {
			return pilot
		}
		for _, entry := range entries[:placed] {
			t.slots[t.slot(t.hash(entry), pilot)] = 0
		}
	}
	return 0
}

// Rank returns the rank of a pair, or [Unranked].
func (t *Table) Rank(left, right int32) uint32 {
	key := pairKey(left, right)
	hash := t.hash(key)
	// Only the pair's own entry leaves nothing above its rank.
	return uint32(min(t.slots[t.slot(hash, t.pilots[hash>>(t.pilotShift&63)])]^(key|Unranked), Unranked))
}
