package dataset

// limits bounds a row's text, special tokens aside.
type limits struct {
	pieces, words int
	overlap       int // in pieces
}

// A unit is a place where an example may be cut: the start of a word, or of a
// piece inside a word that no window can hold.
type unit struct {
	piece int // the number of pieces before it
	word  int // the number of words that start before it
}

// A window is a range of units, with the range that it owns. The owned ranges
// of an example's windows cover it exactly once.
type window struct {
	from, to       int
	ownFrom, ownTo int
}

func (l limits) fit(from, to unit) bool {
	return to.piece-from.piece <= l.pieces && to.word-from.word <= l.words
}

// windows covers an example, given its units and then its end. Any one unit must fit.
func (l limits) windows(units []unit) []window {
	var windows []window
	for from, to, end := 0, 0, len(units)-1; ; {
		shared := to - from
		for to < end && l.fit(units[from], units[to+1]) {
			to++
		}
		// Neighbours divide their overlap in the middle, so each word has context on both sides.
		w := window{from, to, from + (shared+1)/2, to}
		if n := len(windows); n > 0 {
			w.ownFrom = max(w.ownFrom, windows[n-1].ownFrom+1)
			windows[n-1].ownTo = w.ownFrom
		}
		if windows = append(windows, w); to == end {
			return windows
		}
		// Keep the overlap, but leave room for a new unit.
		for from++; units[to].piece-units[from].piece > l.overlap || !l.fit(units[from], units[to+1]); {
			from++
		}
	}
}

// shareOut divides room between two texts, taking from the longer first, as Hugging Face does.
func shareOut(first, second, room int) (int, int) {
	switch {
	case first+second <= room:
		return first, second
	case first > second:
		second, first = shareOut(second, first, room)
		return first, second
	}
	first = min(first, room/2)
	return first, room - first
}
