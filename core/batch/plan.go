// Package batch gives rows their order (the plan) and their shape (collation).
package batch

import (
	"cmp"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
)

// Order says which rows go together, and when.
type Order struct {
	BatchSize     int    `json:"batch_size"` // the most rows in a batch; 0 if only MaxTokens limits it
	MaxTokens     int    `json:"max_tokens"` // the most rows × padded width; implies GroupByLength
	GroupByLength bool   `json:"group_by_length"`
	Shuffle       bool   `json:"shuffle"`
	Seed          uint64 `json:"seed"`
	DropLast      bool   `json:"drop_last"`
	ShuffleBuffer int    `json:"shuffle_buffer"` // for streams: how many rows are planned together
}

func (o *Order) check() error {
	if o.BatchSize < 0 || o.MaxTokens < 0 || o.BatchSize == 0 && o.MaxTokens == 0 {
		return fault.Argumentf("give a batch_size or max_tokens of at least 1")
	}
	return nil
}

func (o *Order) grouped() bool { return o.GroupByLength || o.MaxTokens > 0 }

// A span is a batch, as a range of an epoch's rows. An empty one is a filler.
type span struct{ from, to int }

func (s span) len() int { return s.to - s.from }

// An epoch is every row once, in the order of delivery. It is a function of the
// data, the options and its number alone, and is the same on every rank.
type epoch struct {
	number uint64
	size   int // its number of rows
	rows   []uint32
	ends   []int // of its batches, if they are grouped by length; otherwise any cut will do
}

// newEpoch orders n rows. widths, their padded lengths, is only needed for grouping.
func (o *Order) newEpoch(number uint64, n int, widths []int32) *epoch {
	e := &epoch{number: number, size: n, rows: mem.Make[uint32](n)}
	for i := range e.rows {
		e.rows[i] = uint32(i)
	}
	random := newRandom(o.Seed, number)
	if o.Shuffle {
		shuffle(&random, e.rows)
	}
	if !o.grouped() {
		return e
	}

	// The rows that DropLast leaves out stay ungrouped, or they would be the shortest in every epoch.
	kept := n
	if o.Shuffle && o.DropLast && o.MaxTokens == 0 {
		kept -= n % o.BatchSize
	}
	sorted, batches := o.group(e.rows[:kept], widths)
	if kept < n {
		sorted, batches = append(sorted, e.rows[kept:]...), append(batches, span{kept, n})
	}
	if o.Shuffle {
		// A short batch stays last, where DropLast looks for it.
		full := len(batches)
		if o.MaxTokens == 0 && n%o.BatchSize != 0 {
			full--
		}
		shuffle(&random, batches[:full])
	}
	e.rows = e.rows[:0]
	for _, batch := range batches {
		e.rows = append(e.rows, sorted[batch.from:batch.to]...)
		e.ends = append(e.ends, len(e.rows))
	}
	return e
}

// group sorts rows into buckets of like width, widest first, and cuts them into
// batches. Rows keep their order inside a bucket, so a shuffle changes who shares
// a batch. The cuts depend only on the buckets, so every epoch has the same number.
func (o *Order) group(rows []uint32, widths []int32) (sorted []uint32, batches []span) {
	var buckets [buckets]struct{ next, end, widest int }
	for _, row := range rows {
		b := &buckets[bucketOf(widths[row])]
		b.end++
		b.widest = max(b.widest, int(widths[row]))
	}
	for i, at := len(buckets)-1, 0; i >= 0; i-- {
		b := &buckets[i]
		b.next, b.end = at, at+b.end
		at = b.end
	}
	sorted = make([]uint32, len(rows))
	for _, row := range rows {
		b := &buckets[bucketOf(widths[row])]
		sorted[b.next] = row
		b.next++
	}

	for from := 0; from < len(sorted); {
		size := cmp.Or(o.BatchSize, len(sorted))
		if o.MaxTokens > 0 {
			size = min(size, o.MaxTokens/max(1, buckets[bucketOf(widths[sorted[from]])].widest))
		}
		to := from + min(size, len(sorted)-from)
		batches, from = append(batches, span{from, to}), to
	}
	return sorted, batches
}

