// Package mem holds the core's unsafe views of memory, and its large allocations.
package mem

import (
	"strings"
	"unsafe"

	"github.com/edsrzf/mmap-go"

	"github.com/batchloom/batchloom/core/fault"
)

const (
	hugePage = 2 << 20
	// From this size on, an array asks for huge pages. Smaller ones would often leave most of one unused.
	large = hugePage * 3 / 4
)

// Make is make([]T, n) for arrays that may be large. It asks for huge pages, and
// turns a refusal of the memory into a panic that can be recovered from; see [Expect].
func Make[T any](n int) []T {
	Expect(n * int(unsafe.Sizeof(*new(T))))
	return advised(make([]T, n))
}

// Raw is [Make] for an array without pointers that the caller is going to fill: it holds rubbish.
// Where the heap is reused, Go would clear all of it on one thread, and before it has huge pages.
func Raw[T any](n int) []T {
	size := n * int(unsafe.Sizeof(*new(T)))
	if size < 64<<10 {
		return make([]T, n)
	}
	Expect(size)
	var uncleared strings.Builder
	uncleared.Grow(size)
	uncleared.WriteByte(0)
	return advised(unsafe.Slice((*T)(unsafe.Pointer(unsafe.StringData(uncleared.String()))), n))
}

func advised[T any](values []T) []T {
	if size := uintptr(len(values)) * unsafe.Sizeof(values[0]); size >= large {
		adviseHuge(uintptr(unsafe.Pointer(&values[0])), size)
	}
	return values
}

// Aligned is [Raw] for bytes at a multiple of align, a power of two.
func Aligned(size, align int) []byte {
	block := Raw[byte](size + align)
	skip := int(-uintptr(unsafe.Pointer(&block[0])) & uintptr(align-1))
	return block[skip : skip+size : skip+size]
}

// Pages cuts b where huge pages end. Two threads that first touch the same one both pay for it.
func Pages(b []byte) (pages [][]byte) {
	for len(b) > 0 {
		size := min(len(b), hugePage-int(uintptr(unsafe.Pointer(&b[0]))%hugePage))
		pages, b = append(pages, b[:size]), b[size:]
	}
	return pages
}

// Expect panics with a [fault.MemoryError] if the system would refuse size more
// bytes. work.Guard makes an error of that, while a failed allocation ends the process.
func Expect(size int) {
	const small = 64 << 20
	if size < small {
		return
	}
	trial, err := mmap.MapRegion(nil, size+2*small, mmap.COPY, mmap.ANON, 0) // the heap grows in steps
	if err != nil {
		panic(fault.MemoryError(size))
	}
	_ = trial.Unmap()
}

// Cast views s as a slice of another type. Neither type may hold pointers.
func Cast[To, From any](s []From) []To {
	n := len(s) * int(unsafe.Sizeof(*new(From))) / int(unsafe.Sizeof(*new(To)))
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), n)
}

// String views b as a string. The bytes must not change afterwards.
func String(b []byte) string {
	return unsafe.String(unsafe.SliceData(b), len(b))
}

// Bytes views s as bytes, which must not be written.
func Bytes(s string) []byte {
	return unsafe.Slice(unsafe.StringData(s), len(s))
}
