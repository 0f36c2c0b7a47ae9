// Package scan finds lines, and the tabs in them, 64 bytes at a time.
package scan

import "bytes"

// Cells is how many of a line's tabs have their place recorded.
const Cells = 8

// A Line is a run of bytes that ends at a line feed or at the end of the data.
// The assembly depends on its layout.
type Line struct {
	Start, End uint32 // End is before the line feed
	Tabs       uint32
	Hollow     uint32 // nonzero if a cell is empty

	// Ends holds the low byte of each tab's distance from Start. Only the
	// first min(Tabs, Cells) mean anything; the rest is room for the kernel.
	Ends [2 * Cells]uint8
}

// Lines fills out with the lines that start at from, and returns those it found.
// The data must be shorter than 4 GiB.
func Lines(data []byte, from int, out []Line) []Line {
	n := vectorLines(data, from, out)
	if n > 0 {
		from = int(out[n-1].End) + 1
	}
	return out[:n+portableLines(data, from, out[n:])]
}

func portableLines(data []byte, from int, out []Line) (n int) {
	for ; n < len(out) && from < len(data); n++ {
		text, _, _ := bytes.Cut(data[from:], []byte{'\n'})
		line := Line{Start: uint32(from), End: uint32(from + len(text))}
		cell := 0
		for at, b := range text {
			if b != '\t' {
				continue
			}
			if at == cell {
				line.Hollow = 1
			}
			line.Ends[min(line.Tabs, Cells)] = uint8(at)
			line.Tabs++
			cell = at + 1
		}
		if cell == len(text) {
			line.Hollow = 1
		}
		out[n] = line
		from += len(text) + 1
	}
	return n
}

// A Row is what is worth keeping of a line: where it starts, and where its first cells end.
type Row struct {
	Start uint32
	Ends  [Cells]uint8 // from Start, or Far
}

// Far stands for the end of a cell that has to be searched for.
const Far = 255
