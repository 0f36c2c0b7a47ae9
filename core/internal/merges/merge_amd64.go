//go:build !purego

package merges

import "golang.org/x/sys/cpu"

func (w *Word) merge(t *Table, n int) {
	if cpu.X86.HasAVX2 && cpu.X86.HasBMI2 {
		mergeAVX2(w, t, n)
	} else {
		w.mergePortable(t, n)
	}
}

//go:noescape
func mergeAVX2(w *Word, t *Table, n int)
