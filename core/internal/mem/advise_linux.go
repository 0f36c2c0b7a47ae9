package mem

import "golang.org/x/sys/unix"

func adviseHuge(block []byte) {
	_ = unix.Madvise(block, unix.MADV_HUGEPAGE) // a refusal only costs speed
}
