// Package ucd pins the Unicode properties that token ids depend on. They are
// those of Hugging Face's tokenizers, whichever Go builds the package.
package ucd

import (
	"slices"
	"sort"
	"strings"
	"sync"
	"unicode/utf8"
)

//go:generate python generate.py

// Properties packs a character's general category, grapheme class and flags.
type Properties uint32

// The general categories, as Oniguruma sees them, in the order of their numbers.
const categories = "CnLuLlLtLmLoMnMcMeNdNlNoPcPdPsPePiPfPoSmScSkSoZsZlZpCcCfCo"

const (
	categoryMask = 31
	firstLetter  = 1
	firstNumber  = 9
)

// The grapheme classes of Unicode's text segmentation.
const (
	other Properties = iota << 5
	control
	extend
	joiner
	spacingMark
	prepend
	regional
	hangulL
	hangulV
	hangulT
	hangulLV
	hangulLVT
	graphemeMask Properties = 15 << 5
)

// The flags.
const (
	Space       Properties = 1 << (9 + iota) // White_Space
	Word                                     // \w in Rust's regular expressions
	Numeric                                  // split off by the Digits pre-tokenizer
	Punctuation                              // split off by BERT
	Dropped                                  // removed by BERT's cleaning
	Ideograph                                // set between spaces by BERT
	Nonspacing                               // removed by BERT's accent stripping
	Combining                                // removed by the StripAccents normalizer
	HasLower                                 // changed by [AppendLower]
	pictographic
	consonant
	linker
	joinable
	RegexWord // \w in Oniguruma
	ClassWord // the same between brackets, where it lacks a few numbers
	han
	hiragana
	katakana
)

// Is reports whether p has any of the flags.
func (p Properties) Is(flags Properties) bool { return p&flags != 0 }

// IsLetter reports whether the category is one of \p{L}.
func (p Properties) IsLetter() bool { return p&categoryMask-firstLetter < 5 }

// IsNumber reports whether the category is one of \p{N}.
func (p Properties) IsNumber() bool { return p&categoryMask-firstNumber < 3 }

// InCategory reports whether the category's name begins with prefix, as "L" or "Lu".
func (p Properties) InCategory(prefix string) bool {
	return strings.HasPrefix(categories[2*(p&categoryMask):][:2], prefix)
}

// Named returns the test for \p{name}, which is a general category or a script
// of Chinese or Japanese. It returns nil for other names.
func Named(name string) func(Properties) bool {
	if flag := map[string]Properties{"Han": han, "Hiragana": hiragana, "Katakana": katakana}[name]; flag != 0 {
		return func(p Properties) bool { return p.Is(flag) }
	}
	for p := range Properties(len(categories) / 2) {
		if p.InCategory(name) {
			return func(p Properties) bool { return p.InCategory(name) }
		}
	}
	return nil
}

// A pair is a row of a generated table, which is sorted by character.
type pair struct {
	char  rune
	value uint32
}

// A Table answers for the Basic Multilingual Plane without a search.
type Table [1 << 16]Properties

var (
	table     Table
	tableOnce sync.Once
)

// Load returns the table, which it fills when first asked.
func Load() *Table {
	tableOnce.Do(func() {
		for i := 0; int(runs[i].char) < len(table); i++ {
			for r := runs[i].char; r < min(runs[i+1].char, rune(len(table))); r++ {
				table[r] = Properties(runs[i].value)
			}
		}
	})
	return &table
}

// First returns the properties and size of the first character of text, which
// must be valid UTF-8 and not empty.
func (t *Table) First(text []byte) (Properties, int) {
	if b := text[0]; b < utf8.RuneSelf {
		return t[b], 1
	}
	return t.firstWide(text)
}

func (t *Table) firstWide(text []byte) (Properties, int) {
	switch b := uint16(text[0]); {
	case b < 0xE0:
		return t[b&0x1F<<6|uint16(text[1]&0x3F)], 2
	case b < 0xF0:
		return t[b<<12|uint16(text[1]&0x3F)<<6|uint16(text[2]&0x3F)], 3
	}
	r, size := utf8.DecodeRune(text)
	return t.Of(r), size
}

// Skip returns the place of the first character of text from i on that has one
// of the flags or is not valid UTF-8, or else the size of text.
func (t *Table) Skip(text []byte, i int, flags Properties) int {
	for i < len(text) {
		p, size := Properties(0), 1
		switch b := uint16(text[i]); {
		case b < utf8.RuneSelf:
			p = t[b]
		case b-0xC2 < 0xE0-0xC2 && i+1 < len(text) && !utf8.RuneStart(text[i+1]):
			p, size = t[b&0x1F<<6|uint16(text[i+1]&0x3F)], 2
		case b>>4 == 0xE && b != 0xED && i+2 < len(text) && !utf8.RuneStart(text[i+1]) && !utf8.RuneStart(text[i+2]) && b<<8|uint16(text[i+1]) >= 0xE0A0:
			p, size = t[b<<12|uint16(text[i+1]&0x3F)<<6|uint16(text[i+2]&0x3F)], 3
		default:
			var r rune
			if r, size = utf8.DecodeRune(text[i:]); size == 1 {
				return i
			}
			p = t.Of(r)
		}
		if p.Is(flags) {
			break
		}
		i += size
	}
	return i
}

// Of returns the properties of r.
func (t *Table) Of(r rune) Properties {
	if int(r) < len(t) {
		return t[r]
	}
	return Properties(runs[sort.Search(len(runs), func(i int) bool { return runs[i].char > r })-1].value)
}

// AppendLower appends the lower case of r, without regard to its neighbours.
func AppendLower(dst []byte, r rune) []byte {
	if r == 'İ' {
		return append(dst, "i\u0307"...)
	}
	if i, ok := slices.BinarySearchFunc(lowercase[:], r, func(p pair, r rune) int { return int(p.char - r) }); ok {
		r = rune(lowercase[i].value)
	}
	return utf8.AppendRune(dst, r)
}

// Ranges returns the first and last character of each run for which keep is true.
func Ranges(keep func(Properties) bool) (ranges [][2]rune) {
	for i, run := range runs {
		if !keep(Properties(run.value)) {
			continue
		}
		last := rune(utf8.MaxRune)
		if i+1 < len(runs) {
			last = runs[i+1].char - 1
		}
		if n := len(ranges); n > 0 && ranges[n-1][1] == run.char-1 {
			ranges[n-1][1] = last
		} else {
			ranges = append(ranges, [2]rune{run.char, last})
		}
	}
	return ranges
}
