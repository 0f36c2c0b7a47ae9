// Package wordcache cuts text into chunks, roughly words, and remembers their ids.
//
// Nearly every word of a text has been seen before, so encoding is a matter of
// finding chunks and copying ids. A [Block] of text goes through four loops,
// each without a branch that depends on the text: mark the cuts, list them,
// hash the chunks, and probe the cache while fetching buckets further ahead.
package wordcache

import "slices"

const (
	// Bytes that the kernels may read beyond the text.
	textPadding = 64
	// How many chunks ahead the probe fetches buckets.
	lookAhead = 24
)

// A Block is some kilobytes of text, made of segments that no chunk spans.
type Block struct {
	text    []byte
	starts  []int32  // of the segments
	marks   []uint64 // a bit per byte, set where a chunk starts
	cuts    []int32  // chunk i is text[cuts[i]:cuts[i+1]]
	buckets []uint32 // per chunk, in table
	table   *table
}

// Reset empties the block.
func (b *Block) Reset() { b.text, b.starts, b.table = b.text[:0], b.starts[:0], nil }

// Size returns the number of bytes in the block.
func (b *Block) Size() int { return len(b.text) }

// Add appends a segment, which must not be empty. A marker other than 0 is put
// before it, as part of its first chunk.
func (b *Block) Add(marker byte, segment []byte) {
	start := int32(len(b.text))
	if marker != 0 {
		b.text = append(b.text, marker)
		start = ^start
	}
	b.starts = append(b.starts, start)
	b.text = append(b.text, segment...)
}

// Cut divides the segments into chunks.
func (b *Block) Cut(rule *Rule) {
	size := len(b.text)
	words := size/64 + 1
	b.text = slices.Grow(b.text, textPadding+textPadding)
	b.marks = slices.Grow(b.marks[:0], words)[:words]
	mark(rule, b.text[:64*words], b.marks)
	for _, start := range b.starts {
		if start < 0 {
			start = ^start
			b.marks[(start+1)>>6] &^= 1 << ((start + 1) & 63)
		}
		b.marks[start>>6] |= 1 << (start & 63)
	}
	end := uint64(1) << (size & 63)
	b.marks[words-1] = b.marks[words-1]&(end-1) | end
	b.cuts = slices.Grow(b.cuts[:0], count(b.marks)+64)
	b.cuts = b.cuts[:list(b.marks, b.cuts[:cap(b.cuts)])]
}

// Chunks returns the number of chunks.
func (b *Block) Chunks() int { return len(b.cuts) - 1 }

// Start returns where chunk i starts. For i = [Block.Chunks], it is the block's size.
func (b *Block) Start(i int) int { return int(b.cuts[i]) }

// Text returns the chunks from i up to j.
func (b *Block) Text(i, j int) []byte { return b.text[b.cuts[i]:b.cuts[j]] }

// Hash prepares the chunks for [Block.Probe] in the table that u is using.
func (b *Block) Hash(u *User) {
	n := b.Chunks()
	b.table = u.table
	b.buckets = slices.Grow(b.buckets[:0], n+lookAhead)[:n+lookAhead]
	hash(b.text[:len(b.text)+textPadding], b.cuts, b.buckets[:n], b.table.shift)
}

// Probe appends the ids of chunk i and those after it, as far as byte end or
// the first chunk that has no bucket entry. It returns the chunk where it stopped.
func (b *Block) Probe(ids []int32, i, end int) ([]int32, int) {
	ids = slices.Grow(ids, inlineIDs*min(b.Chunks()-i, end-b.Start(i)))
	chunks, added := probe(b.table.buckets, b.text[:len(b.text)+textPadding], b.cuts[i:], b.buckets[i:], ids[len(ids):cap(ids)], end)
	return ids[:len(ids)+added], i + chunks
}
