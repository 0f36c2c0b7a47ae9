package tokenize

import (
	"bytes"
	"math"
)

// A fallback is what SentencePiece's models do with text that has no piece.
type fallback struct {
	bytePieces *[256]int32 // or nil
}

// emit appends a piece, or for the id -1 the bytes or the unknown piece. Unknown
// pieces in a row, from id first on, become one.
func (f fallback) emit(e *encoder, first int, id int32, word []byte, start, end int) {
	switch last := len(e.ids) - 1; {
	case id >= 0:
		e.emit(id, start, end)
	case f.bytePieces != nil:
		for _, b := range word[start : end-1] {
			e.emit(f.bytePieces[b], start, start)
		}
		e.emit(f.bytePieces[word[end-1]], start, end)
	case last < first || e.ids[last] != e.unknown:
		e.emit(e.unknown, start, end)
	case e.detailed:
		e.offsets[last].end = int32(end)
	}
}

// lookUp returns the id of a piece, or -1.
func (e *encoder) lookUp(piece []byte) int32 {
	if id := e.vocabulary.trie.Find(piece); id >= 0 && e.allows(id) {
		return id
	}
	return -1
}

// firstSymbol returns the size of the user-defined symbol, or else the character, that b begins with.
func (e *encoder) firstSymbol(symbols *tokenSet, b []byte) (size int, userDefined bool) {
	if symbols != nil && symbols.begins[b[0]] {
		if k, size := symbols.trie.Longest(symbols.trie.Root(), b); size > 0 && e.allows(symbols.tokens[k].ID) {
			return size, true
		}
	}
	return charSize(b[0]), false
}

type sentencePieceChars struct {
	fallback
	symbols *tokenSet
}

func (m sentencePieceChars) encode(e *encoder, word []byte) {
	for start, first := 0, len(e.ids); start < len(word); {
		size, _ := e.firstSymbol(m.symbols, word[start:])
		m.emit(e, first, e.lookUp(word[start:start+size]), word, start, start+size)
		start += size
	}
}

type sentencePieceWords struct{ fallback }

func (m sentencePieceWords) encode(e *encoder, word []byte) {
	for start, first := 0, len(e.ids); start < len(word); {
		end := len(word)
		if skip := bytes.Index(word[start+1:], []byte(spaceMark)); skip >= 0 {
			end = start + 1 + skip
		}
		m.emit(e, first, e.lookUp(word[start:end]), word, start, end)
		start = end
	}
}

// sentencePieceBPE merges any two neighbours that together spell a piece, best score first.
type sentencePieceBPE struct {
	fallback
	symbols *tokenSet
	ranks   []uint32 // by id
	kinds   []uint8
}

func newSentencePieceBPE(pieces []pieceProto, symbols *tokenSet, f fallback) *sentencePieceBPE {
	m := &sentencePieceBPE{f, symbols, make([]uint32, len(pieces)), make([]uint8, len(pieces))}
	for id, p := range pieces {
		// The bits of a float, made to rise as the score falls.
		bits := math.Float32bits(p.score)
		if p.score >= 0 {
			bits = math.MaxInt32 - bits&math.MaxInt32
		}
		m.ranks[id], m.kinds[id] = bits, p.kind
	}
	return m
}

func (m *sentencePieceBPE) encode(e *encoder, word []byte) {
	e.merger.reset(len(word))
	for start := 0; start < len(word); {
		size, _ := e.firstSymbol(m.symbols, word[start:])
		e.merger.add(e.lookUp(word[start:start+size]), start, start+size)
		start += size
	}
	e.merger.merge(e, m, word)
	first := len(e.ids)
	for _, s := range e.merger.symbols {
		m.emitUsed(e, first, s.id, word, int(s.start), int(s.end))
	}
}

// emitUsed appends a piece or, if it is marked as unused, the two that it was merged from.
func (m *sentencePieceBPE) emitUsed(e *encoder, first int, id int32, word []byte, start, end int) {
	switch {
	case id < 0 || m.kinds[id] != unusedPiece:
		m.emit(e, first, id, word, start, end)
	case e.merger.halves[id] == 0:
		m.emit(e, first, -1, word, start, end)
	default:
		middle := start + e.merger.halves[id]
		m.emitUsed(e, first, e.lookUp(word[start:middle]), word, start, middle)
		m.emitUsed(e, first, e.lookUp(word[middle:end]), word, middle, end)
	}
}

func (m *sentencePieceBPE) rank(e *encoder, word []byte, left, right *symbol) (uint32, int32) {
	id := e.lookUp(word[left.start:right.end])
	if id < 0 || m.symbols != nil && (m.isUserDefined(left.id) || m.isUserDefined(right.id)) {
		return noRank, -1
	}
	if m.kinds[id] == unusedPiece {
		if e.merger.halves == nil {
			e.merger.halves = map[int32]int{}
		}
		e.merger.halves[id] = int(left.end - left.start)
	}
	return m.ranks[id], id
}

func (m *sentencePieceBPE) isUserDefined(id int32) bool { return id >= 0 && m.kinds[id] == userPiece }
