// Package tree turns predicted heads into dependency trees with one root.
//
// Words count from 1, heads[i] is the head of word i+1, and 0 is the root.
package tree

import "slices"

// Two values stand for a word without a head.
const (
	Blank = -1 // it is meant to have none
	Lost  = -2 // it needs one
)

// A Repairer makes trees out of heads that were chosen one by one.
// Its zero value is ready, and it is not safe for concurrent use.
type Repairer struct{ marks []int32 }

// Repair leaves one root, no cycle and no lost word, by moving words under the
// first root. If there is none, the word spare becomes it. Heads with a blank
// may be part of a tree, so they get a root only if a word has to move.
func (r *Repairer) Repair(heads []int32, spare int32) {
	root := int32(slices.Index(heads, 0) + 1)
	if root == 0 {
		if !slices.Contains(heads, Lost) && !hasCycle(heads, &r.marks) {
			return
		}
		root, heads[spare-1] = spare, 0
	}
	for i, head := range heads {
		if head == Lost || head == 0 && int32(i+1) != root {
			heads[i] = root
		}
	}
	r.marks = append(r.marks[:0], make([]int32, len(heads))...)
	for start := int32(1); int(start) <= len(heads); start++ {
		if word := onCycle(heads, r.marks, start); word != 0 {
			lowest := word
			for next := heads[word-1]; next != word; next = heads[next-1] {
				lowest = min(lowest, next)
			}
			heads[lowest-1] = root
		}
	}
}

func hasCycle(heads []int32, marks *[]int32) bool {
	*marks = append((*marks)[:0], make([]int32, len(heads))...)
	for start := int32(1); int(start) <= len(heads); start++ {
		if onCycle(heads, *marks, start) != 0 {
			return true
		}
	}
	return false
}

// onCycle follows heads from start through unmarked words, which it marks.
// It returns the word at which it met its own trail, or 0.
func onCycle(heads, marks []int32, start int32) int32 {
	if marks[start-1] != 0 {
		return 0
	}
	word := start
	for word > 0 && marks[word-1] == 0 {
		marks[word-1], word = start, heads[word-1]
	}
	if word > 0 && marks[word-1] == start {
		return word
	}
	return 0
}
