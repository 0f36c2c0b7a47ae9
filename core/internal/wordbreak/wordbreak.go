// Package wordbreak finds the words of raw text, for models that were trained on pre-split words.
//
// White space divides words. Punctuation, symbols and Chinese characters are words by themselves.
package wordbreak

import (
	"iter"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/internal/ucd"
)

// A Word is a range of a text.
type Word struct {
	From, To   int   // in bytes
	Start, End int32 // in code points

	// Unspaced marks a run of a script that shows no word's end, such as Thai.
	// A tokenizer's pieces are the best guess at its words.
	Unspaced bool
}

type class uint8

const (
	space class = iota
	alone
	spaced
	unspaced
)

func classify(table *ucd.Table, r rune) class {
	switch p := table.Of(r); {
	case p.Is(ucd.Space):
		return space
	case p.Is(ucd.Punctuation|ucd.Ideograph) || r >= utf8.RuneSelf && p.InCategory("S"):
		return alone
	case 0x0E00 <= r && r <= 0x0EFF, 0x1000 <= r && r <= 0x109F, 0x1780 <= r && r <= 0x17FF, // Thai and Lao, Myanmar, Khmer
		0x3040 <= r && r <= 0x30FF, 0x31F0 <= r && r <= 0x31FF, 0xFF66 <= r && r <= 0xFF9F: // kana
		return unspaced
	}
	return spaced
}

// All yields the words of a text, which must be valid UTF-8. It never divides a character from its marks.
func All(text string) iter.Seq[Word] {
	return func(yield func(Word) bool) {
		table, last := ucd.Load(), space
		var word Word
		for at, place := 0, int32(0); at < len(text); {
			r, size := utf8.DecodeRuneInString(text[at:])
			now, runes := spaced, int32(1)
			if r|0x20 < 'a' || r|0x20 > 'z' { // most text is ASCII letters
				now = classify(table, r)
			}
			if now != space && at+size < len(text) && text[at+size] >= utf8.RuneSelf {
				size = table.Grapheme(mem.Bytes(text[at:]))
				runes = int32(utf8.RuneCountInString(text[at : at+size]))
			}
			if now != last || now == alone {
				if last != space && !yield(word) {
					return
				}
				word = Word{From: at, Start: place, Unspaced: now == unspaced}
			}
			at, place, last = at+size, place+runes, now
			word.To, word.End = at, place
		}
		if last != space {
			yield(word)
		}
	}
}
