package normalize

import (
	"bytes"
	"encoding/binary"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/smallfile"
)

// A blob is the size of a trie in bytes, the trie, and the pool of targets.
// Its numbers are little-endian uint32s. The empty blob has no rules.
//
// A node's base is its position XOR its offset. Byte c leads to position
// base XOR c, if the node there has label c. Where a source ends, the node at
// the base holds the target's place in the pool. Equal subtrees share a base.
type node uint32

const (
	endsSourceBit = 1 << 8
	wideOffsetBit = 1 << 9
	offsetShift   = 10
	valueBit      = 1 << 31
	blockSize     = 256 // a base and its children lie in one block
)

func (n node) label() uint32    { return uint32(n & (valueBit | 0xFF)) } // no byte equals a value's
func (n node) offset() uint32   { return uint32(n>>offsetShift) << (n & wideOffsetBit >> 6) }
func (n node) endsSource() bool { return n&endsSourceBit != 0 }
func (n node) value() uint32    { return uint32(n &^ valueBit) }

// Limits on a set of rules. SentencePiece's own largest has 227,000. A small
// blob can describe far more than fits in memory, because it shares subtrees.
const (
	maxRules      = 1 << 22
	maxRuleBytes  = 1 << 28 // all sources and targets together
	maxSideLength = 1 << 10 // bytes in one source or target
)

// An extent measures the rules below a node.
type extent struct{ rules, bytes, depth int }

// LoadCharsMap reads a file of compiled rules.
func LoadCharsMap(path string) (*CharsMap, error) {
	blob, err := smallfile.Read(path)
	if err != nil {
		return nil, err
	}
	m, err := ParseCharsMap([]byte(blob))
	if err != nil {
		return nil, fault.Position{Path: path}.Errorf("%v", err)
	}
	return m, nil
}

// ParseCharsMap reads compiled rules. It checks all that a look-up can reach.
func ParseCharsMap(blob []byte) (*CharsMap, error) {
	m := new(CharsMap)
	if len(blob) == 0 {
		return m, nil
	}
	if len(blob) < 4 {
		return nil, damaged("the data ends inside its header")
	}
	size := uint64(binary.LittleEndian.Uint32(blob))
	switch {
	case size == 0 || size%(4*blockSize) != 0:
		return nil, damaged("the size of the trie is not a multiple of 1024")
	case 4+size >= uint64(len(blob)) || blob[len(blob)-1] != 0:
		return nil, damaged("the data is cut short")
	case !utf8.Valid(blob[4+size:]):
		return nil, damaged("the targets are not UTF-8")
	}
	m.blob = bytes.Clone(blob)
	m.pool = m.blob[4+size:]
	m.trie = make([]node, size/4)
	for i := range m.trie {
		m.trie[i] = node(binary.LittleEndian.Uint32(blob[4+4*i:]))
	}
	root := m.trie[0]
	if root.label() != 0 || root.endsSource() || root.offset() == 0 {
		return nil, damaged("the trie has no root")
	}

	check := checker{m, m.children(), make([]extent, len(m.trie)), make([]bool, len(m.trie))}
	var err error
	if m.size, err = check.measure(root.offset(), 0); err != nil {
		return nil, err
	}
	if !check.markNotable(root.offset(), make([]byte, 0, m.size.depth), false) {
		return nil, damaged("a source is not UTF-8")
	}
	return m, nil
}

func damaged(cause string) error {
	return fault.Position{}.Errorf("the compiled normalization rules are damaged: %s; get an intact copy", cause)
}

// children lists the positions of each base's children, by rising label.
// Position 0 is the root, and so can end a list.
type children struct{ first, next []uint32 }

func (m *CharsMap) children() children {
	lists := children{make([]uint32, len(m.trie)), make([]uint32, len(m.trie))}
	for at := uint32(1); int(at) < len(m.trie); at++ {
		if label := m.trie[at].label(); 0 < label && label < blockSize {
			link := &lists.first[at^label]
			for *link != 0 && m.trie[*link].label() < label {
				link = &lists.next[*link]
			}
			lists.next[at], *link = *link, at
		}
	}
	return lists
}

type checker struct {
	*CharsMap
	children children
	extents  []extent // by base; depth is 0 until measured
	marked   []bool   // by base: whether its characters are marked as later ones
}

// measure checks the subtree at base, which is depth bytes from the root.
// A cycle shows as a source that is too long.
func (c *checker) measure(base uint32, depth int) (extent, error) {
	if int(base) >= len(c.trie) {
		return extent{}, damaged("a node points outside the trie")
	}
	total := c.extents[base]
	if depth+total.depth > maxSideLength {
		return extent{}, damaged("a source is endless, or over 1024 bytes")
	}
	if total.depth > 0 {
		return total, nil
	}
	for at := c.children.first[base]; at != 0; at = c.children.next[at] {
		child := c.trie[at]
		below, err := c.measure(at^child.offset(), depth+1)
		if err != nil {
			return extent{}, err
		}
		if child.endsSource() {
			length, err := c.measureTarget(c.trie[at^child.offset()])
			if err != nil {
				return extent{}, err
			}
			below.rules++
			below.bytes += length
		} else if below.rules == 0 {
			return extent{}, damaged("a branch of the trie leads to no target")
		}
		total.rules += below.rules
		total.bytes += below.bytes + below.rules
		total.depth = max(total.depth, below.depth+1)
		if total.rules > maxRules || total.bytes > maxRuleBytes {
			return extent{}, damaged("they describe over 4 million rules or 256 MB of text")
		}
	}
	c.extents[base] = total
	return total, nil
}

func (c *checker) measureTarget(n node) (int, error) {
	if n&valueBit == 0 || int(n.value()) >= len(c.pool) || !utf8.RuneStart(c.pool[n.value()]) {
		return 0, damaged("a source has no target")
	}
	length := bytes.IndexByte(c.pool[n.value():], 0)
	if length > maxSideLength {
		return 0, damaged("a target is over 1024 bytes")
	}
	return length, nil
}

// markNotable follows the sources from base, where partial is what has been read
// of their first or a later character. It reports whether all are UTF-8.
func (c *checker) markNotable(base uint32, partial []byte, later bool) bool {
	ok := true
	for at := c.children.first[base]; at != 0 && ok; at = c.children.next[at] {
		child := c.trie[at]
		read, below := append(partial, byte(child.label())), at^child.offset()
		r, size := utf8.DecodeRune(read)
		if r == utf8.RuneError && size == 1 {
			ok = !utf8.FullRune(read) && !child.endsSource() && c.markNotable(below, read, later)
			continue
		}
		if (later || child.endsSource()) && int(r) < len(c.marks) {
			c.marks[r] = true
		}
		if size == 1 && (later || c.children.first[below] != 0) {
			c.joins[r] = true
		}
		if !c.marked[below] {
			c.marked[below] = true
			ok = c.markNotable(below, read[len(read):], true)
		}
	}
	return ok
}

// MarshalBinary returns a version number and the compiled rules.
func (m *CharsMap) MarshalBinary() ([]byte, error) {
	return append([]byte{binaryVersion}, m.blob...), nil
}

// UnmarshalBinary reverses [CharsMap.MarshalBinary].
func (m *CharsMap) UnmarshalBinary(data []byte) error {
	if len(data) == 0 || data[0] != binaryVersion {
		return fault.Position{}.Errorf("these normalization rules come from another version of batchloom; make them again")
	}
	parsed, err := ParseCharsMap(data[1:])
	if err == nil {
		*m = *parsed
	}
	return err
}

const binaryVersion = 1
