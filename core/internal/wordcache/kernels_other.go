//go:build !amd64 || purego

package wordcache

func list(marks []uint64, cuts []int32) int { return listPortable(marks, cuts) }

func hash(text []byte, cuts []int32, buckets []uint32, shift uint) {
	hashPortable(text, cuts, buckets, shift)
}

func probe(table []bucket, text []byte, cuts []int32, buckets []uint32, ids []int32, end int) (chunks, added int) {
	return probePortable(table, text, cuts, buckets, ids, end)
}
