package dataset

import (
	"github.com/batchloom/batchloom/core/internal/mem"
)

// addWordChars spells out the finished rows' words, with a break between them.
func (b *builder) addWordChars(lex *lexicon) {
	chars, bounds := b.Options.Chars, b.Corpus.WordBounds()
	b.CharBounds = append(b.CharBounds, 0)
	for row, example := range b.Sources {
		start := len(b.CharIDs)
		first := bounds[example] + int(b.FirstWords[row])
		for i := range int(b.WordBounds[row+1] - b.WordBounds[row]) {
			if i > 0 {
				b.CharIDs = append(b.CharIDs, chars.Break)
			}
			b.CharFirst = append(b.CharFirst, int32(len(b.CharIDs)-start))
			if word := lex.words.Value(first + i); word != "" {
				b.CharIDs = chars.Append(b.CharIDs, mem.Bytes(word))
			} else {
				b.CharIDs = append(b.CharIDs, chars.Unknown)
			}
			b.CharLast = append(b.CharLast, int32(len(b.CharIDs)-start-1))
		}
		b.CharBounds = append(b.CharBounds, int32(len(b.CharIDs)))
	}
}

// addTextChars spells out the raw text that each finished row covers, gaps included.
func (b *builder) addTextChars(texts []string) {
	var ids []int32 // of the current example
	b.CharBounds = append(b.CharBounds, 0)
	for row, example := range b.Sources {
		if row == 0 || example != b.Sources[row-1] {
			ids = b.Options.Chars.Append(ids[:0], mem.Bytes(texts[example]))
		}
		offsets := b.Offsets[2*b.Bounds[row] : 2*(int(b.Bounds[row+1])-len(b.frame.After))]
		if first := 2 * len(b.frame.Before); first < len(offsets) {
			from, to := offsets[first], max(offsets[first], offsets[len(offsets)-1])
			b.CharIDs = append(b.CharIDs, ids[from:to]...)
			starts := b.WordStarts[b.WordBounds[row]:b.WordBounds[row+1]]
			for i, start := range starts {
				end := to
				if i+1 < len(starts) {
					end = offsets[2*starts[i+1]-1]
				}
				// Some tokenizers count the space before a word as part of it.
				begin := offsets[2*start]
				for begin+1 < end && ids[begin] == b.Options.Chars.Break {
					begin++
				}
				within := func(at int32) int32 { return max(0, min(at, to-1)-from) }
				b.CharFirst = append(b.CharFirst, within(begin))
				b.CharLast = append(b.CharLast, within(max(begin, end-1)))
			}
		}
		b.CharBounds = append(b.CharBounds, int32(len(b.CharIDs)))
	}
}
