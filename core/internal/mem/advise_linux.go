package mem

import "golang.org/x/sys/unix"

// adviseHuge covers all the huge pages that an array touches. Its neighbours
// in the heap use the rest of those, so no array needs to be aligned to one.
func adviseHuge(address, size uintptr) {
	start, end := address&^(hugePage-1), (address+size+hugePage-1)&^(hugePage-1)
	_, _, _ = unix.RawSyscall(unix.SYS_MADVISE, start, end-start, unix.MADV_HUGEPAGE) // a refusal only costs speed
}
