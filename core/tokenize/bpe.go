package tokenize

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/internal/merges"
	"github.com/batchloom/batchloom/core/internal/trie"
)

// MaxMerges is the most merges that a BPE model can have.
const MaxMerges = merges.Unranked - 1

// bpe is Hugging Face's byte-pair encoding.
type bpe struct {
	merges *merges.Table
	// Some merge gives a control id, so literal text needs the merger that can leave it out.
	makesControls bool
	prefix        []byte // of the pieces that continue a word
	suffix        []byte // of those that end one
	fusesUnknown  bool
	dropsUnknown  bool
	wholeWords    bool        // a word in the vocabulary is not merged
	bytePieces    *[256]int32 // for characters that are not in the vocabulary, or nil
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
	short, quick := &e.word, !m.makesControls || !e.options.Literal
	if m.byteIDs != nil && quick && m.mergeWindows(e, word) {
		return
	}
	e.merger.reset(len(word))
	if m.byteIDs != nil {
		for i, b := range word {
			e.merger.add(m.byteIDs[b], i, i+1)
		}
	} else {
		m.addCharacters(e, word)
	}
	if symbols := e.merger.symbols; quick && len(symbols) <= merges.MaxWord {
		for i, s := range symbols {
			short.IDs[i+1] = s.id
		}
		short.Merge(m.merges, len(symbols))
		for i := 1; i <= len(symbols); i = int(short.Next[i]) {
			e.emit(short.IDs[i], int(symbols[i-1].start), int(symbols[short.Next[i]-2].end))
		}
		return
	}
	e.merger.merge(e, m, word)
	for _, s := range e.merger.symbols {
		e.emit(s.id, int(s.start), int(s.end))
	}
}

// mergeWindows merges a word of bytes some dozens at a time, which is linear.
//
// Pieces are the result of merging a word exactly if each two neighbours are the
// result of merging those two. So a window begins with the last piece so far, and
// counts if that piece comes out again. If not, it begins a piece earlier. The
// result is false, and nothing is emitted, if that makes the window too long.
func (m *bpe) mergeWindows(e *encoder, word []byte) bool {
	const advance = 48
	short, first := &e.word, len(e.ids)
	e.places = e.places[:0] // where the pieces begin
	for start, end := 0, min(len(word), advance); ; {
		window := word[start:end]
		if len(window) > merges.MaxWord || end%(advance<<10) == 0 && e.cancelled() {
			e.truncate(first)
			return e.err != nil
		}
		for i, b := range window {
			short.IDs[uint8(i+1)] = m.byteIDs[b]
		}
		short.Merge(m.merges, len(window))
		if last := len(e.places) - 1; last >= 0 {
			same := short.IDs[1] == e.ids[first+last]
			e.truncate(first + last)
			if e.places = e.places[:last]; !same && last > 0 {
				start = int(e.places[last-1])
				continue
			}
		}
		for i := 1; i <= len(window); i = int(short.Next[i]) {
			e.emit(short.IDs[i], start+i-1, start+int(short.Next[i])-1)
			e.places = append(e.places, int32(start+i-1))
		}
		if end == len(word) {
			return true
		}
		start, end = int(e.places[len(e.places)-1]), min(len(word), end+advance)
	}
}

func (m *bpe) rank(e *encoder, _ []byte, left, right *symbol) (uint32, int32) {
	rank := m.merges.Rank(left.id, right.id)
	if rank == merges.Unranked || !e.allows(m.merges.Results[rank]) {
		return noRank, -1
	}
	return rank, m.merges.Results[rank]
}

func (m *bpe) prepare(g *engine) {
	m.makesControls = slices.ContainsFunc(m.merges.Results, func(id int32) bool { return g.vocabulary.control[id] })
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
