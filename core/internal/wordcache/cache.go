package wordcache

import (
	"math"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/batchloom/batchloom/core/internal/mem"
)

const (
	// MaxChunk is the size of the longest chunk worth remembering.
	MaxChunk = 96
	// MaxID is the largest id that [User.Store] takes.
	MaxID = 1<<24 - 1

	inlineBytes = 15
	inlineIDs   = 4

	// A table has 1<<level buckets and takes 136 bytes for each: at most 68 MiB.
	minLevel = 9
	maxLevel = 19

	recordSpace = 16  // int32s of records per bucket
	slabSize    = 512 // int32s that a user takes at a time
)

// A Cache maps chunks to int32s, for any number of goroutines at once.
//
// Entries are only ever added, so readers take no lock. A full table is
// replaced: by a larger copy or, at the size limit, by an empty one.
type Cache struct {
	current  atomic.Pointer[table]
	replaced sync.Mutex
}

const (
	claimBit = 1 << 24
	// In a key, this says that the value's second half is the place of a record.
	pointsBit = 1 << 63
)

// A bucket is one cache line with two short chunks and their ids.
//
// A key is the chunk, padded with zeros, with its size in the last byte. A value
// is four 32-bit ids, whose spare top bytes hold a 1 in the first, which claims
// the entry, and the number of ids in the last. A key's second half is written last.
type bucket struct {
	keys, values [2][2]atomic.Uint64
}

type table struct {
	buckets []bucket
	shift   uint // from a hash to a bucket

	// What fits no bucket is a record: the chunk's size, the number of values,
	// the chunk, and the values. A slot has half a hash above a record's place.
	slots   []atomic.Uint64
	records []int32

	_                  [64]byte // keeps the counters off the line that every look-up reads
	entries, slotsUsed atomic.Int64
	recordsUsed        atomic.Int64
}

func newTable(level int) *table {
	n := 1 << level
	return &table{
		buckets: mem.Make[bucket](n),
		shift:   uint(64 - level),
		slots:   mem.Make[atomic.Uint64](n),
		records: mem.Raw[int32](n * recordSpace),
	}
}

func (t *table) level() int { return bits.Len(uint(len(t.buckets))) - 1 }

func (t *table) full() bool {
	n := int64(len(t.buckets))
	return t.slotsUsed.Load() > n*5/8 || t.recordsUsed.Load() > n*recordSpace ||
		t.entries.Load() > n && t.level() < maxLevel
}

// Expect sizes the cache for a text of so many bytes, which saves growing it in steps.
func (c *Cache) Expect(size int) {
	if t := c.current.Load(); t == nil || size > 1<<14 {
		// Heaps' law, fitted to English.
		distinct := 1.5 * math.Pow(float64(size), 0.7)
		if level := min(max(bits.Len(uint(distinct)), minLevel), maxLevel); t == nil || level > t.level() {
			c.replace(t, level)
		}
	}
}

// replace puts a new table in the place of old, unless someone else has.
func (c *Cache) replace(old *table, level int) {
	c.replaced.Lock()
	defer c.replaced.Unlock()
	if c.current.Load() != old {
		return
	}
	u := User{table: newTable(level)}
	if old != nil && level > old.level() {
		u.copy(old)
	}
	u.flush()
	c.current.Store(u.table)
}

// A User is one goroutine's access to a cache.
type User struct {
	table              *table
	slab, slabEnd      int // its room in the table's records
	entries, slotsUsed int64
}

// Open turns u to the cache's newest table. [Cache.Expect] must have been called.
func (u *User) Open(c *Cache) {
	u.flush()
	if t := c.current.Load(); t.full() {
		c.replace(t, min(t.level()+2, maxLevel))
	}
	if t := c.current.Load(); t != u.table {
		*u = User{table: t}
	}
}

// flush adds to the table's counts, which would be too costly to share entry by entry.
func (u *User) flush() {
	if u.entries+u.slotsUsed > 0 {
		u.table.entries.Add(u.entries)
		u.table.slotsUsed.Add(u.slotsUsed)
		u.entries, u.slotsUsed = 0, 0
	}
}

func (u *User) copy(old *table) {
	for i := range old.buckets {
		b := &old.buckets[i]
		for j := range b.keys {
			if high := b.keys[j][1].Load(); high&pointsBit != 0 {
				u.record(old.read(b.values[j][1].Load()))
			} else if high != 0 {
				u.enter(b.keys[j][0].Load(), high, b.values[j][0].Load(), b.values[j][1].Load())
			}
		}
		if slot := old.slots[i].Load(); slot != 0 {
			u.record(old.read(slot))
		}
	}
}

