// Package lattice finds the division of a word into pieces that has the highest
// sum of 32-bit scores.
//
// The textbook algorithm walks the trie from one character after another, and
// spends its time on mispredicted branches and on one cache miss after another.
// Here all the walks advance together, a byte per round, and fill a matrix with
// a row per character and a column per length of piece. Vector instructions then
// offer a whole row at a time to the 16 places ahead.
package lattice

import (
	"math"

	"github.com/batchloom/batchloom/core/internal/trie"
)

const (
	// MaxWord is the most bytes in a word.
	MaxWord = 1024
	// MaxPiece is the most characters in a piece.
	MaxPiece = 16

	// A row has room for a walk that fails after the longest piece.
	stride = 20
)

// A Step is one piece of a division.
type Step struct {
	ID  int32 // or -1 for an unknown character
	End int32 // in bytes
}

// A walk is the state of the search from one character.
type walk struct {
	base uint32 // of its trie node
	at   uint16 // its next byte
	row  uint16 // plus the characters up to and with that byte, this is its place in the matrix
}

type wordByte struct{ value, chars uint16 }

// A node is the best division up to some character, with its last piece's start.
type node struct {
	score, runnerUp float32
	from            int32
}

// A Solver is scratch space. Between words, all its scores are -Inf.
type Solver struct {
	bytes  [MaxWord + 1]wordByte
	starts [MaxWord + 1]uint16 // of the characters
	walks  [2][MaxWord + 1]walk
	nodes  [MaxWord + 1]node
	// The matrix. The piece of characters i to j is at i*(stride-1)+j.
	scores [(MaxWord + 1) * stride]float32
	ids    [(MaxWord + 1) * stride]int32 // plus one
	ready  int                           // how many scores have been set to -Inf
}

// Solve appends the best division of word to path, from the last piece to the
// first. Of equal divisions it keeps the one whose last piece is longest.
//
// The word is valid UTF-8. Piece i scores scores[i+1], and scores[0] is -Inf. A
// character that is no piece scores unknown, which is less than any piece does.
// The total starts from sum, and margin is the least lead that a choice had.
func (s *Solver) Solve(path []Step, pieces trie.Trie, scores []float32, unknown, sum float32, word []byte) (_ []Step, chars int, total, margin float32) {
	root := pieces.Root().Base()
	for i, b := range word[:min(len(word), MaxWord)] {
		s.walks[0][chars], s.starts[chars] = walk{root, uint16(i), uint16(chars * (stride - 1))}, uint16(i)
		chars += int(uint32(-0x41-int32(int8(b))) >> 31) // 1 unless b continues a character
		s.bytes[i] = wordByte{uint16(b), uint16(chars)}
	}
	// No piece has the byte 0xFF, so every walk ends here.
	s.bytes[len(word)], s.starts[chars] = wordByte{0xFF, uint16(chars + 1)}, uint16(len(word))
	for ; s.ready < (chars+1)*stride; s.ready++ {
		s.scores[s.ready] = float32(math.Inf(-1))
	}
	s.solve(pieces, scores, unknown, sum, chars)

	least := uint32(math.MaxUint32) // Floats that are not negative are ordered as their bits.
	for end := chars; end > 0; {
		n := &s.nodes[end]
		id := s.ids[int(n.from)*(stride-1)+end]
		if scores[id] < unknown {
			id = 0
		}
		path = append(path, Step{id - 1, int32(s.starts[end])})
		least, end = min(least, math.Float32bits(n.score-n.runnerUp)), int(n.from)
	}
	return path, chars, s.nodes[chars].score, math.Float32frombits(least)
}

// solvePortable fills the nodes, and the ids that they use.
func (s *Solver) solvePortable(pieces trie.Trie, scores []float32, unknown, sum float32, chars int) {
	none := float32(math.Inf(-1))
	s.nodes[0].score = sum
	for i := range chars {
		s.nodes[i+1] = node{score: none, runnerUp: none}
	}
	for i := range chars {
		offer := func(end int, id int32, score float32) {
			s.ids[i*(stride-1)+end] = id
			if n, sum := &s.nodes[end], s.nodes[i].score+score; sum > n.score {
				*n = node{sum, n.score, int32(i)}
			} else if sum > n.runnerUp {
				n.runnerUp = sum
			}
		}
		at, single := pieces.Root(), int32(0)
		for _, b := range s.bytes[s.starts[i]:] {
			var ok bool
			if at, ok = pieces.Child(at, byte(b.value)); !ok {
				break
			}
			if id := at.Value() + 1; int(b.chars) == i+1 {
				single = id
			} else if id > 0 {
				offer(int(b.chars), id, scores[id])
			}
		}
		offer(i+1, single, max(scores[single], unknown))
	}
}
