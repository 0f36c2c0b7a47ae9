package normalize

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

// A CharsMap is a set of rules that replace one string by another, in the
// compiled form that SentencePiece stores in its models. It is immutable, and
// its zero value has no rules.
type CharsMap struct {
	blob []byte
	trie []node // a double array over the sources
	pool []byte // the targets, each followed by a NUL
	size extent // of all the rules

	// marks holds the characters that are a whole source, or a later part of one.
	marks notable
	joins [utf8.RuneSelf]bool
}

// Bytes returns the compiled rules, which must not be changed.
func (m *CharsMap) Bytes() []byte { return m.blob }

// Len returns the number of rules.
func (m *CharsMap) Len() int { return m.size.rules }

// Joins reports whether the ASCII character c is part of a source with other
// characters. If not, text can be cut on either side of it.
func (m *CharsMap) Joins(c byte) bool { return m.joins[c] }

// Longest returns the target of the longest rule whose source is a prefix of
// text, and the length of that source. The length is 0 if there is no such rule.
func (m *CharsMap) Longest(text []byte) (target []byte, n int) {
	return m.match(text, false)
}

// Shortest is like [CharsMap.Longest], for the shortest such rule.
func (m *CharsMap) Shortest(text []byte) (target []byte, n int) {
	return m.match(text, true)
}

func (m *CharsMap) match(text []byte, shortest bool) (target []byte, n int) {
	trie := m.trie
	if len(trie) == 0 {
		return nil, 0
	}
	base, found := trie[0].offset(), uint32(0)
	for i, c := range text {
		at := base ^ uint32(c)
		child := trie[at]
		if child.label() != uint32(c) || c == 0 {
			break
		}
		base = at ^ child.offset()
		if child.endsSource() {
			if found, n = base, i+1; shortest {
				break
			}
		}
	}
	if n == 0 {
		return nil, 0
	}
	return m.target(found), n
}

// target returns the target of the source that leads to base.
func (m *CharsMap) target(base uint32) []byte {
	rest := m.pool[m.trie[base].value():]
	return slices.Clip(rest[:bytes.IndexByte(rest, 0)])
}

// Append rewrites src from left to right, by the longest rule at each place, and
// appends the result to dst. A byte that is not UTF-8 becomes U+FFFD.
func (m *CharsMap) Append(dst, src []byte) []byte {
	out := output{text: dst}
	m.rewrite(&out, src)
	return out.text
}

// AppendAligned is [CharsMap.Append], and for each byte that it appends to dst,
// it appends to from the offset in src at which its rule or character began.
func (m *CharsMap) AppendAligned(dst []byte, from []int32, src []byte) ([]byte, []int32) {
	out := output{text: dst, from: from, aligned: true}
	m.rewrite(&out, src)
	return out.text, out.from
}

// Span returns the length of a prefix of src in which no rule begins. It is all
// of src if no character there is a source, or the later part of one.
func (m *CharsMap) Span(src []byte) int {
	previous, next := m.skip(src, 0)
	if next == len(src) {
		return next
	}
	return previous
}

func (m *CharsMap) rewrite(out *output, src []byte) {
	written := 0
	for at := 0; at < len(src); {
		var last int
		for at, last = m.skip(src, at); at <= last && at < len(src); {
			target, n := m.match(src[at:], false)
			if n == 0 {
				if r, size := utf8.DecodeRune(src[at:]); r != utf8.RuneError || size > 1 {
					at += size
					continue
				}
				target, n = []byte("\uFFFD"), 1
			}
			out.keep(src, written, at)
			out.replace(target, at)
			at += n
			written = at
		}
	}
	out.keep(src, written, len(src))
}

// skip finds the next character that is notable, invalid or too high for the
// table, and the last one that it passed on the way. Decoding by hand here saves
// a call for each character.
func (m *CharsMap) skip(src []byte, at int) (previous, next int) {
	for previous = at; at < len(src); {
		lead := uint16(src[at])
		switch {
		case lead < utf8.RuneSelf:
			if m.marks[lead] {
				return previous, at
			}
			previous, at = at, at+1
		case 0xC2 <= lead && lead < 0xE0 && at+1 < len(src):
			second := uint16(src[at+1] ^ 0x80)
			if second >= 0x40 || m.marks[lead&0x1F<<6|second] {
				return previous, at
			}
			previous, at = at, at+2
		case lead&0xF0 == 0xE0 && at+2 < len(src):
			second, third := uint16(src[at+1]^0x80), uint16(src[at+2]^0x80)
			r := lead<<12 | second<<6 | third
			if second|third >= 0x40 || r < 0x800 || r&0xF800 == 0xD800 || m.marks[r] {
				return previous, at
			}
			previous, at = at, at+3
		default:
			return previous, at
		}
	}
	return at, at
}

func (m *CharsMap) notable() *notable { return &m.marks }
