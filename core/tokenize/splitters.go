package tokenize

import (
	"bytes"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/internal/ucd"
)

// spaceSplitter drops white space, and isolates the characters with its flags.
type spaceSplitter ucd.Properties

func (s spaceSplitter) split(e *encoder, next int, t *text, i, j int) {
	b := t.bytes[:j]
	for step := 0; i < j && !e.stopped(step); step++ {
		end := e.unicode.Skip(b, i, ucd.Space|ucd.Properties(s))
		if end == i {
			p, size := e.unicode.First(b[i:])
			if end += size; p.Is(ucd.Space) {
				i = end
				continue
			}
		}
		e.split(next, t, i, end)
		i = end
	}
}

// wordSplitter keeps what \w+|[^\w\s]+ matches.
type wordSplitter struct{}

func (wordSplitter) split(e *encoder, next int, t *text, i, j int) {
	for step := 0; i < j && !e.stopped(step); step++ {
		const kinds = ucd.Word | ucd.Space
		first, end := e.unicode.First(t.bytes[i:j])
		for end += i; end < j; {
			p, size := e.unicode.First(t.bytes[end:j])
			if p&kinds != first&kinds {
				break
			}
			end += size
		}
		if !first.Is(ucd.Space) {
			e.split(next, t, i, end)
		}
		i = end
	}
}

// A behavior says what becomes of the matches of a pattern.
type behavior string

const (
	removed            behavior = "Removed"
	isolated           behavior = "Isolated"
	mergedWithPrevious behavior = "MergedWithPrevious"
	mergedWithNext     behavior = "MergedWithNext"
	contiguous         behavior = "Contiguous"
)

// joins reports whether two neighbouring stretches, each a match or not, stay together.
func (b behavior) joins(first, second bool) bool {
	switch b {
	case mergedWithPrevious:
		return !first && second
	case mergedWithNext:
		return first && !second
	case contiguous:
		return first == second
	default:
		return false
	}
}

type patternSplitter struct {
	pattern  pattern
	behavior behavior
	invert   bool // what lies between the matches counts as the matches
}

func (s patternSplitter) split(e *encoder, next int, t *text, i, j int) {
	matches := s.pattern.find(e, t.bytes[i:j], e.levels[next-1].matches[:0])
	e.levels[next-1].matches = matches
	start, end, matched := i, i, false // the piece so far, and what its last stretch was
	finish := func() {
		if s.behavior != removed || !matched {
			e.split(next, t, start, end)
		}
		start = end
	}
	add := func(to int, match bool) {
		if match = match != s.invert; !s.behavior.joins(matched, match) {
			finish()
		}
		end, matched = to, match
	}
	for step, m := range matches {
		if e.stopped(step) {
			return
		}
		if i+int(m.start) > end {
			add(i+int(m.start), false)
		}
		add(i+int(m.end), true)
	}
	if j > end {
		add(j, false)
	}
	finish()
}

// A prependScheme says which pieces get a mark in front.
type prependScheme string

const (
	prependAlways prependScheme = "always"
	prependFirst  prependScheme = "first"
	prependNever  prependScheme = "never"
)

// metaspace writes a mark for each space, and may begin a piece at each mark.
type metaspace struct {
	mark   []byte
	scheme prependScheme
	splits bool
}

func (s *metaspace) split(e *encoder, next int, t *text, i, j int) {
	out := e.levels[next-1].text.reset(t, i)
	first := e.atStart && (len(t.from) == 0 || t.from[i].start == 0)
	if (s.scheme == prependAlways || s.scheme == prependFirst && first) &&
		t.bytes[i] != ' ' && !bytes.HasPrefix(t.bytes[i:j], s.mark) && !e.followsInnerCut(t, i) {
		out.put(t, i, s.mark)
	}
	start, done := 0, i // of the current piece in out, and of what is still to copy from t
	for k, lead, step := i, s.mark[0], 0; k < j; k++ {
		b := t.bytes[k]
		if b != ' ' && (b != lead || !bytes.HasPrefix(t.bytes[k:j], s.mark)) {
			continue
		}
		out.keep(t, done, k)
		if s.splits {
			e.split(next, out, start, len(out.bytes))
			start = len(out.bytes)
		}
		out.put(t, k, s.mark)
		if done, step = k+charSize(b), step+1; e.stopped(step) {
			return
		}
	}
	out.keep(t, done, j)
	e.split(next, out, start, len(out.bytes))
}

// prefixSpace puts a space before each piece that has none: always, or only for pre-split words.
type prefixSpace struct {
	always bool
	// No earlier splitter divides at cuts, so a piece that follows one is the rest of another.
	spansCuts bool
}

func (s *prefixSpace) split(e *encoder, next int, t *text, i, j int) {
	if !s.always && !e.options.Words || t.bytes[i] == ' ' || s.spansCuts && t.continued && i == 0 {
		e.split(next, t, i, j)
		return
	}
	out := e.levels[next-1].text.reset(t, i)
	out.put(t, i, []byte{' '})
	out.keep(t, i, j)
	e.split(next, out, 0, len(out.bytes))
}

// byteLevel spells each byte as a printable character. It is a normalizer and a splitter.
type byteLevel struct{}

const byteLevelSpace = "Ġ"

// byteChar returns the character that stands for b: itself if it is printable
// in Latin-1, and otherwise the next one from U+0100.
func byteChar(b byte) rune {
	switch {
	case b <= ' ':
		return 0x100 + rune(b)
	case 0x7F <= b && b <= 0xA0:
		return 0x121 + rune(b-0x7F)
	case b == 0xAD:
		return 0x143
	}
	return rune(b)
}

// charByte reverses byteChar.
func charByte(r rune) (byte, bool) {
	b := byte(r)
	switch {
	case r == 0x143:
		b = 0xAD
	case r > 0x120:
		b = byte(r - 0x121 + 0x7F)
	}
	return b, byteChar(b) == r
}

func spellBytes(out, t *text, i, j int) *text {
	for ; i < j; i++ {
		out.bytes = utf8.AppendRune(out.bytes, byteChar(t.bytes[i]))
		out.align(t, i)
	}
	return out
}

func (byteLevel) normalize(e *encoder, t *text) *text {
	return spellBytes(e.spare(t), t, 0, len(t.bytes))
}

func (byteLevel) split(e *encoder, next int, t *text, i, j int) {
	out := spellBytes(e.levels[next-1].text.reset(t, i), t, i, j)
	e.split(next, out, 0, len(out.bytes))
}
