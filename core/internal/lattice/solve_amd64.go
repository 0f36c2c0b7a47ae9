//go:build !purego

package lattice

import (
	"golang.org/x/sys/cpu"

	"github.com/batchloom/batchloom/core/internal/trie"
)

func (s *Solver) solve(pieces trie.Trie, scores []float32, unknown, sum float32, chars int) {
	if !cpu.X86.HasAVX2 || chars == 0 {
		s.solvePortable(pieces, scores, unknown, sum, chars)
		return
	}
	fillMatrix(s, &pieces[0], &scores[0], chars)
	chooseAVX2(s, unknown, sum, chars)
}

// fillMatrix advances the first walks until all have ended.
//
//go:noescape
func fillMatrix(s *Solver, pieces *trie.Node, scores *float32, walks int)

// chooseAVX2 fills the nodes from the matrix, and clears its scores.
//
//go:noescape
func chooseAVX2(s *Solver, unknown, sum float32, chars int)
