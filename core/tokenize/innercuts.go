package tokenize

import (
	"slices"

	"github.com/batchloom/batchloom/core/internal/wordcache"
	"github.com/batchloom/batchloom/core/normalize"
)

// A Unigram model sees "word," as one word, so each word would be solved and
// cached again for every mark that follows it. But where no piece has a letter
// and then that mark, every division has a boundary there. The text can then be
// cut inside the word, and all that crosses the cut is the sum of scores, which
// matters only for near ties.

// planInnerCuts adds the cuts between letters and punctuation, if they are sound.
func (g *engine) planInnerCuts(s *survey, classOf func(byte) byteClass) {
	p := &g.cuts
	if p.carrier == nil {
		m, ok := g.model.(*huggingFaceUnigram)
		splitters := g.splitters
		if len(splitters) > 0 && splitters[0] == spaceSplitter(0) {
			splitters = splitters[1:]
		}
		if !ok || m.quick == nil || len(splitters) != 1 || len(g.trims) > 0 {
			return
		}
		if _, ok := splitters[0].(*metaspace); !ok {
			return
		}
	}
	if s.rewritesASCII {
		return
	}
	var joined [256]bool
	for id := range int32(len(g.vocabulary.pieces)) {
		piece, _ := g.vocabulary.piece(id)
		for i := 1; i < len(piece); i++ {
			joined[piece[i]] = joined[piece[i]] || isLetter(piece[i-1])
		}
	}
	p.rule = wordcache.NewRule(func(b byte) byteClass {
		class, becomes := classOf(b), p.shortcut.becomes[b]
		switch {
		case class.isSpace():
			return class
		case isLetter(becomes) && g.isPlainPiece(becomes):
			return letter
		case class.isPunctuation() && becomes == b && !joined[b] &&
			!slices.ContainsFunc(s.rules, func(rules *normalize.CharsMap) bool { return rules.Joins(b) }):
			return symbolByte
		}
		return otherByte
	}, func(before, after byteClass) bool {
		return beforeSpaces(before, after) || before == letter && after == symbolByte
	})
	p.inner, p.marksStarts = true, true
}

// isPlainPiece reports whether a byte is never unknown, so that no run of unknown characters has it.
func (g *engine) isPlainPiece(b byte) bool {
	id := g.vocabulary.trie.Find([]byte{b})
	return id >= 0 && id != g.unknown && !g.vocabulary.control[id]
}

// followsInnerCut reports whether a piece of a chunk, from byte i, is the rest of a word.
func (e *encoder) followsInnerCut(t *text, i int) bool {
	return e.cuts.inner && t.continued && i == 0 && classify(t.bytes[0]).isPunctuation()
}

// A wordSum is Hugging Face's sum of scores in a word, up to the start of a chunk.
type wordSum struct {
	sum   float64
	chunk int
	// The encoder is following the sum, and so solves every word in 64 bits.
	exact bool
	// The model needed the sum, and did not have it.
	wanted bool
}

// encodeWithSum encodes chunks i to j again, after following the sum of their
// first word up to them. The segment begins at chunk first.
func (e *encoder) encodeWithSum(s *segment, first, i, j int, before progress) {
	from := i
	for from > first && from != e.wordSum.chunk && classify(e.block.Text(from, j)[0]).isPunctuation() {
		from--
	}
	e.wordSum.exact = true
	if from < i {
		e.runChunks(s, first, from, i)
	}
	e.rewind(before)
	e.runChunks(s, first, i, j)
	e.wordSum = wordSum{sum: e.wordSum.sum, chunk: j}
}
