package corpus

import (
	"context"
	"fmt"

	"github.com/batchloom/batchloom/core/fault"
)

// NoHead stands for a head that is not annotated.
const NoHead = -1

// Heads returns each word's head: 0 for the root, a word of its sentence
// counted from 1, or [NoHead].
func (c *Corpus) Heads(ctx context.Context) ([]int32, error) {
	column, err := c.Column(ctx, "head")
	if err != nil {
		return nil, err
	}
	if !column.PerWord {
		return nil, fault.Position{}.Errorf("\"head\" has one value per example; give one per word")
	}
	numbers := make([]int, len(column.Values))
	for code, value := range column.Values {
		var ok bool
		if numbers[code], ok = parseNumber([]byte(value)); value == "_" {
			numbers[code] = NoHead
		} else if !ok {
			numbers[code] = len(column.Codes) + 1
		}
	}
	heads := make([]int32, len(column.Codes))
	for example := range c.examples {
		first, end := c.bounds[example], c.bounds[example+1]
		for word := first; word < end; word++ {
			head := numbers[column.Codes[word]]
			if head > end-first {
				return nil, c.LocateWord(word).Errorf("head %s is not a word of this sentence; write a number from 0 to %d, or _",
					fault.Quote(column.Value(word)), end-first)
			}
			heads[word] = int32(head)
		}
	}
	return heads, nil
}

// cycles notes each sentence in a file where following the heads leads in a circle.
func (c *Corpus) cycles(ctx context.Context) ([]fault.Note, error) {
	if c.Format() != CoNLLU || !c.table.hasColumn("head") || findField(c.added, "head") != nil {
		return nil, nil
	}
	heads, err := c.Heads(ctx)
	if err != nil {
		return nil, err
	}
	var notes []fault.Note
	reachedFrom := make([]int32, len(heads))
	for example := range c.examples {
		first, end := c.bounds[example], c.bounds[example+1]
		if word := findCycle(heads[first:end], reachedFrom[first:end]); word > 0 {
			detail := fmt.Sprintf("word %d is its own ancestor, so the heads form a cycle", word)
			notes = append(notes, fault.Note{Kind: "cycle", Position: c.LocateWord(first + int(word) - 1), Detail: detail})
		}
	}
	return notes, nil
}

// findCycle returns a word on a cycle, or 0. reachedFrom is zeroed scratch space.
func findCycle(heads, reachedFrom []int32) int32 {
	for start := int32(1); int(start) <= len(heads); start++ {
		word := start
		for word > 0 && reachedFrom[word-1] == 0 {
			reachedFrom[word-1] = start
			word = heads[word-1]
		}
		if word > 0 && reachedFrom[word-1] == start {
			return word
		}
	}
	return 0
}
