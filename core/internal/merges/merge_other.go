//go:build !amd64 || purego

package merges

func (w *Word) merge(t *Table, n int) { w.mergePortable(t, n) }
