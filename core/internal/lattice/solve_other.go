//go:build !amd64 || purego

package lattice

import "github.com/batchloom/batchloom/core/internal/trie"

func (s *Solver) solve(pieces trie.Trie, scores []float32, unknown, sum float32, chars int) {
	s.solvePortable(pieces, scores, unknown, sum, chars)
}
