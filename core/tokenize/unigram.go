package tokenize

import (
	"math"
	"slices"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/internal/lattice"
)

// A score is a log probability, in the width that the reference library adds
// them in: 64 bits for Hugging Face and 32 for SentencePiece.
type score interface{ float32 | float64 }

// unigram finds the division of a word with the highest sum of scores.
type unigram[F score] struct {
	scores       []F // by id
	unknownScore F
	// The scores as package lattice takes them, for any text and for literal
	// text, or nil if a piece is too long for it.
	quick, quickLiteral []float32
}

const (
	// How much worse than the worst piece an unknown character scores.
	unknownPenalty = 10
	// Where SentencePiece takes its running sum back to zero.
	sumLimit = 100_000
)

// A division is the best pieces of a word.
type division[F score] struct {
	path   []lattice.Step // from the last to the first
	chars  int
	total  F
	margin F // the least lead that a piece had over another that ends there
}

func (m *unigram[F]) prepare(g *engine) {
	v, none := g.vocabulary, float32(math.Inf(-1))
	quick := append(make([]float32, 0, len(m.scores)+1), none)
	for id, score := range m.scores {
		piece, _ := v.piece(int32(id))
		if len(piece) > lattice.MaxPiece && utf8.RuneCount(piece) > lattice.MaxPiece && v.trie.Find(piece) >= 0 {
			return
		}
		quick = append(quick, float32(score))
	}
	m.quick, m.quickLiteral = quick, slices.Clone(quick)
	for id, control := range v.control[:len(m.scores)] {
		if control {
			m.quickLiteral[id+1] = none
		}
	}
}

// solveQuickly divides a word in 32 bits, if package lattice can.
func (m *unigram[F]) solveQuickly(e *encoder, word []byte, sum float32) (d division[float32], ok bool) {
	if m.quick == nil || len(word) > lattice.MaxWord {
		return d, false
	}
	if e.solver == nil {
		e.solver = new(lattice.Solver)
	}
	scores := m.quick
	if e.options.Literal {
		scores = m.quickLiteral
	}
	d.path, d.chars, d.total, d.margin = e.solver.Solve(e.path[:0], e.vocabulary.trie, scores, float32(m.unknownScore), sum, word)
	e.path = d.path
	return d, true
}

// A latticeNode is the best division of a word up to some byte.
type latticeNode[F score] struct {
	score    F
	id, size int32 // of its last piece; the id is -1 for an unknown character
}

func (n *latticeNode[F]) offer(score F, id int32, size int) {
	if score > n.score || n.size == 0 {
		*n = latticeNode[F]{score, id, int32(size)}
	}
}

// solve divides any word step by step as the references do, starting from a
// sum that is taken back to zero beyond a limit. It claims no margin.
func (m *unigram[F]) solve(e *encoder, word []byte, sum, limit F) (d division[F]) {
	nodes := make([]latticeNode[F], len(word)+1)
	nodes[0].score = sum
	pieces := e.vocabulary.trie
	for i, reached := 0, 0; i < len(word); d.chars++ {
		if e.stopped(d.chars) {
			return d
		}
		if sum = nodes[i].score; sum < -limit || sum > limit {
			for k := i; k <= reached; k++ {
				nodes[k].score -= sum
			}
			sum = 0
		}
		char, known, node := charSize(word[i]), false, pieces.Root()
		for k, b := range word[i:] {
			var ok bool
			if node, ok = pieces.Child(node, b); !ok {
				break
			}
			if id := node.Value(); id >= 0 && e.allows(id) {
				nodes[i+k+1].offer(sum+m.scores[id], id, k+1)
				known, reached = known || k+1 == char, max(reached, i+k+1)
			}
		}
		if !known {
			nodes[i+char].offer(sum+m.unknownScore, -1, char)
		}
		i += char
		reached = max(reached, i)
	}
	e.path = e.path[:0]
	for end := int32(len(word)); end > 0; end -= nodes[end].size {
		e.path = append(e.path, lattice.Step{ID: nodes[end].id, End: end})
	}
	d.path, d.total = e.path, nodes[len(word)].score
	return d
}

// roundingError is the most by which rounding moves a sum of this size in 32 bits.
func roundingError(sum float32) float32 { return max(sum, -sum) / (1 << 24) }

// huggingFaceUnigram starts each word from zero, and looks a run of unknown
// characters up once more before it gives up on it.
type huggingFaceUnigram struct {
	unigram[float64]
	bytePieces *[256]int32 // or nil
}

func (m *huggingFaceUnigram) prepare(g *engine) {
	if slices.Max(m.scores) <= 0 { // Then no part of a sum is larger than its total.
		m.unigram.prepare(g)
	}
}

// divide trusts 32 bits, and a start from zero after an inner cut, where the best division leads by enough.
func (m *huggingFaceUnigram) divide(e *encoder, word []byte) []lattice.Step {
	// What 64 bits can round off, per character, in the sum of the longest word.
	const innerDoubt = 1e-5
	w := &e.wordSum
	if !w.exact {
		// Each of two rivals is off by a rounded score and a rounded sum per character.
		d, ok := m.solveQuickly(e, word, 0)
		if ok && d.margin > 4*float32(d.chars+1)*(roundingError(d.total)+innerDoubt) {
			return d.path
		}
		w.wanted = w.wanted || e.inWord
	}
	var sum float64
	if w.exact && e.inWord {
		sum = w.sum
	}
	d := m.solve(e, word, sum, math.Inf(1))
	if w.exact {
		w.sum = d.total
	}
	return d.path
}

func (m *huggingFaceUnigram) encode(e *encoder, word []byte) {
	path := m.divide(e, word)
	isUnknown := func(k int) bool { return path[k].ID < 0 || path[k].ID == e.unknown }
	for k, start := len(path)-1, 0; k >= 0; k-- {
		end := int(path[k].End)
		switch {
		case !isUnknown(k):
			e.emit(path[k].ID, start, end)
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
	if id := e.lookUp(run); id >= 0 {
		e.emit(id, start, end)
	} else if e.unknown >= 0 && spellsAll(m.bytePieces, run) {
		for _, b := range run {
			e.emit(m.bytePieces[b], start, end)
		}
	} else {
		e.emitUnknown(start, end)
	}
}
