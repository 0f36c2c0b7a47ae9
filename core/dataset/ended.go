package dataset

import (
	"slices"
	"sort"

	"github.com/batchloom/batchloom/core/fault"
)

// Ended is a dataset's rows as a causal model learns from them: the end token follows each example.
//
// A row that is full gives up its last piece. If the dataset truncates, the end token takes
// that piece's place. Otherwise the two make another row, its tail, which comes right after it.
type Ended struct {
	data  *Dataset
	adds  bool
	full  []int // the rows that have tails
	tails *Block
}

// An EndedRow is a row of the dataset, or the tail of one.
type EndedRow struct {
	Row
	Number int  // among the dataset's rows
	Cut    bool // its last piece is left out
	Ends   bool // the end token follows

	unsettled *Ended
}

// Settle decides Cut and Ends for a row from [Ended.Peek].
func (r *EndedRow) Settle() {
	e := r.unsettled
	if e == nil {
		return
	}
	if r.unsettled, r.Ends = nil, e.needsEnd(r.Row); r.Ends && r.Len() == e.data.Options.MaxLength {
		r.Cut, r.Ends = true, e.data.Options.Overflow == Truncate
	}
}

// Size returns the number of pieces, the end token included.
func (r *EndedRow) Size() int {
	size := r.Len()
	if r.Cut {
		size--
	}
	if r.Ends {
		size++
	}
	return size
}

// AsTheyAre returns the rows with nothing added.
func (d *Dataset) AsTheyAre() *Ended { return &Ended{data: d} }

// wantsEnds reports whether the user has not opted out.
func (o *Options) wantsEnds() bool { return o.EndToken == nil || *o.EndToken }

var errNoEndToken = fault.Argumentf("the tokenizer has no end token to end examples with; " +
	"give it one, as in Tokenizer.load(..., eos_token=...), or pass the Dataset end_token=False")

// Ended adds nothing to packed rows, which have their end tokens, nor where the tokenizer closes each text itself.
func (d *Dataset) Ended() (*Ended, error) {
	e := &Ended{data: d, adds: d.Options.wantsEnds() && d.Schema.Pack == "" && len(d.Schema.Frame().After) == 0}
	if e.adds && d.Schema.Tokens.End < 0 {
		return nil, errNoEndToken
	}
	if !e.adds || d.Options.MaxLength == NoLimit || d.Options.Overflow == Truncate {
		return e, nil
	}
	for i := range d.blocks {
		for at := range d.blocks[i].Sources {
			row, number := Row{&d.blocks[i], at}, d.firstRows[i]+at
			if row.Len() < d.Options.MaxLength || !e.needsEnd(row) {
				continue
			}
			if err := e.addTail(row, number); err != nil {
				return nil, err
			}
		}
	}
	return e, d.Intact()
}

func (e *Ended) needsEnd(r Row) bool {
	ids := r.Pieces(r.IDs)
	own := ids[min(len(ids), len(e.data.Schema.Frame().Before)):] // a start token may be the end token too
	return r.IsLast() && (len(own) == 0 || own[len(own)-1] != e.data.Schema.Tokens.End)
}

func (e *Ended) addTail(r Row, number int) error {
	s := &e.data.Schema
	lead := slices.Concat(s.Frame().Before, s.Frame().Between)
	last := r.Bounds[r.At+1] - 1
	if len(s.Keys) > 0 || s.Chars || r.Len() < len(lead)+2 || s.Pairs && int(r.Seconds[r.At]) == r.Len() {
		return e.data.Locate(number).Errorf(`the example fills max_length=%d, which leaves no room for the end token; raise the limit, or pass overflow="truncate" or end_token=False`,
			e.data.Options.MaxLength)
	}
	if e.tails == nil {
		e.tails = &Block{Bounds: []int32{0}, WordBounds: []int32{0}}
	}
	t := e.tails
	e.full = append(e.full, number)
	t.IDs = append(append(t.IDs, lead...), r.IDs[last])
	if s.Offsets {
		t.Offsets = append(append(t.Offsets, make([]int32, 2*len(lead))...), r.Offsets[2*last:][:2]...)
	}
	firstWord, place := r.FirstWords[r.At], int32(len(lead))
	if s.Words {
		starts := r.WordStarts[r.WordBounds[r.At]:r.WordBounds[r.At+1]]
		before, startsWord := slices.BinarySearch(starts, int32(r.Len()-1))
		if firstWord += int32(before); startsWord {
			t.WordStarts = append(t.WordStarts, place)
		}
	}
	t.Bounds, t.WordBounds = append(t.Bounds, int32(len(t.IDs))), append(t.WordBounds, int32(len(t.WordStarts)))
	t.Sources, t.FirstWords, t.Lasts = append(t.Sources, r.Sources[r.At]), append(t.FirstWords, firstWord), append(t.Lasts, 1)
	t.OwnFrom, t.OwnTo, t.Seconds = append(t.OwnFrom, int32(len(s.Frame().Before))), append(t.OwnTo, place+1), append(t.Seconds, place)
	return nil
}

// AddsEnds reports whether the rows differ from the dataset's own.
func (e *Ended) AddsEnds() bool { return e.adds }

// Len returns the number of rows, tails included.
func (e *Ended) Len() int { return e.data.Len() + len(e.full) }

// Row returns row i, counting tails.
func (e *Ended) Row(i int) EndedRow {
	r := e.Peek(i)
	r.Settle()
	return r
}

// Peek is Row without reading the row's pieces, so that a caller can load those of many rows at once.
func (e *Ended) Peek(i int) EndedRow {
	if !e.adds {
		return EndedRow{Row: e.data.Row(i), Number: i}
	}
	tails := sort.Search(len(e.full), func(k int) bool { return e.full[k]+k+1 > i }) // up to and with row i
	number := i - tails
	if tails > 0 && e.full[tails-1] == number {
		return EndedRow{Row: Row{e.tails, tails - 1}, Number: number, Ends: true}
	}
	return EndedRow{Row: e.data.Row(number), Number: number, unsettled: e}
}

// Find returns where one of the dataset's rows is among these, and where its tail ends.
func (e *Ended) Find(number int) (from, to int) {
	tails, hasTail := slices.BinarySearch(e.full, number)
	if hasTail {
		return number + tails, number + tails + 2
	}
	return number + tails, number + tails + 1
}

// Lengths returns each row's number of pieces.
func (e *Ended) Lengths() []int32 {
	if !e.adds {
		return e.data.Lengths()
	}
	lengths := make([]int32, e.Len())
	for i := range lengths {
		r := e.Row(i)
		lengths[i] = int32(r.Size())
	}
	return lengths
}
