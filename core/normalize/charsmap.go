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

	// plain marks the ASCII characters at which no rule applies if ASCII follows.
	plain [256]bool
	// continues marks the bytes that occur in a source after its first.
	continues [256]bool
}

// Bytes returns the compiled rules, which must not be changed.
func (m *CharsMap) Bytes() []byte { return m.blob }

// Len returns the number of rules.
func (m *CharsMap) Len() int { return m.size.rules }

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

func (m *CharsMap) rewrite(out *output, src []byte) {
	written := 0
	for at := 0; at < len(src); {
		if m.plain[src[at]] && (at+1 == len(src) || src[at+1] < utf8.RuneSelf) {
			at++
			continue
		}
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
	out.keep(src, written, len(src))
}

func (m *CharsMap) startsAfresh(text string) bool { return !m.continues[text[0]] }
