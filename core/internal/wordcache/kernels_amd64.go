//go:build !purego

package wordcache

import "golang.org/x/sys/cpu"

func vectorized() bool { return cpu.X86.HasAVX2 && cpu.X86.HasBMI2 }

func mark(rule *Rule, text []byte, marks []uint64) {
	if vectorized() {
		markAVX2(rule, &text[0], &marks[0], len(marks))
	} else {
		markPortable(rule, text, marks)
	}
}

func list(marks []uint64, cuts []int32) int {
	if vectorized() {
		return listBMI(&marks[0], len(marks), &cuts[0])
	}
	return listPortable(marks, cuts)
}

func hash(text []byte, cuts []int32, buckets []uint32, shift uint) {
	if vectorized() && len(buckets) > 0 {
		hashBMI(&text[0], &cuts[0], &buckets[0], len(buckets), shift)
	} else {
		hashPortable(text, cuts, buckets, shift)
	}
}

func probe(table []bucket, text []byte, cuts []int32, buckets []uint32, ids []int32, end int) (chunks, added int) {
	if vectorized() && len(ids) > 0 {
		return probeAVX2(&table[0], &text[0], &cuts[0], &buckets[0], &ids[0], end)
	}
	return probePortable(table, text, cuts, buckets, ids, end)
}

//go:noescape
func markAVX2(rule *Rule, text *byte, marks *uint64, words int)

//go:noescape
func listBMI(marks *uint64, words int, cuts *int32) int

//go:noescape
func hashBMI(text *byte, cuts *int32, buckets *uint32, n int, shift uint)

//go:noescape
func probeAVX2(table *bucket, text *byte, cuts *int32, buckets *uint32, ids *int32, end int) (chunks, added int)
