package tokenize

import (
	"math"
	"slices"
)

// noRank is the rank of two symbols that do not merge.
const noRank = math.MaxUint32

// A symbol is a piece of a word while it is being merged.
type symbol struct {
	id             int32
	start, end     int32 // in the word
	previous, next int32 // in the merger's symbols; -1 and their number at the ends
	merged         int32 // the id that it would make with the next
}

// A ranker says how soon two neighbours in a word merge, lowest first, and into what.
type ranker interface {
	rank(e *encoder, word []byte, left, right *symbol) (rank uint32, id int32)
}

// A merger joins the best pair of neighbours, the leftmost of equals, until none is left.
type merger struct {
	symbols []symbol
	// A tournament: leaf n+i has symbol i's rank above i, and each node above
	// has the lesser of its two children. Unlike a heap, it changes only along
	// the paths of neighbouring leaves, so a huge word stays in the CPU's cache.
	tree []uint64
	// For pieces that have to be taken apart again, the size of the first half.
	halves map[int32]int
}

func (m *merger) reset(room int) { m.symbols = slices.Grow(m.symbols[:0], room) }

func (m *merger) add(id int32, start, end int) {
	n := int32(len(m.symbols))
	m.symbols = append(m.symbols, symbol{id: id, start: int32(start), end: int32(end), previous: n - 1, next: n + 1})
}

// merge leaves the surviving symbols, in order, in m.symbols.
func (m *merger) merge(e *encoder, r ranker, word []byte) {
	symbols, n := m.symbols, int32(len(m.symbols))
	if n < 2 {
		return
	}
	m.tree = slices.Grow(m.tree[:0], 2*len(symbols))[:2*len(symbols)]
	tree := m.tree
	leaf := func(i int32) uint64 {
		rank, s := uint32(noRank), &symbols[i]
		if s.next < n {
			rank, s.merged = r.rank(e, word, s, &symbols[s.next])
		}
		return uint64(rank)<<32 | uint64(i)
	}
	set := func(i int32, key uint64) {
		for at := uint(n) + uint(i); at > 0; at >>= 1 {
			tree[at] = key
			key = min(key, tree[at^1])
		}
	}
	for i := range n {
		tree[n+i] = leaf(i)
	}
	for at := int(n) - 1; at > 0; at-- {
		tree[at] = min(tree[2*at], tree[2*at+1])
	}
	for step := 0; tree[1]>>32 != noRank && !e.stopped(step); step++ {
		i := int32(tree[1] & math.MaxInt32)
		left := &symbols[i]
		right := &symbols[left.next]
		set(left.next, math.MaxUint64)
		left.id, left.end, left.next = left.merged, right.end, right.next
		if left.next < n {
			symbols[left.next].previous = i
		}
		set(i, leaf(i))
		if left.previous >= 0 {
			set(left.previous, leaf(left.previous))
		}
	}
	m.symbols = symbols[:0]
	for i := int32(0); i < n; i = symbols[i].next {
		m.symbols = append(m.symbols, symbols[i])
	}
}