// Store remembers the ids of chunk i: for [Block.Probe] if they fit, else for [User.Recall].
func (u *User) Store(b *Block, i int, ids []int32) {
	chunk := b.Text(i, i+1)
	if len(chunk) <= inlineBytes && len(ids) <= inlineIDs {
		var v [inlineIDs]uint64
		for j, id := range ids {
			v[j] = uint64(id)
		}
		low, high := key(chunk[:inlineBytes+1], len(chunk))
		if u.enter(low, high, v[0]|claimBit|v[1]<<32, v[2]|v[3]<<32|uint64(len(ids))<<56) {
			return
		}
	}
	u.record(chunk, ids)
}

// Record remembers any values for chunk i, for [User.Recall].
func (u *User) Record(b *Block, i int, values []int32) { u.record(b.Text(i, i+1), values) }

func (u *User) enter(low, high, first, second uint64) bool {
	b := &u.table.buckets[mix(low, high)>>u.table.shift]
	for j := range b.keys {
		if b.keys[j][1].Load() == high && b.keys[j][0].Load() == low {
			return true
		}
		if b.values[j][0].Load() == 0 && b.values[j][0].CompareAndSwap(0, first) {
			b.values[j][1].Store(second)
			b.keys[j][0].Store(low)
			b.keys[j][1].Store(high)
			u.entries++
			return true
		}
	}
	return false
}

// maxProbes bounds a search among the slots, whatever the text.
const maxProbes = 16

// record writes a record, if there is room, and points to it from a bucket or else a slot.
func (u *User) record(chunk []byte, values []int32) {
	t := u.table
	head := 1 + (len(chunk)+3)/4
	size := head + len(values)
	if len(chunk) > MaxChunk || size > slabSize {
		return
	}
	if u.slab+size > u.slabEnd {
		end := int(t.recordsUsed.Add(slabSize))
		if end > len(t.records) {
			return
		}
		u.slab, u.slabEnd = end-slabSize, end
	}
	record, place := t.records[u.slab:][:size], uint64(u.slab+1)
	u.slab += size
	record[0] = int32(len(chunk) | len(values)<<8)
	copy(mem.Cast[byte](record[1:]), chunk)
	copy(record[head:], values)
	if len(chunk) <= inlineBytes {
		var padded [inlineBytes + 1]byte
		if low, high := key(padded[:], copy(padded[:], chunk)); u.enter(low, high|pointsBit, claimBit, place) {
			return
		}
	}
	h := xxh3.Hash(chunk)
	for i := range uint64(maxProbes) {
		slot := &t.slots[(h+i)&uint64(len(t.slots)-1)]
		if slot.Load() == 0 && slot.CompareAndSwap(0, h>>32<<32|place) {
			u.slotsUsed++
			return
		}
	}
}

// Recall returns what was recorded for chunk i. The values must not be changed.
func (u *User) Recall(b *Block, i int) ([]int32, bool) {
	t, chunk := u.table, b.Text(i, i+1)
	if len(chunk) > MaxChunk {
		return nil, false
	}
	if len(chunk) <= inlineBytes {
		low, high := key(chunk[:inlineBytes+1], len(chunk))
		bucket := &t.buckets[b.buckets[i]]
		for j := range bucket.keys {
			switch found := bucket.keys[j][1].Load(); {
			case found == 0:
				return nil, false
			case found == high|pointsBit && bucket.keys[j][0].Load() == low:
				_, values := t.read(bucket.values[j][1].Load())
				return values, true
			}
		}
	}
	h := xxh3.Hash(chunk)
	for i := range uint64(maxProbes) {
		slot := t.slots[(h+i)&uint64(len(t.slots)-1)].Load()
		if slot == 0 {
			break
		}
		if slot>>32 == h>>32 {
			if text, values := t.read(slot); string(text) == string(chunk) {
				return values, true
			}
		}
	}
	return nil, false
}

// read returns the record whose place, plus one, is in the low half of pointer.
func (t *table) read(pointer uint64) (chunk []byte, values []int32) {
	record := t.records[pointer&math.MaxUint32-1:]
	size, n := record[0]&0xFF, record[0]>>8
	head := 1 + (size+3)/4
	return mem.Cast[byte](record[1:head])[:size], record[head : head+n]
}
