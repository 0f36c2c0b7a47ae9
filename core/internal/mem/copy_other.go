//go:build !amd64 || purego

package mem

func vectorCopy(_, _ []byte) int { return 0 }
