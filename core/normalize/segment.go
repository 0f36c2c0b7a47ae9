package normalize

import (
	"slices"
	"unicode/utf8"
)

// A unit is a character of the segment that is being normalized.
type unit struct {
	code     rune  // for a byte that is not UTF-8, its negative
	class    uint8 // canonical combining class
	combines bool  // whether it is the second half of any composite
	sources  uint8 // how many characters of the source it stands for
}

// shortRun is the most marks that are sorted by insertion.
const shortRun = 32

// decompose appends the full decomposition of the segment at src[start:], and
// returns where that ends.
func (e *edition) decompose(units []unit, f Form, src []byte, start int) ([]unit, int) {
	at := start
	for at < len(src) {
		r, size := utf8.DecodeRune(src[at:])
		p := e.lookup(r)
		if at > start && p.flags&f.joins() == 0 {
			break
		}
		first := len(units)
		switch parts := characters[p.index].decomposition(f); {
		case parts != "":
			for _, part := range parts {
				units = append(units, newUnit(part, e.lookup(part)))
			}
		case within(r, syllableBase, syllableCount):
			s := r - syllableBase
			units = append(units,
				unit{code: leadBase + s/(vowelCount*trailCount)},
				unit{code: vowelBase + s/trailCount%vowelCount, combines: true})
			if trail := s % trailCount; trail != 0 {
				units = append(units, unit{code: trailBase + trail, combines: true})
			}
		case r == utf8.RuneError && size == 1:
			units = append(units, unit{code: -rune(src[at])})
		default:
			units = append(units, newUnit(r, p))
		}
		units[first].sources = 1
		at += size
	}
	return units, at
}

func newUnit(r rune, p properties) unit {
	return unit{code: r, class: p.class, combines: p.flags&NFC.mayChange() != 0}
}

// reorder sorts each run of marks by class, keeping the order of equals.
func reorder(units []unit) {
	for start := 0; start < len(units); start++ {
		end := start
		for end < len(units) && units[end].class != 0 {
			end++
		}
		if end-start > shortRun {
			countingSort(units[start:end])
		}
		for i := start + 1; i < end; i++ {
			for j := i; j > start && units[j-1].class > units[j].class; j-- {
				units[j-1], units[j] = units[j], units[j-1]
			}
		}
		start = end
	}
}

func countingSort(marks []unit) {
	var next [257]int
	for _, mark := range marks {
		next[int(mark.class)+1]++
	}
	for class := range 256 {
		next[class+1] += next[class]
	}
	for _, mark := range slices.Clone(marks) {
		marks[next[mark.class]] = mark
		next[mark.class]++
	}
}

// compose merges each unit into the last starter where Unicode allows it.
func (e *edition) compose(units []unit) []unit {
	kept, starter := 0, -1
	for _, u := range units {
		if u.combines && starter >= 0 && (starter == kept-1 || units[kept-1].class < u.class) {
			if composite := e.combine(units[starter].code, u.code); composite != 0 {
				units[starter].code = composite
				units[starter].sources += u.sources
				continue
			}
		}
		if u.class == 0 {
			starter = kept
		}
		units[kept] = u
		kept++
	}
	return units[:kept]
}
