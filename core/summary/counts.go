// Package summary counts and samples data for people to look at.
// However large the data, a summary is small.
package summary

import (
	"cmp"
	"slices"

	"github.com/batchloom/batchloom/core/fault"
)

const mostBins = 32

// A Histogram describes lengths. Bin i counts those from i×Step+1 to (i+1)×Step, so that round
// limits fall between bins. The first also counts 0, and the last all that are longer.
type Histogram struct {
	Step     int   `json:"step"`
	Counts   []int `json:"counts"`
	Shortest int   `json:"shortest"`
	Median   int   `json:"median"`
	P99      int   `json:"p99"`
	Longest  int   `json:"longest"`
}

// newHistogram reorders lengths. A few very long ones share the last bin, and do not squeeze the rest.
func newHistogram(lengths []int32) Histogram {
	if len(lengths) == 0 {
		return Histogram{Step: 1, Counts: []int{}}
	}
	slices.Sort(lengths)
	rank := func(percent int) int { return int(lengths[max(0, (len(lengths)*percent+99)/100-1)]) }
	h := Histogram{Step: 1, Shortest: rank(0), Median: rank(50), P99: rank(99), Longest: rank(100)}
	reach := min(h.Longest, 4*max(h.P99, 1))
	for h.Step*mostBins < reach {
		h.Step *= 2
	}
	h.Counts = make([]int, min(mostBins, max(1, (h.Longest+h.Step-1)/h.Step)))
	for _, length := range lengths {
		h.Counts[min(max(int(length)-1, 0)/h.Step, len(h.Counts)-1)]++
	}
	return h
}

// A Count says how often something occurs, and sometimes where it first does.
type Count struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
	fault.Position
}

// commonest sorts counts, and keeps the first few. Equal ones stay in order.
func commonest(counts []Count, most int) []Count {
	slices.SortStableFunc(counts, func(a, b Count) int { return cmp.Compare(b.Count, a.Count) })
	kept := append([]Count{}, counts[:min(most, len(counts))]...)
	for i := range kept {
		kept[i].Name = clip(kept[i].Name)
	}
	return kept
}

// mostCharacters is more than any display shows of one text, so displays know what to mark as cut.
const mostCharacters = 400

func clip(text string) string {
	n := 0
	for at := range text {
		if n++; n > mostCharacters {
			return text[:at]
		}
	}
	return text
}
