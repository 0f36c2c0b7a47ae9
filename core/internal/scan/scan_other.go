//go:build !(amd64 || arm64) || purego

package scan

func vectorLines([]byte, int, []Line) int { return 0 }