const (
	bucketBits = 5 // widths in a bucket differ by under 1/32
	buckets    = 32 << bucketBits
)

func bucketOf(width int32) int {
	shift := max(0, bits.Len32(uint32(width))-bucketBits-1)
	return shift<<bucketBits + int(width>>shift)
}

// deal cuts an epoch's rows from origin on into batches, a multiple of ranks in
// number. At step s, rank r takes batch s×ranks + r.
func (o *Order) deal(e *epoch, origin, ranks int) []span {
	var batches []span
	if o.grouped() {
		first, _ := slices.BinarySearch(e.ends, origin+1)
		for _, end := range e.ends[first:] {
			batches, origin = append(batches, span{origin, end}), end
		}
	} else {
		batches = make([]span, 0, (e.size-origin)/o.BatchSize+ranks)
		for origin < e.size {
			end := origin + min(o.BatchSize, e.size-origin)
			batches, origin = append(batches, span{origin, end}), end
		}
	}
	if !o.DropLast {
		return evenOut(batches, e.size, ranks)
	}
	if n := len(batches); n > 0 && o.MaxTokens == 0 && batches[n-1].len() < o.BatchSize {
		batches = batches[:n-1]
	}
	return batches[:len(batches)-len(batches)%ranks]
}

// evenOut divides the last batches until every rank has as many as the others.
// A part never breaks a limit that the whole kept. Fillers come only when every
// batch is down to one row.
func evenOut(batches []span, end, ranks int) []span {
	missing := (ranks - len(batches)%ranks) % ranks
	if missing == 0 {
		return batches
	}
	first, spare := len(batches), 0
	for first > 0 && (spare < missing || first%ranks != 0) {
		first--
		spare += batches[first].len() - 1
	}
	tail := slices.Clone(batches[first:])
	parts := apportion(tail, min(missing, spare))
	batches = batches[:first]
	for i, whole := range tail {
		for part := range parts[i] {
			batches = append(batches, span{whole.from + whole.len()*part/parts[i], whole.from + whole.len()*(part+1)/parts[i]})
		}
	}
	return append(batches, slices.Repeat([]span{{end, end}}, max(0, missing-spare))...)
}

// apportion says into how many parts so many cuts divide each batch. Each cut goes to
// the batch whose parts are then largest, or the last of those.
func apportion(batches []span, cuts int) []int {
	type claim struct{ batch, parts int }
	var claims []claim
	for i, batch := range batches {
		for parts := 1; parts < batch.len() && parts <= cuts; parts++ {
			claims = append(claims, claim{i, parts})
		}
	}
	slices.SortFunc(claims, func(a, b claim) int {
		return cmp.Or(batches[b.batch].len()*a.parts-batches[a.batch].len()*b.parts, b.batch-a.batch)
	})
	parts := slices.Repeat([]int{1}, len(batches))
	for _, granted := range claims[:cuts] {
		parts[granted.batch]++
	}
	return parts
}

// newRandom returns a generator for a seed and a purpose. Neighbouring values
// give unrelated streams. PCG's output is fixed across Go versions and CPUs.
func newRandom(seed, purpose uint64) (random rand.PCG) {
	random.Seed(mix(seed), mix(purpose^mix(^seed)))
	return random
}

// mix is SplitMix64's step.
func mix(x uint64) uint64 {
	x += 0x9E3779B97F4A7C15
	x = (x ^ x>>30) * 0xBF58476D1CE4E5B9
	x = (x ^ x>>27) * 0x94D049BB133111EB
	return x ^ x>>31
}

// below returns a number from 0 to n-1.
func below(random *rand.PCG, n int) int {
	high, _ := bits.Mul64(random.Uint64(), uint64(n))
	return int(high)
}

// shuffle is spelled out because saved positions depend on its exact result.
func shuffle[T any](random *rand.PCG, items []T) {
	for i := len(items) - 1; i > 0; i-- {
		j := below(random, i+1)
		items[i], items[j] = items[j], items[i]
	}
}
