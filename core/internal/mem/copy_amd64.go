//go:build !purego

package mem

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

// vectorCopy copies all but a short tail, and returns how many bytes that was.
func vectorCopy(dst, src []byte) int {
	if len(src) < 2048 || !cpu.X86.HasAVX2 {
		return 0
	}
	head := copy(dst, src[:-uintptr(unsafe.Pointer(&dst[0]))&63]) // streaming stores must be aligned
	n := (len(src) - head) &^ 127
	copyAVX2(&dst[head], &src[head], n)
	return head + n
}

//go:noescape
func copyAVX2(dst, src *byte, n int)
