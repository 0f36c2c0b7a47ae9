//go:build !purego

package scan

// vectorLines is portableLines for the lines that end well before the data does.
//
//go:noescape
func vectorLines(data []byte, from int, out []Line) int
