// Package normalize rewrites text: by Unicode's normalization forms ([Form]),
// and by SentencePiece's rules ([CharsMap]).
//
// Token ids depend on the results, so they come from pinned tables and not from
// the toolchain. Unlike golang.org/x/text, the forms put no U+034F into long
// runs of marks, since no reference tokenizer does.
package normalize

import (
	"encoding/binary"
	"strings"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/fault"
)

// A Form is a Unicode normalization form. Its methods take time in proportion
// to their input, and copy bytes that are not UTF-8 unchanged.
type Form uint8

// The four forms.
const (
	NFD  Form = 0
	NFC       = composed
	NFKD      = compatible
	NFKC      = compatible | composed
)

const (
	composed Form = 1 << iota
	compatible
	unicode9
)

// ParseForm returns the form with a name such as "NFC", in any letter case.
func ParseForm(name string) (Form, error) {
	for f := range NFKC + 1 {
		if strings.EqualFold(name, f.String()) {
			return f, nil
		}
	}
	return 0, fault.Argumentf("unknown normalization form %s; use NFC, NFD, NFKC or NFKD", fault.Quote(name))
}

func (f Form) String() string { return [...]string{"NFD", "NFC", "NFKD", "NFKC"}[f&NFKC] }

// Unicode9 returns f as Unicode 9.0 defines it, leaving later characters alone.
// That is what Hugging Face's tokenizers do.
func (f Form) Unicode9() Form { return f | unicode9 }

// Append appends the normalized src to dst.
func (f Form) Append(dst, src []byte) []byte {
	out := output{text: dst}
	f.rewrite(&out, src)
	return out.text
}

// AppendAligned is [Form.Append], and for each byte that it appends to dst, it
// appends to from the offset of a character in src.
//
// The characters are paired off in order, as by Hugging Face's tokenizers. So
// the parts of a decomposition share their source, a composite takes the first
// of its sources, and reordered marks keep the offsets of their new places.
func (f Form) AppendAligned(dst []byte, from []int32, src []byte) ([]byte, []int32) {
	out := output{text: dst, from: from, aligned: true}
	f.rewrite(&out, src)
	return out.text, out.from
}

// Span returns the length of a prefix of src that f leaves as it is, and after
// which it can start afresh. If that is all of src, src is normalized.
func (f Form) Span(src []byte) int {
	if skipASCII(src, 0) == len(src) {
		return len(src)
	}
	return f.edition().span(f, src)
}

func (f Form) rewrite(out *output, src []byte) {
	if skipASCII(src, 0) == len(src) {
		out.keep(src, 0, len(src))
		return
	}
	e := f.edition()
	units := make([]unit, 0, shortRun)
	for at := 0; at < len(src); {
		start := at + e.span(f, src[at:])
		out.keep(src, at, start)
		units, at = e.decompose(units[:0], f, src, start)
		reorder(units)
		if f&composed != 0 {
			units = e.compose(units)
		}
		out.write(units, src, start)
	}
}

func (f Form) notable() *notable {
	e := f.edition()
	table := &e.notable[f&NFKC]
	table.once.Do(func() {
		for r := range &table.marks {
			table.marks[r] = e.properties[r].flags&(f.mayChange()|f.joins()) != 0
		}
	})
	return &table.marks
}

// span is the quick check of Unicode Standard Annex 15.
func (e *edition) span(f Form, src []byte) int {
	mayChange, joins := f.mayChange(), f.joins()
	segment, previous := 0, uint8(0)
	for at := 0; at < len(src); {
		if src[at] < utf8.RuneSelf {
			at = skipASCII(src, at+1)
			segment, previous = at-1, 0
			continue
		}
		r, size := utf8.DecodeRune(src[at:])
		p := e.lookup(r)
		if p.flags&joins == 0 {
			segment = at
		}
		if p.flags&mayChange != 0 || p.class != 0 && p.class < previous {
			return segment
		}
		at, previous = at+size, p.class
	}
	return len(src)
}

// skipASCII returns the first offset from at that holds no ASCII, or len(src).
func skipASCII(src []byte, at int) int {
	for at+8 <= len(src) && binary.LittleEndian.Uint64(src[at:])&0x8080808080808080 == 0 {
		at += 8
	}
	for at < len(src) && src[at] < utf8.RuneSelf {
		at++
	}
	return at
}
