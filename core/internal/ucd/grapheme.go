package ucd

// JoinsNext reports whether a character shares a grapheme cluster with a space after it.
func (p Properties) JoinsNext() bool { return p&graphemeMask == prepend }

// Grapheme returns the size of the first extended grapheme cluster of text,
// which must be valid UTF-8 and not empty. The rules are those of Unicode's Annex 29.
func (t *Table) Grapheme(text []byte) int {
	last, size := t.First(text)
	if last&graphemeMask == control {
		if len(text) > 1 && text[0] == '\r' && text[1] == '\n' {
			return 2
		}
		return size
	}
	// Whether the cluster so far ends in a picture and its marks, in a
	// consonant and its marks, and whether a linker is among those.
	picture, syllable, linked := last.Is(pictographic), last.Is(consonant), false
	flags := 0
	for size < len(text) {
		next, n := t.First(text[size:])
		before, after := last&graphemeMask, next&graphemeMask
		if before == regional {
			flags++
		}
		switch {
		case after == control:
			return size
		case after == extend, after == joiner, after == spacingMark, before == prepend:
		case after >= hangulL && before >= hangulL && continuesHangul(before, after):
		case linked && next.Is(consonant):
		case picture && before == joiner && next.Is(pictographic):
		case before == regional && after == regional && flags == 1:
		default:
			return size
		}
		picture = next.Is(pictographic) || picture && before != joiner && (after == extend || after == joiner)
		linked = syllable && next.Is(linker) || linked && next.Is(joinable)
		syllable = next.Is(consonant) || syllable && next.Is(linker|joinable)
		last, size = next, size+n
	}
	return size
}

func continuesHangul(before, after Properties) bool {
	switch before {
	case hangulL:
		return after != hangulT
	case hangulLV, hangulV:
		return after == hangulV || after == hangulT
	}
	return after == hangulT
}
