// Package intern numbers distinct strings, with no Go string or pointer for each.
package intern

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"

	"github.com/zeebo/xxh3"

	"github.com/batchloom/batchloom/core/internal/mem"
)

// A key stands for a string. One of up to 15 bytes is its own key, with its
// length in the top byte; a longer one has its hash, and is compared in full.
type key struct{ low, high uint64 }

const (
	longestInline = 15
	longKey       = 0xFF << 56
)

// masks[n] keeps the first n bytes of a key.
var masks = func() (m [longestInline + 1]key) {
	for n := range m {
		m[n] = key{1<<(8*min(n, 8)) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return m
}()

// seed keeps a crafted file from filling one run of slots.
var seed = key{rand.Uint64(), rand.Uint64() | 1<<63}

// A Table numbers strings from 0 in the order they are added. The zero Table is empty.
type Table struct {
	slots []uint32 // open addressing: a code plus one, or 0 if free; at most half full
	keys  []key    // by code
	ends  []int    // by code, into text
	text  []byte
}

// Len returns the number of distinct strings.
func (t *Table) Len() int { return len(t.keys) }

// Add returns the code of s, which it copies if it is new. It is fastest when
// s has a capacity of 16 or more, as a piece of a larger buffer has.
func (t *Table) Add(s []byte) uint32 {
	var k key
	if len(s) > longestInline {
		k = key{xxh3.HashSeed(s, seed.low), longKey}
	} else {
		wide := s
		if cap(s) < 16 {
			var padded [16]byte
			copy(padded[:], s)
			wide = padded[:]
		}
		wide = wide[:16]
		mask := &masks[len(s)]
		k.low = binary.LittleEndian.Uint64(wide) & mask.low
		k.high = binary.LittleEndian.Uint64(wide[8:])&mask.high | uint64(len(s))<<56
	}
	if slots := t.slots; len(slots) > 0 {
		for at := k.hash(); ; at++ {
			code := slots[at&uint(len(slots)-1)] - 1
			if int(code) >= len(t.keys) {
				break
			}
			if t.keys[code] == k && (k.high != longKey || t.Value(code) == string(s)) {
				return code
			}
		}
	}
	return t.insert(k, s)
}

// AddString is Add for a string.
func (t *Table) AddString(s string) uint32 { return t.Add(mem.Bytes(s)) }

func (k key) hash() uint {
	high, low := bits.Mul64(k.low^seed.low, k.high^seed.high)
	return uint((high ^ low) * 0x9E3779B97F4A7C15 >> 32)
}

func (t *Table) insert(k key, s []byte) uint32 {
	code := len(t.keys)
	t.text = append(roomFor(t.text, len(s)), s...)
	t.ends = append(roomFor(t.ends, 1), len(t.text))
	t.keys = append(roomFor(t.keys, 1), k)
	unplaced := code
	if 2*len(t.keys) > len(t.slots) {
		t.slots, unplaced = make([]uint32, max(4096, 4*len(t.slots))), 0
	}
	mask := uint(len(t.slots) - 1)
	for i := unplaced; i <= code; i++ {
		at := t.keys[i].hash()
		for t.slots[at&mask] != 0 {
			at++
		}
		t.slots[at&mask] = uint32(i) + 1
	}
	return uint32(code)
}

// roomFor grows s in long strides. Room that is never used costs no memory,
// while each array left behind has had its pages touched.
func roomFor[T any](s []T, n int) []T {
	if len(s)+n <= cap(s) {
		return s
	}
	return append(make([]T, 0, 2*len(s)+min(14*len(s), 1<<18)+n+256), s...)
}

// Value returns the string that has the given code.
func (t *Table) Value(code uint32) string {
	start := 0
	if code > 0 {
		start = t.ends[code-1]
	}
	return mem.String(t.text[start:t.ends[code]])
}

// Values returns all the strings, by code.
func (t *Table) Values() []string {
	values := make([]string, t.Len())
	for code := range values {
		values[code] = t.Value(uint32(code))
	}
	return values
}

// Merge adds other's strings, and returns their codes here by their codes there.
func (t *Table) Merge(other *Table) []uint32 {
	codes := make([]uint32, other.Len())
	start := 0
	for code, end := range other.ends {
		codes[code] = t.Add(other.text[start:end])
		start = end
	}
	return codes
}
