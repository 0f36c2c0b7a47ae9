package scan

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// meaning drops the parts of a line that are unspecified.
func meaning(lines []Line) []Line {
	for i := range lines {
		line := &lines[i]
		line.Hollow = min(line.Hollow, 1)
		clear(line.Ends[min(line.Tabs, Cells):])
	}
	return lines
}

func TestKnownLines(t *testing.T) {
	got := meaning(Lines([]byte("a\tbc\td\n\nx\t\ty"), 0, make([]Line, 9)))
	want := []Line{{0, 6, 2, 0, [16]uint8{1, 4}}, {7, 7, 0, 1, [16]uint8{}}, {8, 12, 2, 1, [16]uint8{1, 2}}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestKernelAgreesWithItsTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		data := make([]byte, random.IntN(1500))
		tabs, feeds := 2+random.IntN(40), 2+random.IntN(400)
		for i := range data {
			switch data[i] = byte(random.IntN(256)); {
			case random.IntN(feeds) == 0:
				data[i] = '\n'
			case random.IntN(tabs) == 0:
				data[i] = '\t'
			}
		}
		from, room := random.IntN(len(data)+1), 1+random.IntN(40)
		want := make([]Line, room)
		want = meaning(want[:portableLines(data, from, want)])
		if got := meaning(Lines(data, from, make([]Line, room))); !slices.Equal(got, want) {
			t.Fatalf("on %q from %d:\ngot  %v\nwant %v", data, from, got, want)
		}
	}
}
