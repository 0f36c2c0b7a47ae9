package tokenize

import (
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/internal/trie"
)

// wordPiece takes the longest piece, again and again. A word that it cannot finish is unknown.
type wordPiece struct {
	trie     trie.Trie
	inside   trie.Node // where the pieces that continue a word begin, after "##"
	maxChars int
}

func (m *wordPiece) encode(e *encoder, word []byte) {
	first := len(e.ids)
	if len(word) > m.maxChars && utf8.RuneCount(word) > m.maxChars {
		e.emitUnknown(0, len(word))
		return
	}
	for start, node := 0, m.trie.Root(); start < len(word); node = m.inside {
		id, size := m.trie.Longest(node, word[start:])
		for size > 0 && !e.allows(id) {
			id, size = m.trie.Longest(node, word[start:start+size-1])
		}
		if size == 0 {
			e.truncate(first)
			e.emitUnknown(0, len(word))
			return
		}
		e.emit(id, start, start+size)
		start += size
	}
}

// wordLevel looks up whole words.
type wordLevel struct{}

func (wordLevel) encode(e *encoder, word []byte) {
	if id := e.vocabulary.trie.Find(word); id >= 0 && e.allows(id) {
		e.emit(id, 0, len(word))
	} else {
		e.emitUnknown(0, len(word))
	}
}

func (e *encoder) emitUnknown(start, end int) {
	if e.unknown < 0 {
		e.fail(damagedf("the text needs the unknown token, which the vocabulary lacks; add one to the tokenizer"))
		return
	}
	e.emit(e.unknown, start, end)
}
