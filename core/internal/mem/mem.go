// Package mem holds the core's unsafe views of memory, and its large allocations.
package mem

import (
	"unsafe"

	"github.com/edsrzf/mmap-go"

	"github.com/batchloom/batchloom/core/fault"
)

const (
	hugePage = 2 << 20
	slack    = hugePage / 4 // how much of a huge page may go unused
)

// Make is make([]T, n) for large arrays without pointers. It asks for huge
// pages, since faulting in small ones costs more than most passes over them.
func Make[T any](n int) []T {
	size := n * int(unsafe.Sizeof(*new(T)))
	if size+slack < hugePage {
		return make([]T, n)
	}
	return Cast[T](Block(size, 1))[:n:n]
}

// Block returns size zero bytes at a multiple of align, a power of two. Like
// [Make], it asks for as many huge pages as it fills.
func Block(size, align int) []byte {
	huge := (size + slack) &^ (hugePage - 1)
	if huge == 0 {
		return Aligned(size, align)
	}
	block := Aligned(max(size, huge), hugePage)
	adviseHuge(block[:huge])
	return block[:size:size]
}

// Aligned returns size zero bytes at a multiple of align, a power of two.
func Aligned(size, align int) []byte {
	Expect(size)
	block := make([]byte, size+align)
	skip := int(-uintptr(unsafe.Pointer(&block[0])) & uintptr(align-1))
	return block[skip : skip+size : skip+size]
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
