package tokenize

import (
	"bytes"
	"math"
	"slices"
)

// sentencePieceUnigram carries one 32-bit sum along the whole text, so where
// two divisions of a word nearly tie, rounding picks one by what came before.
// Such words are never cached, and the sum is brought up to date for them.
type sentencePieceUnigram struct {
	unigram[float32]
	fallback
	space []byte
	reach float32 // the most that one character moves the sum
}

const (
	// The most by which one addition rounds a sum below 1<<17.
	worstRounding = 1.0 / 256
	// The most characters in a cached word, and the most reach for caching any.
	// Together they keep the sums in a cached word below 1<<17.
	longestCarried = 64
	largestReach   = 200
)

// A carry is the sum of the scores of a text's ids up to some place in the output.
type carry struct {
	sum float32
	ids int
}

func newSentencePieceUnigram(pieces []pieceProto, f fallback, space []byte) *sentencePieceUnigram {
	m := &sentencePieceUnigram{fallback: f, space: space}
	m.scores = make([]float32, len(pieces))
	lowest := float32(math.MaxFloat32)
	for id, p := range pieces {
		switch p.kind {
		case normalPiece:
			m.scores[id], lowest = p.score, min(lowest, p.score)
		case userPiece:
			m.scores[id] = float32(0.1 * float64(len(p.text)-1))
		}
	}
	m.unknownScore = lowest - unknownPenalty
	m.reach = max(-m.unknownScore, m.unknownScore, slices.Max(m.scores))
	return m
}

func (m *sentencePieceUnigram) prepare(g *engine) {
	if m.unknownScore < slices.Min(m.scores) {
		m.unigram.prepare(g)
	}
}

// largestSum bounds the size of the sums along so many characters.
func (m *sentencePieceUnigram) largestSum(sum float32, chars int) float32 {
	return max(sum, -sum) + (m.reach+1)*float32(chars)
}

func (m *sentencePieceUnigram) divide(e *encoder, word []byte, sum float32) division[float32] {
	if m.largestSum(sum, len(word)) < sumLimit {
		if d, ok := m.solveQuickly(e, word, sum); ok {
			return d
		}
	}
	return m.solve(e, word, sum, sumLimit)
}

func (m *sentencePieceUnigram) encode(e *encoder, word []byte) {
	d := m.divide(e, word, e.carry.sum)
	// Each of two rivals can be off by a rounding per character and one for a
	// reset, both here and wherever the word comes next.
	doubt := 2 * float32(d.chars+1) * (worstRounding + roundingError(m.largestSum(e.carry.sum, d.chars)))
	e.volatile = e.volatile || d.chars > longestCarried || !(d.margin > doubt)
	first, start := len(e.ids), 0
	for _, step := range slices.Backward(d.path) {
		e.volatile = e.volatile || step.ID < 0 // The ids would not tell how many characters it was.
		m.emit(e, first, step.ID, word, start, int(step.End))
		start = int(step.End)
	}
	e.carry = carry{d.total, len(e.ids)}
}

// catchUp adds the scores of the ids that came from the cache. Where a reset
// might fall inside a word, it solves the word again.
func (m *sentencePieceUnigram) catchUp(e *encoder) {
	safe := sumLimit - m.largestSum(0, longestCarried)
	ids, sum := e.ids[e.carry.ids:], e.carry.sum
	var word []byte
	for k := 0; k < len(ids); {
		if -safe < sum && sum < safe || k > 0 && !m.beginsWord(e, ids, k) {
			sum += m.scores[ids[k]]
			k++
			continue
		}
		for word = word[:0]; k < len(ids) && (len(word) == 0 || !m.beginsWord(e, ids, k)); k++ {
			piece, _ := e.vocabulary.piece(ids[k])
			word = append(word, piece...)
		}
		sum = m.divide(e, word, sum).total
	}
	e.carry = carry{sum, len(e.ids)}
}

// beginsWord reports whether every division has a boundary before id k.
func (m *sentencePieceUnigram) beginsWord(e *encoder, ids []int32, k int) bool {
	previous, _ := e.vocabulary.piece(ids[k-1])
	piece, _ := e.vocabulary.piece(ids[k])
	if bytes.HasPrefix(piece, m.space) {
		return !bytes.HasSuffix(previous, m.space)
	}
	return isLetter(previous[len(previous)-1]) && e.cuts.rule.Cuts(previous[len(previous)-1], piece[0])
}
