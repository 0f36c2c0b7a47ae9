//go:build !purego

package scan

import "golang.org/x/sys/cpu"

// vectorLines is portableLines for the lines that end well before the data does.
func vectorLines(data []byte, from int, out []Line) int {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasBMI1 {
		return 0
	}
	return linesAVX2(data, from, out)
}

//go:noescape
func linesAVX2(data []byte, from int, out []Line) int
