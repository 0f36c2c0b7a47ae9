package tree

import (
	"math"
	"slices"
	"sync"
)

// A Score is how good an arc is. Higher is better.
type Score interface{ float32 | float64 | int64 }

// limit stands in for infinite scores, which could not be subtracted.
const limit = 1e30

// A decoder finds the best tree when the words' best heads do not make one.
//
// It runs Chu-Liu-Edmonds in Tarjan's quadratic form. Each group of words takes
// its best arc from another word, and a cycle of groups becomes one group. Arcs
// from the root wait until one group is left, so only one of them is used.
type decoder struct {
	// Each live group has a row, that of one of its words, with a cell for each head.
	gains   []float64 // the best score of an arc into the group, less the arcs that it would displace
	targets []int32   // the word at which that arc ends

	groups  []group // the root, the words, and then each cycle
	groupOf []int32 // by word: its live group
	path    []int32
	marks   []int32
}

type group struct {
	row        int32
	head, word int32 // the arc that it took
	gain       float64
	parent     int32 // the cycle that it became part of
	onPath     bool
	displaced  bool
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// Best fills heads with the tree that has the highest total score among those with one root.
// The score of head h for word i+1 is scores[i*stride+h]. It reports whether all those are numbers.
func Best[T Score](heads []int32, scores []T, stride int) bool {
	n := len(heads)
	for i := range heads {
		row := scores[i*stride:][:n+1]
		head, best := 0, row[0]
		for h, score := range row {
			if score <= best || h == i+1 {
				continue
			}
			if math.IsNaN(float64(score)) {
				return false
			}
			head, best = h, score
		}
		heads[i] = int32(head)
	}
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	if n > 0 && !d.isTree(heads) {
		load(d, n, scores, stride)
		d.contract(n)
		d.expand(heads)
	}
	return true
}

func (d *decoder) isTree(heads []int32) bool {
	root := slices.Index(heads, 0)
	return root >= 0 && !slices.Contains(heads[root+1:], 0) && !hasCycle(heads, &d.marks)
}

func load[T Score](d *decoder, n int, scores []T, stride int) {
	d.gains = slices.Grow(d.gains[:0], n*(n+1))[:n*(n+1)]
	d.targets = slices.Grow(d.targets[:0], n*(n+1))[:n*(n+1)]
	d.groups, d.groupOf = append(d.groups[:0], group{}), append(d.groupOf[:0], 0)
	for i := range int32(n) {
		d.groups, d.groupOf = append(d.groups, group{row: i}), append(d.groupOf, i+1)
		gains, targets := d.row(i+1, n)
		for h, score := range scores[int(i)*stride:][:len(gains)] {
			gain := float64(score)
			if !(math.Abs(gain) < limit) {
				gain = math.Copysign(limit, gain)
			}
			gains[h], targets[h] = gain, i+1
		}
	}
}

func (d *decoder) row(g int32, n int) ([]float64, []int32) {
	start := int(d.groups[g].row) * (n + 1)
	return d.gains[start:][:n+1], d.targets[start:][:n+1]
}

// contract follows best arcs backwards from the first word, until all words are one group.
func (d *decoder) contract(n int) {
	d.path = d.path[:0]
	for current := int32(1); ; {
		gains, targets := d.row(current, n)
		head, best := 0, math.Inf(-1)
		for h, g := range d.groupOf[:len(gains)] {
			if gains[h] > best && g != current && h > 0 {
				head, best = h, gains[h]
			}
		}
		g := &d.groups[current]
		if g.head, g.word, g.gain, g.onPath = int32(head), targets[head], best, true; head == 0 {
			return
		}
		d.path = append(d.path, current)
		if current = d.groupOf[head]; d.groups[current].onPath {
			start := slices.Index(d.path, current)
			current, d.path = d.merge(d.path[start:], n), d.path[:start]
		}
	}
}

// merge makes one group of a cycle.
func (d *decoder) merge(cycle []int32, n int) int32 {
	merged := int32(len(d.groups))
	first := d.groups[cycle[0]]
	d.groups = append(d.groups, group{row: first.row})
	gains, targets := d.row(merged, n)
	for h := range gains {
		gains[h] -= first.gain
	}
	d.groups[cycle[0]].parent = merged
	for _, member := range cycle[1:] {
		d.groups[member].parent = merged
		theirGains, theirTargets := d.row(member, n)
		taken := d.groups[member].gain
		for h, gain := range theirGains[:len(gains)] {
			if gain -= taken; gain > gains[h] {
				gains[h], targets[h] = gain, theirTargets[h]
			}
		}
	}
	for word, g := range d.groupOf {
		if d.groups[g].parent == merged {
			d.groupOf[word] = merged
		}
	}
	return merged
}

// expand keeps each group's arc, from the last group down, unless an outer arc ends inside it.
func (d *decoder) expand(heads []int32) {
	for g := int32(len(d.groups) - 1); g > 0; g-- {
		if outer := d.groups[g]; !outer.displaced {
			heads[outer.word-1] = outer.head
			for inner := outer.word; inner != g; inner = d.groups[inner].parent {
				d.groups[inner].displaced = true
			}
		}
	}
}
