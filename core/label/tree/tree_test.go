package tree

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func reachesOneRoot(heads []int32) bool {
	roots := 0
	for i, head := range heads {
		for steps := 0; head > 0 && steps < len(heads); steps++ {
			head = heads[head-1]
		}
		if head != 0 {
			return false
		}
		if heads[i] == 0 {
			roots++
		}
	}
	return roots == 1
}

func total(heads []int32, scores []float64) (sum float64) {
	for i, head := range heads {
		sum += scores[i*(len(heads)+1)+int(head)]
	}
	return sum
}

// search tries every head for the words from word on.
func search(heads []int32, word int, scores []float64) float64 {
	best := math.Inf(-1)
	if word == len(heads) && reachesOneRoot(heads) {
		return total(heads, scores)
	}
	for head := 0; word < len(heads) && head <= len(heads); head++ {
		heads[word] = int32(head)
		best = max(best, search(heads, word+1, scores))
	}
	return best
}

func TestBestEqualsExhaustiveSearch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for round := range 300 {
		n := 1 + round%6
		heads, scores := make([]int32, n), make([]float64, n*(n+1))
		for i := range scores {
			// Small integers make ties, and exact sums.
			if scores[i] = float64(random.IntN(9)); random.IntN(4) == 0 {
				scores[i] = math.Inf(-1)
			}
		}
		want := search(heads, 0, scores)
		if !Best(heads, scores, n+1) || !reachesOneRoot(heads) || total(heads, scores) != want {
			t.Fatalf("%v gives %v, want a tree worth %v", scores, heads, want)
		}
	}
}

func TestBestRefusesNaNExceptOnTheDiagonal(t *testing.T) {
	for at := range 6 {
		scores := []float64{1, 0, 0, 1, 0, 0}
		scores[at] = math.NaN()
		if ok := Best(make([]int32, 2), scores, 3); ok != (at == 1 || at == 5) {
			t.Errorf("%v gives %v", scores, ok)
		}
	}
}

func TestRepairMakesTreesAndKeepsThem(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	var repairer Repairer
	for round := range 5000 {
		heads := make([]int32, 1+round%9)
		for i := range heads {
			if heads[i] = random.Int32N(int32(len(heads) + 1)); random.IntN(10) == 0 {
				heads[i] = Lost
			}
		}
		repaired := slices.Clone(heads)
		repairer.Repair(repaired, 1+random.Int32N(int32(len(heads))))
		if !reachesOneRoot(repaired) || reachesOneRoot(heads) && !slices.Equal(heads, repaired) {
			t.Fatalf("%v became %v", heads, repaired)
		}
	}
}
