package tokenize

import (
	"context"
	"iter"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/internal/intern"
	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/internal/wordbreak"
)

// EncodeSplit divides raw texts into words, and gives each the ids that it has as a pre-split word,
// which are those that a tagger was trained on. It adds no special tokens. Offsets are the text's.
func (t *Tokenizer) EncodeSplit(ctx context.Context, texts []string, options Options) (*Encoded, error) {
	g, err := t.built()
	if err != nil {
		return nil, err
	}
	added, err := newTokenSet(g.addedTokens, func(a addedToken) bool { return !options.Literal || !a.Special })
	if err != nil {
		return nil, err
	}
	type use struct {
		code     uint32
		start    int32
		unspaced bool
	}
	var distinct intern.Table
	size := 0
	for _, text := range texts {
		size += min(len(text), MaxTextSize)
	}
	uses, ends := make([]use, 0, size/4), make([]int, len(texts))
	for i, text := range texts {
		if len(text) > MaxTextSize {
			return t.EncodeBatch(ctx, texts, options) // it refuses the text
		}
		for word := range g.wordsOf(text, added) {
			uses = append(uses, use{distinct.AddString(text[word.From:word.To]), word.Start, word.Unspaced})
		}
		ends[i] = len(uses)
	}
	pieces, err := t.EncodeBatch(ctx, distinct.Values(), Options{Literal: options.Literal, Words: true, Offsets: true})
	if err != nil {
		return nil, err
	}

	out, first := newComposer(options, len(texts), 2*len(uses), Frame{}), 0
	for _, end := range ends {
		word := int32(-1)
		for _, u := range uses[first:end] {
			for piece, reached := pieces.Bounds[u.code], int32(-1); piece < pieces.Bounds[u.code+1]; piece++ {
				from, to := pieces.Offsets[2*piece], pieces.Offsets[2*piece+1]
				if reached < 0 || u.unspaced && from >= reached && reached > 0 {
					word++
				}
				reached = max(reached, to)
				out.IDs = append(out.IDs, pieces.IDs[piece])
				if options.Offsets {
					out.Offsets = append(out.Offsets, u.start+from, u.start+to)
				}
				if options.WordIDs {
					out.WordIDs = append(out.WordIDs, word)
				}
			}
		}
		out.endRow()
		first = end
	}
	return &out.Encoded, nil
}

// wordsOf yields the words of a text. An added token is one, whatever it holds.
func (g *engine) wordsOf(text string, added *tokenSet) iter.Seq[wordbreak.Word] {
	return func(yield func(wordbreak.Word) bool) {
		for at, place := 0, int32(0); at < len(text); {
			token, start, end := added.find(g, mem.Bytes(text), at)
			for w := range wordbreak.All(text[at:start]) {
				if w.From, w.To, w.Start, w.End = at+w.From, at+w.To, place+w.Start, place+w.End; !yield(w) {
					return
				}
			}
			if token == nil {
				return
			}
			place += int32(utf8.RuneCountInString(text[at:start]))
			after := place + int32(utf8.RuneCountInString(text[start:end]))
			if !yield(wordbreak.Word{From: start, To: end, Start: place, End: after}) {
				return
			}
			at, place = end, after
		}
	}
}
