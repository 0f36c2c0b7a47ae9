// Package label turns a corpus's annotations into class ids.
package label

import (
	"context"
	"slices"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/work"
)

// Ignore marks a cell with no label. PyTorch's losses skip it.
const Ignore = -100

// Unknown is the last class of an open set, for values that training never had.
const Unknown = "<unknown>"

// A Spec says how one label set is read from a corpus.
type Spec struct {
	Kind  string `json:"kind"` // empty lets the field's values decide
	Field string `json:"field,omitempty"`

	// Unknown reserves the class [Unknown]. Unset, only open sets have it.
	Unknown *bool `json:"unknown,omitempty"`
}

// A Set is a named kind of label with its classes, numbered from 0.
type Set struct {
	Name    string   `json:"name"` // its key in a batch
	Spec    Spec     `json:"spec"`
	Classes []string `json:"classes"`
}

// Labels is a list of label sets. It never changes once made.
type Labels struct {
	Sets []Set `json:"sets"`
}

// A Layout says where a label sits in a batch.
type Layout string

// The layouts, with the shape of each one's array.
const (
	FirstPiece Layout = "first_piece" // rows × pieces: a value per word, on its first piece
	Piece      Layout = "piece"       // rows × pieces: a value per piece of raw text
	Word       Layout = "word"        // rows × words
	Example    Layout = "example"     // rows
	Number     Layout = "number"      // rows, as float32
)

// A Key describes one array of labels in a batch.
type Key struct {
	Name   string `json:"name"`
	Layout Layout `json:"layout"`
}

// A Target is one array of labels for a whole corpus, before tokenization.
type Target struct {
	Key

	// Values holds an id for each word (FirstPiece, Word) or each example
	// (Example), or the bits of each example's float32 (Number).
	Values []int32

	// Later, if set for FirstPiece, labels every piece: a word of class c
	// has Later[c] on the pieces after its first.
	Later []int32

	// Place serves the layout Piece. It fills ids with a label for each piece of
	// an example, given each piece's start and end in code points. It may be
	// called concurrently.
	Place func(example int, offsets, ids []int32) ([]fault.Note, error)

	// Linked labels point at other words, so an example can be neither split nor cut.
	Linked bool

	Notes []fault.Note
}

// Fit learns the classes of each set that has none.
func Fit(ctx context.Context, c *corpus.Corpus, sets []Set) (*Labels, error) {
	sets = slices.Clone(sets)
	columns, err := c.Columns(ctx, fields(sets)...)
	if err != nil {
		return nil, err
	}
	for i := range sets {
		sets[i].Classes = fitColumn(sets[i].Spec, columns[i])
	}
	return New(sets)
}

// New makes labels from sets whose classes are given.
func New(sets []Set) (*Labels, error) {
	if len(sets) == 0 {
		return nil, fault.Argumentf("there are no label sets; name a field, as in Labels.fit(corpus, \"upos\")")
	}
	sets = slices.Clone(sets)
	for i := range sets {
		set := &sets[i]
		if set.Spec.Kind == "" {
			set.Spec.Kind = "column"
		}
		switch {
		case set.Spec.Kind != "column":
			return nil, fault.Argumentf("unknown kind of label %s", fault.Quote(set.Spec.Kind))
		case slices.ContainsFunc(sets[:i], func(other Set) bool { return other.Name == set.Name }):
			return nil, fault.Argumentf("two label sets are named %s", fault.Quote(set.Name))
		case len(set.ids()) < len(set.Classes):
			return nil, fault.Argumentf("the classes of %s are not distinct", fault.Quote(set.Name))
		}
	}
	return &Labels{Sets: sets}, nil
}

// Encode numbers a corpus's annotations.
func (l *Labels) Encode(ctx context.Context, c *corpus.Corpus) ([]Target, error) {
	columns, err := c.Columns(ctx, fields(l.Sets)...)
	if err != nil {
		return nil, err
	}
	targets := make([]Target, len(l.Sets))
	return targets, work.Each(ctx, len(targets), func(_, i int) (err error) {
		targets[i], err = encodeColumn(ctx, &l.Sets[i], c, columns[i])
		return err
	})
}

func fields(sets []Set) []string {
	names := make([]string, len(sets))
	for i, set := range sets {
		names[i] = set.Spec.Field
	}
	return names
}

func (s *Set) ids() map[string]int32 {
	ids := make(map[string]int32, len(s.Classes))
	for id, class := range s.Classes {
		ids[class] = int32(id)
	}
	return ids
}
