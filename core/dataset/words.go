package dataset

import (
	"context"
	"slices"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/tokenize"
)

const (
	blockWords = 32 << 10

	// Words are copied this many ids at a time, which covers nearly all without a branch.
	inlineIDs = 4
)

// A lexicon holds the pieces of each distinct word.
type lexicon struct {
	words   *corpus.Column
	entries []entry // by the word's code
	ids     []int32
	offsets []int32

	placeholders int // the ids from here on stand for words that have no pieces
}

type entry struct{ start, count int32 }

// encodeWords tokenizes each distinct word once, and assembles the rows from their pieces.
func (e *encoder) encodeWords(ctx context.Context) ([]builder, error) {
	lex, err := e.newLexicon(ctx)
	if err != nil {
		return nil, err
	}
	bounds := e.Corpus.WordBounds()
	cuts := cut(e.Corpus.Len(), blockWords, func(i int) int { return bounds[i+1] - bounds[i] })
	return e.build(ctx, cuts, func(b *builder, from, to int) error {
		codes := lex.words.Codes[bounds[from]:bounds[to]]
		if err := b.reserve(from, to-from, lex.count(codes), len(codes)); err != nil {
			return err
		}
		for example := from; example < to; example++ {
			if err := b.addSentence(lex, example, bounds[example], bounds[example+1]); err != nil {
				return err
			}
		}
		if b.addLabels(); e.Schema.Chars {
			b.addWordChars(lex)
		}
		return nil
	})
}

func (e *encoder) newLexicon(ctx context.Context) (*lexicon, error) {
	words, err := e.Corpus.Column(ctx, e.Corpus.WordField())
	if err != nil {
		return nil, err
	}
	options := e.tokenizeOptions()
	options.Words = true
	encoded, err := e.Tokenizer.EncodeBatch(ctx, words.Values, options)
	if err != nil {
		return nil, err
	}
	lex := &lexicon{words: words, entries: make([]entry, len(words.Values)), placeholders: len(encoded.IDs)}
	for code, word := range words.Values {
		start, end := encoded.Bounds[code], encoded.Bounds[code+1]
		if lex.entries[code] = (entry{int32(start), int32(end - start)}); start < end {
			continue
		}
		placeholder, err := e.placeholder(ctx, options, word)
		if err != nil {
			return nil, err
		}
		lex.entries[code] = entry{int32(len(encoded.IDs)), 1}
		encoded.IDs = append(encoded.IDs, placeholder)
		if options.Offsets {
			encoded.Offsets = append(encoded.Offsets, 0, int32(len([]rune(word))))
		}
	}
	lex.ids, lex.offsets = slices.Grow(encoded.IDs, inlineIDs), encoded.Offsets
	return lex, nil
}

// placeholder returns the piece that carries the label of a word with none.
func (e *encoder) placeholder(ctx context.Context, options tokenize.Options, word string) (int32, error) {
	if id := e.Schema.Tokens.Unknown; id >= 0 {
		return id, nil
	}
	encoded, err := e.Tokenizer.EncodeBatch(ctx, []string{"_"}, options)
	if err != nil {
		return 0, err
	}
	if len(encoded.IDs) == 0 {
		return 0, fault.Argumentf("the word %s has no pieces, and the tokenizer has no unknown token to stand for it; give it one", fault.Quote(word))
	}
	return encoded.IDs[0], nil
}

func (lex *lexicon) count(codes []uint32) (pieces int) {
	for _, code := range codes {
		pieces += int(lex.entries[code].count)
	}
	return pieces
}

// addSentence adds the rows for words first to end of the corpus.
func (b *builder) addSentence(lex *lexicon, example, first, end int) error {
	codes := lex.words.Codes[first:end]
	pieces := lex.count(codes)
	if b.fit(unit{}, unit{pieces, len(codes)}) {
		b.addWords(lex, codes, pieces)
		b.endRow(example, 0, 0, pieces)
		b.notePlaceholders(lex, first, end)
		return nil
	}
	choice, err := b.overflow(example, pieces, len(codes))
	if err != nil || choice == Skip {
		return err
	}

	units := make([]unit, len(codes)+1)
	for i, code := range codes {
		units[i+1] = unit{units[i].piece + min(int(lex.entries[code].count), b.pieces), i + 1}
	}
	windows := b.windows(units)
	if choice == Truncate {
		kept := windows[0].to
		windows = []window{{0, kept, 0, kept}}
		b.note("truncated", example, "the example lost the last %d of its %d words", len(codes)-kept, len(codes))
	} else if len(windows) > 1 {
		b.note("split", example, "the example has %d words in %d pieces, and became %d rows", len(codes), pieces, len(windows))
	}
	if err := b.checkWindows(example, units, windows); err != nil {
		return err
	}
	for _, w := range windows {
		start := units[w.from].piece
		b.addWords(lex, codes[w.from:w.to], units[w.to].piece-start)
		b.endRow(example, w.from, units[w.ownFrom].piece-start, units[w.ownTo].piece-start)
	}
	kept := windows[len(windows)-1].to
	b.notePlaceholders(lex, first, first+kept)
	for i, code := range codes[:kept] {
		if count := int(lex.entries[code].count); count > b.pieces {
			b.noteAt("clipped", b.Corpus.LocateWord(first+i), "the word %s is longer than a row, and kept %d of its %d pieces",
				fault.Quote(lex.words.Values[code]), b.pieces, count)
		}
	}
	return nil
}

// addWords opens a row with words that have so many pieces in all.
func (b *builder) addWords(lex *lexicon, codes []uint32, pieces int) {
	b.addSpecials(b.frame.Before)
	rowStart, at, firstWord := b.Bounds[len(b.Sources)], int32(len(b.IDs)), len(b.WordStarts)
	b.IDs = slices.Grow(b.IDs, pieces+inlineIDs)[:len(b.IDs)+pieces]
	b.WordStarts = slices.Grow(b.WordStarts, len(codes))[:firstWord+len(codes)]
	ids, starts, pool, entries := b.IDs[:cap(b.IDs)], b.WordStarts[firstWord:], lex.ids[:cap(lex.ids)], lex.entries
	most := int32(b.pieces)
	for i, code := range codes {
		word := entries[code]
		count := min(word.count, most)
		first := [inlineIDs]int32(pool[word.start:])
		*(*[inlineIDs]int32)(ids[at:]) = first
		if count > inlineIDs {
			copy(ids[at:at+count], pool[word.start:])
		}
		starts[i] = at - rowStart
		at += count
	}
	if b.Schema.Offsets {
		for _, code := range codes {
			word := entries[code]
			b.Offsets = append(b.Offsets, lex.offsets[2*word.start:][:2*min(word.count, most)]...)
		}
	}
}

func (b *builder) notePlaceholders(lex *lexicon, first, end int) {
	if lex.placeholders == len(lex.ids) {
		return
	}
	for i, code := range lex.words.Codes[first:end] {
		if int(lex.entries[code].start) >= lex.placeholders {
			b.noteAt("replaced", b.Corpus.LocateWord(first+i), "the word %s has no pieces, so it got the unknown piece", fault.Quote(lex.words.Values[code]))
		}
	}
}
