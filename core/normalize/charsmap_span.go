package normalize

// Span returns the length of a prefix of src in which no rule begins. It is all
// of src if no character there is a source, or the later part of one.
func (m *CharsMap) Span(src []byte) int {
	previous, next := m.skip(src, 0)
	if next == len(src) {
		return next
	}
	return previous
}
