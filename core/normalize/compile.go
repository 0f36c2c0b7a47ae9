package normalize

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
)

const (
	// maxPrefixes is the most sources that may match at one place: SentencePiece
	// gathers them in an array of fixed size.
	maxPrefixes = 31

	// maxNodes keeps every offset within 21 bits, so that any node can share any base.
	maxNodes = 1 << 21

	// maxHoles is how many of the latest free positions are tried for a new base.
	maxHoles = 2 * blockSize
)

// Compile builds the blob that SentencePiece and Hugging Face's tokenizers read.
// The same rules always give the same bytes.
func (r Rules) Compile() (*CharsMap, error) {
	if len(r) == 0 {
		return new(CharsMap), nil
	}
	sources := slices.Sorted(maps.Keys(r))
	b := builder{rules: r, values: map[string]node{}, bases: map[string]uint32{}}
	size := 0
	for _, source := range sources {
		target := r[source]
		if err := checkRule(source, target, fault.Position{}); err != nil {
			return nil, err
		}
		b.values[target] = 0
		size += len(source) + len(target)
	}
	if len(r) > maxRules || size > maxRuleBytes {
		return nil, tooManyRules()
	}
	var pool []byte
	for _, target := range slices.Sorted(maps.Keys(b.values)) {
		b.values[target] = valueBit | node(len(pool))
		pool = append(append(pool, target...), 0)
	}

	b.grow()
	b.taken[0], b.isBase[0] = true, true
	root, err := b.add(sources, 0, 0)
	if err != nil {
		return nil, err
	}
	b.trie[0] = node(root << offsetShift)

	blob := binary.LittleEndian.AppendUint32(nil, uint32(4*len(b.trie)))
	for _, n := range b.trie {
		blob = binary.LittleEndian.AppendUint32(blob, uint32(n))
	}
	return ParseCharsMap(append(blob, pool...))
}

func tooManyRules() error {
	return fault.Position{}.Errorf("the rules exceed 4 million, 256 MB of text or a trie of 8 MB; use fewer")
}

// A builder lays out a trie from its leaves up, and stores equal subtrees once.
type builder struct {
	rules  Rules
	values map[string]node   // by target
	bases  map[string]uint32 // by the bytes of the edges that were placed there

	trie          []node
	taken, isBase []bool   // by position
	holes         []uint32 // positions that may still be free
}

// An edge is a node that has no position yet.
type edge struct {
	node node   // a value, or a label and endsSourceBit
	base uint32 // where a label leads
}

// label is 0 for a value, which lies at the base itself.
func (e edge) label() uint32 {
	if e.node&valueBit != 0 {
		return 0
	}
	return e.node.label()
}

// add returns the base for sorted sources that share their first depth bytes.
// prefixes counts the sources that ended earlier on the way.
func (b *builder) add(sources []string, depth, prefixes int) (uint32, error) {
	edges := make([]edge, 0, 4)
	if len(sources[0]) == depth {
		if prefixes++; prefixes > maxPrefixes {
			return 0, fault.Position{}.Errorf(
				"over %d sources are prefixes of %s, which is more than SentencePiece allows; remove some",
				maxPrefixes, fault.Quote(sources[0]))
		}
		edges = append(edges, edge{node: b.values[b.rules[sources[0]]]})
		sources = sources[1:]
	}
	for len(sources) > 0 {
		label, n := sources[0][depth], 1
		for n < len(sources) && sources[n][depth] == label {
			n++
		}
		base, err := b.add(sources[:n], depth+1, prefixes)
		if err != nil {
			return 0, err
		}
		e := edge{node(label), base}
		if len(sources[0]) == depth+1 {
			e.node |= endsSourceBit
		}
		edges, sources = append(edges, e), sources[n:]
	}

	key := mem.Cast[byte](edges)
	base, ok := b.bases[string(key)]
	if !ok {
		if base = b.place(edges); len(b.trie) > maxNodes {
			return 0, tooManyRules()
		}
		b.bases[string(key)] = base
	}
	return base, nil
}

// place stores edges at the first base that has room for them.
func (b *builder) place(edges []edge) uint32 {
	var base uint32
	for i := 0; ; i++ {
		if i == len(b.holes) {
			b.grow()
		}
		base = b.holes[i] ^ edges[0].label()
		if !b.isBase[base] && !slices.ContainsFunc(edges, func(e edge) bool { return b.taken[base^e.label()] }) {
			break
		}
	}
	b.isBase[base] = true
	for _, e := range edges {
		at := base ^ e.label()
		b.trie[at], b.taken[at] = e.node, true
		if e.label() != 0 {
			b.trie[at] |= node((at ^ e.base) << offsetShift)
		}
	}
	b.holes = slices.DeleteFunc(b.holes[max(0, len(b.holes)-maxHoles):], func(at uint32) bool { return b.taken[at] })
	return base
}

// grow adds a block. Its unused nodes must match no byte, so they are labelled
// as children of its last base, which is never given out.
func (b *builder) grow() {
	for i := range blockSize {
		b.holes = append(b.holes, uint32(len(b.trie)))
		b.trie = append(b.trie, node(i^0xFF))
		b.taken = append(b.taken, false)
		b.isBase = append(b.isBase, i == 0xFF)
	}
}
