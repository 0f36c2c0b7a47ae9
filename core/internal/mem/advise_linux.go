package mem

import "golang.org/x/sys/unix"

// heapStep is how much the Go heap grows by at a time: two huge pages.
const heapStep = 4 << 20

// adviseHuge covers the whole steps of the heap that an array lies in. So
// neighbours share huge pages, and no array needs to fill or be aligned to one.
func adviseHuge(address, size uintptr) {
	start, end := address&^(heapStep-1), (address+size+heapStep-1)&^(heapStep-1)
	_, _, _ = unix.RawSyscall(unix.SYS_MADVISE, start, end-start, unix.MADV_HUGEPAGE) // a refusal only costs speed
}
