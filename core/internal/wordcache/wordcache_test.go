package wordcache

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
)

func TestKernelsAgreeWithTheirTwins(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		density := 1 + rng.IntN(16)
		rule := NewRule(func(byte) uint8 { return uint8(rng.IntN(8)) }, func(_, _ uint8) bool { return rng.IntN(density) == 0 })
		text := make([]byte, 64*(1+rng.IntN(8)))
		for i := range text {
			text[i] = byte(rng.IntN(256))
		}
		marks, wantMarks := make([]uint64, len(text)/64), make([]uint64, len(text)/64)
		mark(rule, text, marks)
		markPortable(rule, text, wantMarks)
		cuts, wantCuts := make([]int32, len(text)+64), make([]int32, len(text))
		cuts, wantCuts = cuts[:list(marks, cuts)], wantCuts[:listPortable(marks, wantCuts)]
		if !slices.Equal(marks, wantMarks) || !slices.Equal(cuts, wantCuts) {
			t.Fatalf("marks %x and cuts %v, want %x and %v", marks, cuts, wantMarks, wantCuts)
		}

		var cache Cache
		var user User
		var b Block
		cache.Expect(0)
		user.Open(&cache)
		b.Add(0, text)
		b.Cut(rule)
		b.Hash(&user)
		padded, buckets := b.text[:len(text)+textPadding], make([]uint32, b.Chunks())
		if hashPortable(padded, b.cuts, buckets, b.table.shift); !slices.Equal(buckets, b.buckets[:b.Chunks()]) {
			t.Fatalf("buckets %v, want %v", b.buckets, buckets)
		}
		for i := range b.Chunks() {
			user.Store(&b, i, idsOf(b.Text(i, i+1)))
		}
		for i := range b.Chunks() {
			want := make([]int32, inlineIDs*b.Chunks())
			chunks, added := probePortable(b.table.buckets, padded, b.cuts[i:], buckets[i:], want, len(text))
			if ids, next := b.Probe(nil, i, len(text)); next != i+chunks || !slices.Equal(ids, want[:added]) {
				t.Fatalf("probing from %d gave %v up to %d, want %v up to %d", i, ids, next, want[:added], i+chunks)
			}
		}
	}
}

// idsOf stands for a model. It gives from no ids to more than a bucket holds.
func idsOf(chunk []byte) (ids []int32) {
	for _, b := range chunk[:min(len(chunk), int(chunk[len(chunk)-1])%7)] {
		ids = append(ids, MaxID-int32(b)*int32(len(chunk)))
	}
	return ids
}

func TestGoroutinesShareAGrowingCache(t *testing.T) {
	rule := NewRule(func(b byte) uint8 { return min(b^' ', 1) }, func(_, after uint8) bool { return after == 0 })
	var cache Cache
	cache.Expect(0)
	var group sync.WaitGroup
	for seed := range uint64(4) {
		group.Go(func() {
			rng := rand.New(rand.NewPCG(seed, 0))
			var user User
			var b Block
			misses := 0
			for range 100 {
				b.Reset()
				for range 1000 {
					n := rng.IntN(5000)
					b.Add(0, fmt.Appendf(nil, " %0*d", n%25, n))
				}
				b.Cut(rule)
				user.Open(&cache)
				b.Hash(&user)
				var got, want []int32
				for i := range b.Chunks() {
					want = append(want, idsOf(b.Text(i, i+1))...)
				}
				for i := 0; ; i++ {
					if got, i = b.Probe(got, i, b.Size()); i == b.Chunks() {
						break
					}
					ids, ok := user.Recall(&b, i)
					if !ok {
						ids, misses = idsOf(b.Text(i, i+1)), misses+1
						user.Store(&b, i, ids)
					}
					got = append(got, ids...)
				}
				if !slices.Equal(got, want) {
					t.Error("the cache gave other ids than were stored")
				}
			}
			if misses > 25_000 {
				t.Errorf("%d misses for 5000 distinct words", misses)
			}
		})
	}
	group.Wait()
}

func TestAFullCacheStartsAgainAtTheSameSize(t *testing.T) {
	var cache Cache
	cache.Expect(1 << 40)
	full := cache.current.Load()
	full.recordsUsed.Store(int64(len(full.records)) + 1)
	var user User
	if user.Open(&cache); user.table == full || user.table.full() || full.level() != maxLevel || user.table.level() != maxLevel {
		t.Errorf("levels %d and %d, want a new table of level %d", full.level(), user.table.level(), maxLevel)
	}
}
