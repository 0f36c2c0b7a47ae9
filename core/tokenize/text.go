package tokenize

import "slices"

// A span is a half-open range of bytes or of code points.
type span struct{ start, end int32 }

// A text is a chunk on its way through the pipeline. It is valid UTF-8.
type text struct {
	bytes []byte
	// from has the source characters of each byte, or is empty if nobody asks.
	from []span
	// continued means that a cut, and not the start of a segment, comes before it.
	continued bool
}

// reset empties t to receive a rewriting of src from byte i.
func (t *text) reset(src *text, i int) *text {
	t.bytes, t.from, t.continued = t.bytes[:0], t.from[:0], src.continued && i == 0
	return t
}

// keep appends src[i:j].
func (t *text) keep(src *text, i, j int) {
	t.bytes = append(t.bytes, src.bytes[i:j]...)
	if len(src.from) > 0 {
		t.from = append(t.from, src.from[i:j]...)
	}
}

// put appends s in the place of the character that has byte i of src.
func (t *text) put(src *text, i int, s []byte) {
	t.bytes = append(t.bytes, s...)
	t.align(src, i)
}

// align gives the bytes that have no source yet that of byte i of src. Like
// Hugging Face, it gives an empty one to those that come before all of src.
func (t *text) align(src *text, i int) {
	if len(src.from) == 0 {
		return
	}
	var origin span
	if i >= 0 {
		origin = src.from[i]
	}
	for len(t.from) < len(t.bytes) {
		t.from = append(t.from, origin)
	}
}

// alignAll gives each byte the source of the byte of src that places names.
func (t *text) alignAll(src *text, places []int32) {
	t.from = slices.Grow(t.from, len(places))
	for _, i := range places {
		t.from = append(t.from, src.from[i])
	}
}

// origin returns the source characters of bytes i to j.
func (t *text) origin(i, j int) span {
	if i == j {
		return span{t.from[i].start, t.from[i].start}
	}
	return span{t.from[i].start, t.from[j-1].end}
}

// charSize returns the size of the character that begins with b.
func charSize(b byte) int { return int(uint64(0x4322_1111_1111_1111) >> (b >> 4 * 4) & 15) }
