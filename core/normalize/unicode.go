package normalize

import (
	"sync"
	"unicode/utf8"
)

//go:generate env GOTOOLCHAIN=go1.27.0 go run gen.go

// A character has a combining class, a decomposition, or both. Hangul
// syllables are not listed, because they decompose by arithmetic.
type character struct {
	code                  rune
	class                 uint8
	afterUnicode9         bool
	canonical, compatible span // full decompositions; empty for none
}

// A span is a part of the constant decompositions. Unlike a string it holds no
// pointer, so the tables cost nothing when the library is loaded.
type span struct{ start, end uint16 }

type composition struct{ first, second, result rune }

type folding struct{ from, to rune }

// decomposition returns what c becomes in NFD or NFKD, or "" if it stays.
func (c *character) decomposition(f Form) string {
	s := c.canonical
	if f&compatible != 0 {
		s = c.compatible
	}
	return decompositions[s.start:s.end]
}

const (
	leadBase, leadCount   = 0x1100, 19
	vowelBase, vowelCount = 0x1161, 21
	trailBase, trailCount = 0x11A7, 28 // trail 0 means none
	syllableBase          = 0xAC00
	syllableCount         = leadCount * vowelCount * trailCount
)

func within(r, base, count rune) bool { return uint32(r-base) < uint32(count) }

// properties is all that the forms need to know about a code point.
// The zero value describes one that nothing affects.
type properties struct {
	class uint8  // canonical combining class; 0 for a starter
	flags uint8  // see [Form.mayChange] and [Form.joins]
	index uint16 // in characters
}

// mayChange is the flag of characters that f changes, at least in some places.
func (f Form) mayChange() uint8 { return 1 << (f & NFKC) }

// joins is the flag of characters that f may reorder or compose with what
// precedes them. Any other character starts an independent segment.
func (f Form) joins() uint8 { return 16 << (f & NFKC) }

// An edition is the tables of one version of Unicode, arranged for look-up.
type edition struct {
	composites map[uint64]rune     // first, since the collector scans up to the last pointer
	properties [0x30000]properties // no later code point is affected
	notable    [NFKC + 1]struct {
		once  sync.Once
		marks notable
	}
}

// The editions are on the heap, since the collector scans all of a global that holds a pointer.
var latest, ninth = lazyEdition(false), lazyEdition(true)

func lazyEdition(old bool) func() *edition {
	return sync.OnceValue(func() *edition {
		e := new(edition)
		e.build(old)
		return e
	})
}

func (f Form) edition() *edition {
	if f&unicode9 != 0 {
		return ninth()
	}
	return latest()
}

func (e *edition) lookup(r rune) properties {
	if uint32(r) < uint32(len(e.properties)) {
		return e.properties[r]
	}
	return properties{}
}

// build fills the tables. Unicode never changes how an assigned character is
// normalized, so an older edition is the latest one without its newer characters.
func (e *edition) build(old bool) {
	for i := range characters {
		if c := &characters[i]; !old || !c.afterUnicode9 {
			e.properties[c.code] = properties{class: c.class, index: uint16(i)}
			if c.class != 0 {
				e.properties[c.code].flags = NFD.joins() | NFKD.joins() | NFC.joins() | NFKC.joins()
			}
		}
	}

	combining := NFC.mayChange() | NFC.joins() | NFKC.mayChange() | NFKC.joins()
	composite := make([]bool, len(characters))
	e.composites = make(map[uint64]rune, len(compositions))
	for _, c := range &compositions {
		if index := e.properties[c.result].index; index != 0 {
			e.composites[pair(c.first, c.second)] = c.result
			e.properties[c.second].flags |= combining
			composite[index] = true
		}
	}
	for i := range rune(vowelCount) {
		e.properties[vowelBase+i].flags = combining
	}
	for i := range rune(trailCount - 1) {
		e.properties[trailBase+1+i].flags = combining
	}
	for i := range rune(syllableCount) {
		e.properties[syllableBase+i].flags = NFD.mayChange() | NFKD.mayChange()
	}

	for i := range characters {
		c := &characters[i]
		p := &e.properties[c.code]
		for f := NFD; f <= NFKC && p.index != 0; f++ {
			parts := c.decomposition(f)
			if parts == "" {
				continue
			}
			first, _ := utf8.DecodeRuneInString(parts)
			p.flags |= e.properties[first].flags & f.joins()
			returns := f&composed != 0 && composite[i] && parts == c.decomposition(NFD)
			if !returns || p.flags&f.joins() != 0 {
				p.flags |= f.mayChange()
			}
		}
	}
}

func pair(first, second rune) uint64 { return uint64(first)<<32 | uint64(second) }

// combine returns the character made of first and second, or 0.
func (e *edition) combine(first, second rune) rune {
	switch {
	case within(second, vowelBase, vowelCount) && within(first, leadBase, leadCount):
		return syllableBase + ((first-leadBase)*vowelCount+second-vowelBase)*trailCount
	case within(second, trailBase+1, trailCount-1) &&
		within(first, syllableBase, syllableCount) && (first-syllableBase)%trailCount == 0:
		return first + second - trailBase
	}
	return e.composites[pair(first, second)]
}
