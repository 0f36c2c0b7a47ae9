package lattice

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/batchloom/batchloom/core/internal/trie"
)

func TestKernelAgreesWithItsTwin(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	letters := []string{"a", "a", "a", "b", "é", "▁", "😀"}
	word := func(n int) (b []byte) {
		for range n {
			b = append(b, letters[rng.IntN(len(letters))]...)
		}
		return b
	}
	var text []byte
	var keys []trie.Key
	scores := []float32{float32(math.Inf(-1))}
	var long [][]byte
	for id := range int32(300) {
		piece := word(1 + rng.IntN(1+rng.IntN(MaxPiece)))
		if id < 5 {
			piece = word(MaxPiece)
			long = append(long, piece)
		}
		keys = append(keys, trie.Key{Start: int32(len(text)), End: int32(len(text) + len(piece)), Value: id})
		text, scores = append(text, piece...), append(scores, -float32(rng.IntN(40))/4) // with many ties
	}
	pieces, err := trie.Build(text, keys)
	if err != nil {
		t.Fatal(err)
	}
	s := new(Solver)
	for i := range 3000 {
		w := slices.Concat(word(rng.IntN(20)), long[i%5][:i%2*len(long[i%5])], word(1+rng.IntN(1+i%200)))
		path, chars, total, _ := s.Solve(nil, pieces, scores, -20, -3, w)
		sum, start := float32(-3), int32(0)
		for _, step := range slices.Backward(path) {
			if id := pieces.Find(w[start:step.End]); id != step.ID {
				t.Fatalf("%q has piece %d at %d, want %d", w, step.ID, start, id)
			}
			sum, start = sum+max(scores[step.ID+1], -20), step.End
		}
		nodes := slices.Clone(s.nodes[1 : chars+1])
		s.solvePortable(pieces, scores, -20, -3, chars)
		if sum != total || int(start) != len(w) || !slices.Equal(nodes, s.nodes[1:chars+1]) {
			t.Fatalf("%q sums to %v of %v, with nodes %v, want %v", w, sum, total, nodes, s.nodes[1:chars+1])
		}
	}
}
