package normalize

import (
	"slices"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/internal/mem"
)

// A Rewriter is a [Form] or a [*CharsMap].
type Rewriter interface {
	// Append appends the rewritten src to dst.
	Append(dst, src []byte) []byte

	notable() *notable
}

// notable marks the characters that a Rewriter may change, or take together with
// what precedes them. So text can be cut before any other character, and that
// character stays unless a notable one follows. All beyond the table are notable.
type notable [1 << 16]bool

// lacks reports whether r is a character, and not a notable one.
func (n *notable) lacks(r rune) bool { return uint32(r) < 1<<16 && !n[r] && r&0xF800 != 0xD800 }

// Cut returns the first position in codes at which a text that holds them can be
// cut into parts that are rewritten separately, or -1.
func Cut(r Rewriter, codes []rune) int { return slices.IndexFunc(codes, r.notable().lacks) }

// A RuneBuffer rewrites text that is held as code points, as Python holds it.
// Converting all of it to UTF-8 and back would take longer than the rewriting,
// so it converts only the stretches that may change. The zero value is ready.
type RuneBuffer struct {
	result        []rune
	stretch       []rune
	before, after []byte
	memos         [1 << memoBits]memo
}

const memoBits = 12

// A memo recalls what became of a short stretch. Text repeats a few over and over.
type memo struct {
	owner  *notable // stands for the Rewriter
	source uint64   // up to three code points below 1<<16, after a 1
	length int32
	target [3]rune
}

// Rewrite returns src if r leaves it alone, and otherwise a result that is valid
// until the next call. It refuses what [UTF8] refuses.
func (b *RuneBuffer) Rewrite(r Rewriter, src []rune) (result []rune, changed bool, _ error) {
	marks := r.notable()
	result, written := b.result[:0], 0
	for end := marks.next(src, 0); end < len(src); end = marks.next(src, end) {
		start := max(end-1, 0)
		for end < len(src) && !marks.lacks(src[end]) {
			end++
		}
		target, ok := b.recall(r, marks, src[start:end])
		if !ok {
			return nil, false, validateRunes(src)
		}
		if !slices.Equal(target, src[start:end]) {
			result, written = append(append(result, src[written:start]...), target...), end
		}
	}
	if written == 0 {
		return src, false, nil
	}
	b.result = append(result, src[written:]...)
	return b.result, !slices.Equal(b.result, src), nil
}

// recall is convert behind the memos.
func (b *RuneBuffer) recall(r Rewriter, owner *notable, stretch []rune) (target []rune, ok bool) {
	source := uint64(1)
	for i, c := range stretch {
		if i == 3 || uint32(c) >= 1<<16 {
			return b.convert(r, stretch)
		}
		source = source<<16 | uint64(c)
	}
	m := &b.memos[source*0x9E3779B97F4A7C15>>(64-memoBits)]
	if m.source == source && m.owner == owner {
		return m.target[:m.length], true
	}
	if target, ok = b.convert(r, stretch); ok && len(target) <= len(m.target) {
		m.owner, m.source, m.length = owner, source, int32(copy(m.target[:], target))
	}
	return target, ok
}

// convert rewrites a stretch by way of UTF-8, unless it has no such form.
func (b *RuneBuffer) convert(r Rewriter, stretch []rune) (target []rune, ok bool) {
	b.before, b.stretch = b.before[:0], b.stretch[:0]
	for _, c := range stretch {
		if !utf8.ValidRune(c) {
			return nil, false
		}
		b.before = utf8.AppendRune(b.before, c)
	}
	b.after = r.Append(b.after[:0], b.before)
	for _, c := range mem.String(b.after) {
		b.stretch = append(b.stretch, c)
	}
	return b.stretch, true
}

// next returns the position of the first notable code point from at, or len(src).
func (n *notable) next(src []rune, at int) int {
	for ; at+4 <= len(src); at += 4 {
		// Below 0x8000 there are no surrogates to look for.
		r := (*[4]rune)(src[at:])
		if uint32(r[0]|r[1]|r[2]|r[3]) >= 0x8000 || n[uint16(r[0])] || n[uint16(r[1])] || n[uint16(r[2])] || n[uint16(r[3])] {
			break
		}
	}
	for i, r := range src[at:] {
		if !n.lacks(r) {
			return at + i
		}
	}
	return len(src)
}
