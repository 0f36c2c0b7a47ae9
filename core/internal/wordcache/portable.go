package wordcache

import (
	"encoding/binary"
	"math/bits"
)

// markPortable sets bit i of marks if the rule cuts before text[i], and bit 0 always.
func markPortable(rule *Rule, text []byte, marks []uint64) {
	row := byte(0xFF)
	for i := range marks {
		var word uint64
		for j, b := range text[64*i:][:64] {
			class := rule.class[b] & 7
			word |= uint64(row>>class&1) << j
			row = rule.cuts[class]
		}
		marks[i] = word
	}
}

func count(marks []uint64) (n int) {
	for _, word := range marks {
		n += bits.OnesCount64(word)
	}
	return n
}

// listPortable writes the places of the set bits and returns their number.
// The vector kernel needs room for 64 more.
func listPortable(marks []uint64, cuts []int32) (n int) {
	for i, word := range marks {
		for ; word != 0; word &= word - 1 {
			cuts[n] = int32(64*i + bits.TrailingZeros64(word))
			n++
		}
	}
	return n
}

// key returns the key of the first size bytes of text, which has at least 16.
// All longer chunks share one key, which is never entered.
func key(text []byte, size int) (low, high uint64) {
	n := uint(min(size, inlineBytes+1))
	if n > inlineBytes {
		return 0, uint64(n) << 56
	}
	low = binary.LittleEndian.Uint64(text) & (1<<(8*n) - 1)
	high = binary.LittleEndian.Uint64(text[8:]) & (1<<(8*(max(n, 8)-8)) - 1)
	return low, high | uint64(n)<<56
}

// Two odd numbers with well-mixed bits.
const (
	lowFactor  = 0x9E3779B97F4A7C15
	highFactor = 0xC2B2AE3D27D4EB4F
)

// mix hashes a key, less its size, into the top bits of the result.
func mix(low, high uint64) uint64 { return low*lowFactor + high&(1<<56-1)*highFactor }

// hashPortable finds the bucket of each chunk.
func hashPortable(text []byte, cuts []int32, buckets []uint32, shift uint) {
	for i := range buckets {
		buckets[i] = uint32(mix(key(text[cuts[i]:], int(cuts[i+1]-cuts[i]))) >> shift)
	}
}

// probePortable copies out the ids of chunks until one starts at end or is not
// found. There must be room for four ids per chunk.
func probePortable(table []bucket, text []byte, cuts []int32, buckets []uint32, ids []int32, end int) (chunks, added int) {
	for ; int(cuts[chunks]) < end; chunks++ {
		low, high := key(text[cuts[chunks]:], int(cuts[chunks+1]-cuts[chunks]))
		b, j := &table[buckets[chunks]], 0
		if b.keys[0][1].Load() != high || b.keys[0][0].Load() != low {
			if j = 1; b.keys[1][1].Load() != high || b.keys[1][0].Load() != low {
				break
			}
		}
		first, second := b.values[j][0].Load(), b.values[j][1].Load()
		out := ids[added:][:inlineIDs]
		out[0], out[1] = int32(first&MaxID), int32(first>>32&MaxID)
		out[2], out[3] = int32(second&MaxID), int32(second>>32&MaxID)
		added += int(second >> 56)
	}
	return chunks, added
}
