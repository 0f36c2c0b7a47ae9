package tokenize

import (
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/internal/ucd"
	"github.com/batchloom/batchloom/core/normalize"
)

// byCharacter rewrites the characters that have one of its flags: it drops
// those that are Dropped, Nonspacing or Combining, turns a Space into U+0020,
// sets an Ideograph between spaces, and lowers the case of the rest.
type byCharacter ucd.Properties

func (n byCharacter) normalize(e *encoder, t *text) *text {
	flags, out, done := ucd.Properties(n), t, 0
	for i := e.unicode.Skip(t.bytes, 0, flags); i < len(t.bytes); i = e.unicode.Skip(t.bytes, i, flags) {
		if t.bytes[i] == ' ' {
			i++
			continue
		}
		if out == t {
			out = e.spare(t)
		}
		out.keep(t, done, i)
		r, size := utf8.DecodeRune(t.bytes[i:])
		switch p := e.unicode.Of(r) & flags; {
		case p.Is(ucd.Dropped | ucd.Nonspacing | ucd.Combining):
		case p.Is(ucd.Space):
			out.bytes = append(out.bytes, ' ')
		case p.Is(ucd.Ideograph):
			out.bytes = append(utf8.AppendRune(append(out.bytes, ' '), r), ' ')
		case r < utf8.RuneSelf:
			out.bytes = append(out.bytes, byte(r|0x20))
		default:
			out.bytes = ucd.AppendLower(out.bytes, r)
		}
		out.align(t, i)
		i += size
		done = i
	}
	if out != t {
		out.keep(t, done, len(t.bytes))
	}
	return out
}

// A rewriter is a Unicode form or a set of rules.
type rewriter interface {
	Append(dst, src []byte) []byte
	AppendAligned(dst []byte, from []int32, src []byte) ([]byte, []int32)
}

func (e *encoder) rewrite(r rewriter, t *text) *text {
	out := e.spare(t)
	if len(t.from) == 0 {
		out.bytes = r.Append(out.bytes, t.bytes)
	} else {
		out.bytes, e.places = r.AppendAligned(out.bytes, e.places[:0], t.bytes)
		out.alignAll(t, e.places)
	}
	return out
}

type unicodeForm struct{ normalize.Form }

func (n unicodeForm) normalize(e *encoder, t *text) *text {
	if n.Span(t.bytes) == len(t.bytes) {
		return t
	}
	return e.rewrite(n.Form, t)
}

// charsMap applies a user's rules. What a rule writes has all of the rule's text as its source.
type charsMap struct{ rules *normalize.CharsMap }

func (n charsMap) normalize(e *encoder, t *text) *text {
	out := e.rewrite(n.rules, t)
	for k := range out.from {
		i := int(e.places[k])
		if _, size := n.rules.Longest(t.bytes[i:]); size > 0 {
			out.from[k] = t.origin(i, i+size)
		}
	}
	return out
}

// nmt removes control characters and turns several others into spaces.
type nmt struct{}

func (nmt) normalize(e *encoder, t *text) *text {
	out := e.spare(t)
	for i, r := range mem.String(t.bytes) {
		switch {
		case r == '\t', r == '\n', r == '\f', r == '\r', r == 0x1680, 0x200B <= r && r <= 0x200F,
			r == 0x2028, r == 0x2029, r == 0x2581, r == 0xFEFF, r == 0xFFFD:
			out.put(t, i, []byte{' '})
		case 0 < r && r < ' ', r == 0x7F, r == 0x8F, r == 0x9F:
		default:
			out.keep(t, i, i+utf8.RuneLen(r))
		}
	}
	return out
}

type strip struct{ left, right bool }

func (n strip) normalize(e *encoder, t *text) *text {
	i, j := 0, len(t.bytes)
	if n.left && !t.continued {
		i = e.spacesAtStart(t.bytes)
	}
	if n.right {
		j -= e.spacesAtEnd(t.bytes[i:])
	}
	out := e.spare(t)
	out.keep(t, i, j)
	return out
}

type prepend []byte

func (n prepend) normalize(e *encoder, t *text) *text {
	if t.continued {
		return t
	}
	out := e.spare(t)
	out.put(t, 0, n)
	out.keep(t, 0, len(t.bytes))
	return out
}

type replace struct {
	pattern pattern
	content []byte
}

func (n replace) normalize(e *encoder, t *text) *text {
	e.matches = n.pattern.find(e, t.bytes, e.matches[:0])
	if len(e.matches) == 0 {
		return t
	}
	out, done := e.spare(t), 0
	for _, m := range e.matches {
		out.keep(t, done, int(m.start))
		done = int(m.end)
		out.put(t, done-1, n.content)
	}
	out.keep(t, done, len(t.bytes))
	return out
}
