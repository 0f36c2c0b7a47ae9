package label

import (
	"encoding/binary"
	"slices"

	"github.com/batchloom/batchloom/core/internal/intern"
	"github.com/batchloom/batchloom/core/label/tagging"
)

// An Annotation is what a corpus or a model says for one label set. Each kind fills some fields.
type Annotation struct {
	Values   *Values   // classes, lemmas, tags or relations
	Heads    []int32   // per word, negative where there is none
	Numbers  []float32 // per example, NaN where there is none
	Entities *Entities
	Repairs  []Repair

	GoldTags bool // the heads were found by the corpus's own tags, and not by predicted ones

	Gold *Annotation // what [Labels.Gold] gives, if decoding had to read it
}

// Blank is the value of what is not annotated or not predicted. No text can be it, as it is not UTF-8.
const Blank = "\xff"

// Values holds a string for each word or each example.
type Values struct {
	PerWord bool
	Names   []string // not always distinct, nor all in use
	Codes   []uint32
}

// Shown returns the names as files have them, with _ for [Blank].
func (v *Values) Shown() []string {
	return v.renamed(func(name string) string { return name }, "_").Names
}

// Show returns the value of word or example i as files have it.
func (v *Values) Show(i int) string {
	if name := v.Names[v.Codes[i]]; name != Blank {
		return name
	}
	return "_"
}

// renamed changes every name, and keeps the codes.
func (v *Values) renamed(rename func(string) string, blank string) *Values {
	names := make([]string, len(v.Names))
	for code, name := range v.Names {
		if names[code] = blank; name != Blank {
			names[code] = rename(name)
		}
	}
	return &Values{v.PerWord, names, v.Codes}
}

// Entities holds each example's spans, by rising start and end: of words, or of code points in raw text.
type Entities struct {
	Types  []string
	Spans  []tagging.Span
	Bounds []int // example i has Spans[Bounds[i]:Bounds[i+1]]
}

// Of returns an example's spans.
func (e *Entities) Of(example int) []tagging.Span {
	return e.Spans[e.Bounds[example]:e.Bounds[example+1]]
}

// A Repair is a change that made an annotation valid.
type Repair struct {
	At    int // the word among all words, or the example in raw text
	Cause string
}

// Guesses is what a model predicted for one [Output], over a whole corpus.
type Guesses struct {
	// Codes has Depth guesses for each word, piece or example, the best first.
	// Each is one more than a class or a head, or 0 for no guess.
	Codes  []uint32
	Scores []float32 // beside Codes, for an output that is Scored; a number is its own score
	Depth  int

	// Where raw text is labelled, example i has the pieces or words Bounds[i]
	// to Bounds[i+1], each with a start and an end in code points.
	Bounds  []int
	Offsets []int32
}

func (g *Guesses) at(i int) []uint32 { return g.Codes[i*g.Depth:][:g.Depth] }

// values names each best guess. Nobody wants [Unknown] in a file, so it is no prediction.
func (g *Guesses) values(classes []string, perWord bool) *Values {
	v := &Values{perWord, append([]string{Blank}, classes...), g.Codes}
	if code := slices.Index(v.Names, Unknown); code >= 0 {
		v.Names[code] = Blank
	}
	if g.Depth > 1 {
		v.Codes = make([]uint32, len(g.Codes)/g.Depth)
		for i := range v.Codes {
			v.Codes[i] = g.at(i)[0]
		}
	}
	return v
}

// tuples numbers combinations of codes, so that each is worked on once.
type tuples struct {
	table intern.Table
	list  [][3]uint32
}

// A memo remembers a tuple's code, which is cheaper than finding it in the table.
type memo struct {
	tuple [3]uint32
	code  uint32 // plus one
}

// add returns a tuple's code. m is a place that the caller expects it to have had last.
func (t *tuples) add(m *memo, a, b, c uint32) uint32 {
	if (m.tuple[0]^a)|(m.tuple[1]^b)|(m.tuple[2]^c) != 0 || m.code == 0 {
		t.find(m, a, b, c)
	}
	return m.code - 1
}

func (t *tuples) find(m *memo, a, b, c uint32) {
	var key [16]byte
	binary.LittleEndian.PutUint64(key[:], uint64(a)|uint64(b)<<32)
	binary.LittleEndian.PutUint64(key[8:], uint64(c))
	*m = memo{[3]uint32{a, b, c}, t.table.Add(key[:12]) + 1}
	if int(m.code) > len(t.list) {
		t.list = append(t.list, m.tuple)
	}
}
