package tokenize

import (
	"fmt"
	"math/bits"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/internal/trie"
)

const (
	rankBits = 64 - 2*idBits
	// MaxMerges is the most merges that a BPE model can have.
	MaxMerges = 1<<rankBits - 2
)

// A mergeTable is a hash table from pairs of ids to their ranks.
type mergeTable struct {
	slots   []uint64 // both ids above the rank plus one, or zero
	shift   uint
	results []int32 // by rank
}

func newMergeTable(merges int) mergeTable {
	size := bits.Len(uint(2 * merges))
	return mergeTable{mem.Make[uint64](1 << size), uint(64 - size), make([]int32, 0, merges)}
}

// slot returns the slot that has a pair, or the empty one where it belongs.
func (t *mergeTable) slot(left, right int32) (slot *uint64, pair uint64) {
	pair = uint64(left)<<idBits | uint64(right)
	for i := pair * 0x9E3779B97F4A7C15 >> t.shift; ; i++ {
		slot = &t.slots[i&uint64(len(t.slots)-1)]
		if *slot == 0 || *slot>>rankBits == pair {
			return slot, pair
		}
	}
}

// add adds the merge of the next rank.
func (t *mergeTable) add(left, right, result int32) {
	t.results = append(t.results, result)
	slot, pair := t.slot(left, right)
	*slot = pair<<rankBits | uint64(len(t.results))
}

func (t *mergeTable) rank(e *encoder, _ []byte, left, right *symbol) (uint32, int32) {
	slot, _ := t.slot(left.id, right.id)
	rank := uint32(*slot&(1<<rankBits-1)) - 1
	if rank == noRank || !e.allows(t.results[rank]) {
		return noRank, -1
	}
	return rank, t.results[rank]
}

// bpe is Hugging Face's byte-pair encoding.
type bpe struct {
	merges       mergeTable
	prefix       []byte // of the pieces that continue a word
	suffix       []byte // of those that end one
	fusesUnknown bool
	dropsUnknown bool
	wholeWords   bool        // a word in the vocabulary is not merged
	bytePieces   *[256]int32 // for characters that are not in the vocabulary, or nil
	// For byte-level models, the id of each byte's character. The model then
	// takes raw bytes, which spares spelling them out.
	byteIDs *[256]int32
}

func (m *bpe) encode(e *encoder, word []byte) {
	if m.wholeWords {
		if id := m.find(e.vocabulary.trie, word); id >= 0 && e.allows(id) {
			e.emit(id, 0, len(word))
			return
		}
	}
	e.merger.reset()
	if m.byteIDs != nil {
		for i, b := range word {
			e.merger.add(m.byteIDs[b], i, i+1)
		}
	} else {
		m.addCharacters(e, word)
	}
	e.merger.merge(e, &m.merges, word)
	for _, s := range e.merger.symbols {
		e.emit(s.id, int(s.start), int(s.end))
	}
}

func (m *bpe) find(pieces trie.Trie, word []byte) int32 {
	if m.byteIDs == nil {
		return pieces.Find(word)
	}
	var char [utf8.UTFMax]byte
	node := pieces.Root()
	for i := 0; i < len(word) && node != 0; i++ {
		node = pieces.Walk(node, utf8.AppendRune(char[:0], byteChar(word[i])))
	}
	return node.Value()
}

// addCharacters makes a symbol of each character. As in Hugging Face, places
// are sums of sizes, so they slip after a character that is dropped, and an
// unknown one waits until after any that are spelled in bytes.
func (m *bpe) addCharacters(e *encoder, word []byte) {
	place, waiting := 0, 0
	add := func(id int32, size int) {
		e.merger.add(id, min(place, len(word)-1), min(place+size, len(word)))
		place += size
	}
	flush := func() {
		if waiting > 0 {
			add(e.unknown, waiting)
		}
		waiting = 0
	}
	var buffer [32]byte
	for i, size := 0, 0; i < len(word); i += size {
		size = charSize(word[i])
		piece := buffer[:0]
		if i > 0 {
			piece = append(piece, m.prefix...)
		}
		piece = append(piece, word[i:i+size]...)
		if i+size == len(word) {
			piece = append(piece, m.suffix...)
		}
		switch id := e.vocabulary.trie.Find(piece); {
		case id >= 0 && e.allows(id):
			flush()
			add(id, size)
		case spellsAll(m.bytePieces, piece):
			for _, b := range piece {
				add(m.bytePieces[b], 1)
			}
		case e.unknown >= 0:
			if !m.fusesUnknown {
				flush()
			}
			waiting += size
		case !m.dropsUnknown:
			e.emitUnknown(i, i+size)
		case e.options.Literal:
			place += size // Labels need true offsets.
		}
	}
	flush()
}

// bytePiece is how a vocabulary spells a byte that stands for itself.
func bytePiece(b byte) []byte { return fmt.Appendf(nil, "<0x%02X>", b) }

// findBytes returns the id of each byte's piece, or -1.
func findBytes(find func([]byte) int32, spell func(byte) []byte) *[256]int32 {
	ids := new([256]int32)
	for b := range ids {
		ids[b] = find(spell(byte(b)))
	}
	return ids
}

func spellsAll(bytePieces *[256]int32, text []byte) bool {
	if bytePieces == nil {
		return false
	}
	for _, b := range text {
		if bytePieces[b] < 0 {
			return false
		}
	}
	return true
}
