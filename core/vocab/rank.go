package vocab

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/batchloom/batchloom/core/internal/mem"
)

// A tally is a list of distinct terms and their frequencies.
type tally struct {
	terms       []string
	frequencies []int64
	order       []item // the terms that occur, by their bytes; see [tally.sort]
	spare       []item // room for sorting
}

// An item is a term's place in a tally, and the part of it that is being compared.
type item struct {
	key  uint64
	term int
}

// sort fills order, with each term's first eight bytes for a key. Comparing the
// terms would take longer than counting them did, so it sorts by radix.
func (t *tally) sort() {
	room := mem.Make[item](2 * len(t.terms))
	t.order, t.spare = room[:0], room[len(t.terms):]
	for term, n := range t.frequencies {
		if n > 0 {
			t.order = append(t.order, item{term: term})
		}
	}
	t.sortFrom(0, t.order)
}

// sortFrom sorts terms that agree in their first depth bytes, by the next eight.
func (t *tally) sortFrom(depth int, items []item) {
	for i := range items {
		var key [8]byte
		term := t.terms[items[i].term]
		copy(key[:], term[min(depth, len(term)):])
		items[i].key = binary.BigEndian.Uint64(key[:])
	}
	if len(items) < 64 || depth >= 64 {
		slices.SortFunc(items, func(a, b item) int { return compare(t, a, t, b) })
		return
	}
	radixSort(items, t.spare)
	for start, end := 0, 0; start < len(items); start = end {
		key := items[start].key
		for end < len(items) && items[end].key == key {
			end++
		}
		if ties := items[start:end]; len(ties) > 1 {
			t.sortFrom(depth+8, ties)
			for i := range ties {
				ties[i].key = key
			}
		}
	}
}

func compare(s *tally, a item, t *tally, b item) int {
	if a.key != b.key {
		return cmp.Compare(a.key, b.key)
	}
	return strings.Compare(s.terms[a.term], t.terms[b.term])
}

// absorb adds another sorted tally to this one.
func (t *tally) absorb(other *tally) {
	t.terms = slices.Grow(t.terms, len(other.order))
	t.frequencies = slices.Grow(t.frequencies, len(other.order))
	ours, merged := t.order, mem.Make[item](len(t.order) + len(other.order))[:0]
	for _, theirs := range other.order {
		place := 1
		for ; len(ours) > 0; merged, ours = append(merged, ours[0]), ours[1:] {
			if place = compare(t, ours[0], other, theirs); place >= 0 {
				break
			}
		}
		if place == 0 {
			t.frequencies[ours[0].term] += other.frequencies[theirs.term]
			continue
		}
		merged = append(merged, item{theirs.key, len(t.terms)})
		t.terms = append(t.terms, other.terms[theirs.term])
		t.frequencies = append(t.frequencies, other.frequencies[theirs.term])
	}
	t.order = append(merged, ours...)
}

// rank numbers a sorted tally's terms by falling frequency, and uses it up.
func (t *tally) rank(limits Limits) *Vocab {
	items := t.order[:0]
	for _, it := range t.order {
		if n := t.frequencies[it.term]; n >= limits.MinFrequency {
			items = append(items, item{^uint64(n), it.term})
		}
	}
	if len(t.spare) < len(items) {
		t.spare = mem.Make[item](len(items))
	}
	radixSort(items, t.spare)
	items = items[:limits.size(len(items))]

	entries := make([]Entry, len(items))
	for id, it := range items {
		entries[id] = Entry{t.terms[it.term], int32(id), int64(^it.key)}
	}
	if len(items) < len(t.order) {
		for i := range entries {
			entries[i].Term = strings.Clone(entries[i].Term) // lets the dropped terms be freed
		}
	}
	return &Vocab{entries: entries}
}

// radixSort sorts by key, keeping the order of equals. It goes from the lowest
// byte up, and passes over those that never differ.
func radixSort(items, spare []item) {
	var differ uint64
	for _, it := range items {
		differ |= it.key ^ items[0].key
	}
	from, to := items, spare[:len(items)]
	for shift := 0; shift < 64; shift += 8 {
		if byte(differ>>shift) == 0 {
			continue
		}
		var next [256]int
		for _, it := range from {
			next[byte(it.key>>shift)]++
		}
		total := 0
		for digit, n := range &next {
			next[digit], total = total, total+n
		}
		for _, it := range from {
			digit := byte(it.key >> shift)
			to[next[digit]] = it
			next[digit]++
		}
		from, to = to, from
	}
	copy(items, from)
}
