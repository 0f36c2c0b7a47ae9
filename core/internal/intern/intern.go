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
// length in the last byte, and is stored nowhere else. A longer one has its
// hash in low, and in high the mark longKey and its number among the long ones.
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
	slots    []uint32 // open addressing: a code plus one, or 0 if free; at most half full
	keys     []key    // by code
	longEnds []int    // of the long strings, in longText
	longText []byte
	memo     *memo
}

// Len returns the number of distinct strings.
func (t *Table) Len() int { return len(t.keys) }

// Add returns the code of s, which it copies if it is new. It is fastest when
// s has a capacity of 16 or more, as a piece of a larger buffer has.
func (t *Table) Add(s []byte) uint32 {
	if len(s) > longestInline || cap(s) < 16 {
		return t.addOther(s)
	}
	wide, mask := s[:16], &masks[len(s)]
	k := key{binary.LittleEndian.Uint64(wide) & mask.low, binary.LittleEndian.Uint64(wide[8:])&mask.high | uint64(len(s))<<56}
	if slots, keys := t.slots, t.keys; len(slots) > 0 {
		for at := k.hash(); ; at++ {
			code := slots[at&uint(len(slots)-1)] - 1
			if int(code) >= len(keys) {
				break
			}
			if keys[code] == k {
				return code
			}
		}
	}
	return t.insert(k)
}

func (t *Table) addOther(s []byte) uint32 {
	if len(s) <= longestInline {
		var padded [16]byte
		return t.Add(padded[:copy(padded[:], s)])
	}
	k := key{xxh3.HashSeed(s, seed.low), longKey}
	for at := k.hash(); len(t.slots) > 0; at++ {
		code := t.slots[at&uint(len(t.slots)-1)] - 1
		if int(code) >= len(t.keys) {
			break
		}
		if t.keys[code].low == k.low && t.Value(code) == string(s) {
			return code
		}
	}
	k.high |= uint64(len(t.longEnds))
	t.longText = append(roomFor(t.longText, len(s)), s...)
	t.longEnds = append(roomFor(t.longEnds, 1), len(t.longText))
	return t.insert(k)
}

// AddString is Add for a string.
func (t *Table) AddString(s string) uint32 { return t.Add(mem.Bytes(s)) }

func (k key) hash() uint {
	high, low := bits.Mul64(k.low^seed.low, min(k.high, longKey)^seed.high)
	return uint((high ^ low) * 0x9E3779B97F4A7C15 >> 32)
}

func (t *Table) insert(k key) uint32 {
	code := len(t.keys)
	t.keys = append(roomFor(t.keys, 1), k)
	unplaced := code
	if n := len(t.slots); 2*len(t.keys) > n {
		// Small tables grow faster, where a sparse one costs less than rehashing.
		t.slots, unplaced = mem.Make[uint32](max(4096, 2*n, min(16*n, 1<<16))), 0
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

// roomFor grows s by doubling; append's smaller steps copy five times as much.
func roomFor[T any](s []T, n int) []T {
	if len(s)+n <= cap(s) {
		return s
	}
	return append(mem.Raw[T](2*len(s) + n + 64)[:0], s...)
}

// Value returns the string that has the given code.
func (t *Table) Value(code uint32) string { return mem.String(t.bytes(code)) }

func (t *Table) bytes(code uint32) []byte {
	k := t.keys[code : code+1]
	if k[0].high < longKey {
		return mem.Cast[byte](k)[:k[0].high>>56] // on a little-endian CPU, as all that we support are
	}
	start, long := 0, k[0].high&^longKey
	if long > 0 {
		start = t.longEnds[long-1]
	}
	return t.longText[start:t.longEnds[long]]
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
	for code := range codes {
		codes[code] = t.Add(other.bytes(uint32(code)))
	}
	return codes
}
