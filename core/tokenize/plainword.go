package tokenize

import (
	"bytes"
	"context"
	"slices"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/internal/ucd"
)

// A shortcut takes plain words straight to the model. Most new chunks are ASCII
// letters, perhaps after a space, and all that the pipeline does to those is to
// change their case and put something in front.
//
// It is learned by watching the pipeline. That is sound for the stages that
// allow cuts, which treat a byte alike wherever it is, except for the bytes
// that the survey lists as entangled.
type shortcut struct {
	becomes [256]byte // or 0 for a byte that is not plain
	// What comes before the word, by context and by whether a space came before it in the chunk.
	prefixes [contexts][2]prefix
	// If this is not zero, the other characters are plain too unless they have one of these flags.
	disturbed ucd.Properties
}

type prefix struct {
	bytes [8]byte
	size  int8 // or -1 if the shortcut does not apply
}

// The contexts of a chunk.
const (
	afterCut = iota
	segmentStart
	textStart
	wholeWord
	contexts
)

const longestPlainWord = 504

// spy is a model that notes its words.
type spy struct{ words [][]byte }

func (s *spy) encode(_ *encoder, word []byte) { s.words = append(s.words, slices.Clone(word)) }

// learnShortcut returns the engine's shortcut, or nil.
func (g *engine) learnShortcut(entangled *[256]bool) *shortcut {
	model, watcher := g.model, new(spy)
	g.model = watcher
	defer func() { g.model = model }()
	e := g.newEncoder()
	e.ctx = context.Background()
	only := func(chunk []byte, where int) []byte {
		e.reset()
		watcher.words, e.options.Words, e.atStart = nil, where == wholeWord, where >= textStart
		if e.run(chunk, where == afterCut); len(watcher.words) != 1 || len(e.ids) > 0 || e.open {
			return nil
		}
		return watcher.words[0]
	}
	s := &shortcut{disturbed: g.disturbed()}
	const sample = "qzx"
	for where := range contexts {
		for spaces, chunk := range []string{sample, " " + sample} {
			before, ok := bytes.CutSuffix(only([]byte(chunk), where), []byte(sample))
			p := &s.prefixes[where][spaces]
			if p.size = int8(copy(p.bytes[:], before)); !ok || int(p.size) < len(before) {
				p.size = -1
			}
		}
	}
	for b := byte('!'); b <= '~'; b++ {
		plain := true
		for _, where := range []int{afterCut, wholeWord} {
			word, size := only([]byte{' ', b, 'q', b}, where), int(s.prefixes[where][1].size)
			if size < 0 && where == wholeWord {
				continue
			}
			if plain = plain && size >= 0 && len(word) == size+3 && word[size+1] == 'q' && word[size] == word[size+2]; plain {
				s.becomes[b] = word[size]
			}
		}
		if !plain || entangled[b] || entangled[s.becomes[b]] {
			s.becomes[b] = 0
		}
	}
	return s
}

// disturbed returns the flags of the characters that some stage changes or splits at,
// or 0 if flags cannot tell. They can for cased BERT.
func (g *engine) disturbed() ucd.Properties {
	flags := ucd.Space
	for _, stage := range g.normalizers {
		n, ok := stage.(byCharacter)
		if !ok {
			return 0
		}
		flags |= ucd.Properties(n)
	}
	for _, stage := range g.splitters {
		s, ok := stage.(spaceSplitter)
		if !ok {
			return 0
		}
		flags |= ucd.Properties(s)
	}
	return flags
}

// runPlain does what [encoder.run] does, if the chunk is a plain word and only ids are wanted.
func (e *encoder) runPlain(chunk []byte, where int) bool {
	s := e.cuts.shortcut
	if s == nil || e.detailed || len(chunk) == 0 || len(chunk) > longestPlainWord {
		return false
	}
	spaces := 0
	if chunk[0] == ' ' {
		spaces = 1
	}
	p, chunk := &s.prefixes[where][spaces], chunk[spaces:]
	if p.size < 0 || len(chunk) == 0 || e.cuts.inner && where == afterCut && spaces == 0 {
		return false
	}
	*(*[8]byte)(e.plain[:]) = p.bytes
	word := e.plain[:int(p.size)+len(chunk)]
	rest := word[p.size:]
	for i, b := range chunk {
		if rest[i] = s.becomes[b]; rest[i] != 0 {
			continue
		}
		if b < utf8.RuneSelf || s.disturbed == 0 || e.unicode.Skip(chunk, i, s.disturbed) < len(chunk) {
			return false
		}
		copy(rest[i:], chunk[i:])
		break
	}
	e.open, e.volatile, e.atStart, e.inWord = false, false, false, false
	e.model.encode(e, word)
	return true
}
