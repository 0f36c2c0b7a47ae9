package tokenize

import (
	"bytes"
	"math"
	"slices"
)

// A score is a log probability, in the width that the reference library adds
// them in: 64 bits for Hugging Face and 32 for SentencePiece.
type score interface{ float32 | float64 }

// unigram finds the division of a word with the highest sum of scores.
type unigram[F score] struct {
	scores       []F // by id
	unknownScore F
	// resetBeyond is where SentencePiece takes the running sum back to zero. It is
	// infinite for Hugging Face.
	resetBeyond F
}

// unknownPenalty is how much worse than the worst piece an unknown character scores.
const unknownPenalty = 10

// A latticeNode is the best division of a word up to some byte.
type latticeNode[F score] struct {
	score, runnerUp F
	id, size        int32 // of its last piece; the id is -1 for an unknown character
}

// solve fills the lattice for a word, starting from a sum of scores. Of equal
// divisions it keeps the one whose last piece is longest.
func (m *unigram[F]) solve(e *encoder, lattice []latticeNode[F], word []byte, sum F) []latticeNode[F] {
	lattice = slices.Grow(lattice[:0], len(word)+1)[:len(word)+1]
	unreached := F(math.Inf(-1))
	for i := range lattice {
		lattice[i] = latticeNode[F]{score: unreached, runnerUp: unreached}
	}
	lattice[0].score = sum
	pieces, root := e.vocabulary.trie, e.vocabulary.trie.Root()
	for i, step := 0, 0; i < len(word); step++ {
		if e.stopped(step) {
			return nil
		}
		rest, ahead := word[i:], lattice[i+1:]
		sum := lattice[i].score
		if sum < -m.resetBeyond || sum > m.resetBeyond {
			for k := i; k < min(len(lattice), i+MaxPieceSize+1); k++ {
				lattice[k].score -= sum
			}
			sum, e.volatile = 0, true
		}
		char, known, node := charSize(rest[0]), false, root
		for k, b := range rest {
			var ok bool
			if node, ok = pieces.Child(node, b); !ok {
				break
			}
			if id := node.Value(); id >= 0 && e.allows(id) {
				ahead[k].offer(sum+m.scores[id], id, k+1)
				known = known || k+1 == char
			}
		}
		if !known {
			ahead[char-1].offer(sum+m.unknownScore, -1, char)
		}
		i += char
	}
	return lattice
}

func (n *latticeNode[F]) offer(score F, id int32, size int) {
	if score > n.score || n.size == 0 {
		*n = latticeNode[F]{score, n.score, id, int32(size)}
	} else if score > n.runnerUp {
		n.runnerUp = score
	}
}

// bestPath returns the ends of the best division's pieces, from the last to the first.
func bestPath[F score](lattice []latticeNode[F], ends []int32) []int32 {
	for end := int32(len(lattice) - 1); end > 0; end -= lattice[end].size {
		ends = append(ends, end)
	}
	return ends
}

// huggingFaceUnigram starts each word from zero, and looks a run of unknown
// characters up once more before it gives up on it.
type huggingFaceUnigram struct {
	unigram[float64]
	bytePieces *[256]int32 // or nil
}

func (m *huggingFaceUnigram) encode(e *encoder, word []byte) {
	e.lattice64 = m.solve(e, e.lattice64, word, 0)
	e.places = bestPath(e.lattice64, e.places[:0])
	isUnknown := func(k int) bool {
		id := e.lattice64[e.places[k]].id
		return id < 0 || id == e.unknown
	}
	for k, start := len(e.places)-1, 0; k >= 0; k-- {
		end := int(e.places[k])
		switch {
		case !isUnknown(k):
			e.emit(e.lattice64[end].id, start, end)
		case k > 0 && isUnknown(k-1):
			continue
		default:
			m.emitRun(e, word, start, end)
		}
		start = end
	}
}

func (m *huggingFaceUnigram) emitRun(e *encoder, word []byte, start, end int) {
	run := word[start:end]
	if id := e.vocabulary.trie.Find(run); id >= 0 && e.allows(id) {
		e.emit(id, start, end)
	} else if e.unknown >= 0 && spellsAll(m.bytePieces, run) {
		for _, b := range run {
			e.emit(m.bytePieces[b], start, end)
		}
	} else {
		e.emitUnknown(start, end)
	}
}

// sentencePieceUnigram carries one 32-bit sum along the whole text, so where
// two divisions of a word nearly tie, rounding picks one by what came before.
// Such words are never cached, and the sum is brought up to date for them.
type sentencePieceUnigram struct {
	unigram[float32]
	fallback
	space []byte
}

const (
	sentencePieceReset = 100_000
	// The most by which one addition can round a sum of that size.
	roundingError = 1.0 / 256
	// Scores are taken to be no larger than this, or the text is not cut.
	largestScore = 100
	// The most characters in a cached word, which bounds how far it moves the sum.
	longestCarried = 64
)

// A carry is the sum of the scores of a text's ids up to some place in the output.
type carry struct {
	sum float32
	ids int
}

func (m *sentencePieceUnigram) encode(e *encoder, word []byte) {
	first := len(e.ids)
	e.lattice32 = m.solve(e, e.lattice32, word, e.carry.sum)
	e.places = bestPath(e.lattice32, e.places[:0])
	start, chars := 0, 0
	for _, end := range slices.Backward(e.places) {
		for i := start; i < int(end); i += charSize(word[i]) {
			chars++
		}
		// Both paths can be off by one rounding per character and one for a reset,
		// here and wherever the word comes next.
		node := e.lattice32[end]
		if node.id < 0 || chars > longestCarried || node.score-node.runnerUp <= 4*roundingError*float32(chars+1) {
			e.volatile = true
		}
		m.emit(e, first, node.id, word, start, int(end))
		start, e.carry = int(end), carry{node.score, len(e.ids)}
	}
}

// catchUp adds the scores of the ids that came from the cache. Where a reset
// might fall inside a word, it solves the word again.
func (m *sentencePieceUnigram) catchUp(e *encoder) {
	const safe = sentencePieceReset - 2*largestScore*longestCarried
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
		if e.lattice32 = m.solve(e, e.lattice32, word, sum); e.lattice32 == nil {
			return
		}
		sum = e.lattice32[len(word)].score
	}
	e.carry = carry{sum, len(e.ids)}
}

func (m *sentencePieceUnigram) beginsWord(e *encoder, ids []int32, k int) bool {
	previous, _ := e.vocabulary.piece(ids[k-1])
	piece, _ := e.vocabulary.piece(ids[k])
	return bytes.HasPrefix(piece, m.space) && !bytes.HasSuffix(previous, m.space)
}
