// Package trie finds which of many keys are prefixes of a text, with one
// memory access per byte.
package trie

import (
	"errors"
	"slices"

	"github.com/batchloom/batchloom/core/internal/mem"
)

// MaxValue is the largest value that a key can have.
const MaxValue = 1<<27 - 2

// ErrTooLarge reports keys that need more nodes than a trie can address.
var ErrTooLarge = errors.New("the keys are too many or too long")

// A Node is a place in a trie. From its lowest bit it holds the byte that
// leads to it, plus one (9 bits); its base (28 bits); and its value, plus one.
// Zero is no node.
//
// The child for byte b is at base+b. No two nodes with children share a base,
// so a cell there with the right byte can only be that child.
type Node uint64

const (
	labelBits = 9
	baseBits  = 28
	// Bases below this are not given out, so leaves, with base 0, find no children.
	firstBase = 256
)

// Value returns the value of the key that ends at n, or -1.
func (n Node) Value() int32 { return int32(n>>(labelBits+baseBits)) - 1 }

// Base returns where the children of n are counted from. It is 0 if n has none.
func (n Node) Base() uint32 { return uint32(n>>labelBits) & (1<<baseBits - 1) }

// A Trie is a double array. Its root is the last cell.
type Trie []Node

// Root returns the node of the empty string.
func (t Trie) Root() Node { return t[len(t)-1] }

// Child returns the node that b leads to from n, if there is one.
func (t Trie) Child(n Node, b byte) (Node, bool) {
	child := t[n.Base()+uint32(b)]
	return child, child&(1<<labelBits-1) == Node(b)+1
}

// Walk returns the node that text leads to from n, or zero.
func (t Trie) Walk(n Node, text []byte) Node {
	for _, b := range text {
		var ok bool
		if n, ok = t.Child(n, b); !ok {
			return 0
		}
	}
	return n
}

// Find returns the value of key, or -1.
func (t Trie) Find(key []byte) int32 { return t.Walk(t.Root(), key).Value() }

// Longest returns the value and size of the longest prefix of text that leads
// from n to the end of a key. The size is 0 if there is none.
//
// Inlined, its loop would spill registers and branch on whether a key ends.
//
//go:noinline
func (t Trie) Longest(n Node, text []byte) (value int32, size int) {
	var found Node
	for i, b := range text {
		var ok bool
		if n, ok = t.Child(n, b); !ok {
			break
		}
		if n>>(labelBits+baseBits) != 0 {
			found, size = n, i+1
		}
	}
	return found.Value(), size
}

// A Key is a stretch of the text given to [Build], and its value.
type Key struct{ Start, End, Value int32 }

// Build returns the trie of keys, which it reorders. Of equal keys the last wins.
func Build(text []byte, keys []Key) (Trie, error) {
	b := builder{text: text, spare: make([]Key, len(keys)), free: firstBase}
	b.reserve(firstBase + len(text)/2)
	// Children are placed depth first, so the rare end of a key shares a cache line.
	stack := []branch{{keys: keys}}
	for len(stack) > 0 {
		if b.end >= 1<<baseBits-512 {
			return nil, ErrTooLarge
		}
		stack = b.expand(stack[len(stack)-1], stack[:len(stack)-1])
	}
	root := b.cells[0] &^ (1<<labelBits - 1)
	b.cells[0] = 0
	t := mem.Make[Node](max(b.end, firstBase) + 256 + 1)
	copy(t, b.cells)
	t[len(t)-1] = root
	return t, nil
}

// A branch is a node whose children are still to be placed.
type branch struct {
	keys  []Key // those that pass through the node, each starting at what is left of it
	place int
}

type builder struct {
	text     []byte
	cells    []Node
	isBase   []bool
	spare    []Key
	labels   []byte
	children []branch
	free     int // where the search for room begins
	end      int // past the last cell in use
}

func (b *builder) reserve(place int) {
	if need := place + 1024; need > len(b.cells) {
		more := max(need-len(b.cells), len(b.cells)/4)
		b.cells = append(b.cells, make([]Node, more)...)
		b.isBase = append(b.isBase, make([]bool, more)...)
	}
}

// label is the next byte of a key plus one, or 0 at its end.
func (b *builder) label(k Key) int {
	if k.Start == k.End {
		return 0
	}
	return int(b.text[k.Start]) + 1
}

// expand places the children of a node and pushes them on the stack.
func (b *builder) expand(node branch, stack []branch) []branch {
	keys := node.keys
	b.sort(keys)
	b.labels, b.children = b.labels[:0], b.children[:0]
	for len(keys) > 0 {
		label, n := b.label(keys[0]), 0
		for ; n < len(keys) && b.label(keys[n]) == label; n++ {
			keys[n].Start++
		}
		if label == 0 {
			b.cells[node.place] |= Node(keys[n-1].Value+1) << (labelBits + baseBits)
		} else {
			b.labels = append(b.labels, byte(label-1))
			b.children = append(b.children, branch{keys: keys[:n]})
		}
		keys = keys[n:]
	}
	if len(b.labels) == 0 {
		return stack
	}
	base := b.findBase()
	b.isBase[base] = true
	b.cells[node.place] |= Node(base) << labelBits
	for i, label := range slices.Backward(b.labels) {
		place := base + int(label)
		b.cells[place] = Node(label) + 1
		b.end = max(b.end, place+1)
		stack = append(stack, branch{b.children[i].keys, place})
	}
	return stack
}

// findBase returns an unused base with room for all the labels. It gives up on
// gaps far behind the end, which keeps building linear.
func (b *builder) findBase() int {
	b.reserve(b.end + 256)
	b.free = max(b.free, b.end-128)
	for b.cells[b.free] != 0 {
		b.free++
	}
	first := int(b.labels[0])
search:
	for base := max(b.free-first, firstBase); ; base++ {
		if b.cells[base+first] != 0 || b.isBase[base] {
			continue
		}
		for _, label := range b.labels[1:] {
			if b.cells[base+int(label)] != 0 {
				continue search
			}
		}
		if len(b.labels) == 1 && base+first > b.free+8 {
			b.free++
		}
		return base
	}
}

// sort orders keys by label and keeps the order of equals.
func (b *builder) sort(keys []Key) {
	if len(keys) <= 24 {
		for i := 1; i < len(keys); i++ {
			for j := i; j > 0 && b.label(keys[j]) < b.label(keys[j-1]); j-- {
				keys[j], keys[j-1] = keys[j-1], keys[j]
			}
		}
		return
	}
	var places [258]int32
	for _, k := range keys {
		places[b.label(k)+1]++
	}
	for i := range 257 {
		places[i+1] += places[i]
	}
	for _, k := range keys {
		label := b.label(k)
		b.spare[places[label]] = k
		places[label]++
	}
	copy(keys, b.spare)
}
