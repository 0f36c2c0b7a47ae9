// Package label turns a corpus's annotations into class ids, and guessed ids back into annotations.
//
// Each kind of label is a [codec] between an [Annotation], which is what files
// hold, and the names of classes. Numbering those names is the same for all kinds.
package label

import (
	"context"
	"slices"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/label/tagging"
)

// Ignore marks a cell with no label. PyTorch's losses skip it.
const Ignore = -100

// Unknown is the last class of an open set, for values that training never had.
const Unknown = "<unknown>"

// A Set is a named kind of label with its classes, numbered from 0.
type Set struct {
	Name    string   `json:"name"` // its key in a batch
	Spec    Spec     `json:"spec"`
	Classes []string `json:"classes"`

	// Found is the scheme of the tags that the set was fitted on.
	Found tagging.Scheme `json:"found,omitempty"`

	// Spare says that [Unknown] was added to a model's own classes, so the model need not score it.
	Spare bool `json:"spare,omitzero"`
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

// An Output is one array that a model predicts.
type Output struct {
	Key
	Set    int  `json:"-"`
	Arcs   bool `json:"-"` // its values are heads, not the set's classes
	Depth  int  `json:"-"` // how many guesses its decoder can use for each value
	Scored bool `json:"-"` // whether the decoder needs their scores
}

// MaxDepth is the greatest [Output.Depth].
const MaxDepth = 3

// Outputs lists the arrays that a model predicts for a corpus, which need not be annotated.
func (l *Labels) Outputs(ctx context.Context, c *corpus.Corpus) ([]Output, error) {
	var outputs []Output
	for i := range l.Sets {
		set := &l.Sets[i]
		output := Output{Key: Key{set.Name, FirstPiece}, Set: i, Depth: 1}
		switch set.Spec.Kind {
		case Column:
			perWord, err := l.job(ctx, c, i).labelsWords()
			if err != nil {
				return nil, err
			}
			if !perWord {
				output.Layout = Example
			}
		case Numeric:
			output.Layout, output.Scored = Number, true
		case Spans:
			output.Layout = Piece
		case RelativePosition, RelativePOS:
			output.Depth, output.Scored = MaxDepth, true
		case Heads:
			outputs = append(outputs, Output{Key: Key{set.Name, Word}, Set: i, Arcs: true, Depth: 1})
			output.Key, output.Depth = Key{set.RelationsName(), Word}, 2
		}
		outputs = append(outputs, output)
	}
	return outputs, nil
}

// RelationsName is the key of the relations in a set of dependencies.
func (s *Set) RelationsName() string { return s.Name + "_relations" }

// Fields names the field of each set.
func Fields(sets []Set) (fields []string) {
	for i := range sets {
		fields = append(fields, sets[i].Spec.Field)
	}
	return fields
}

// FromClasses makes labels for a model that exists, and so has its classes.
func FromClasses(sets []Set) (*Labels, error) {
	sets = slices.Clone(sets)
	for i := range sets {
		set := &sets[i]
		if set.Spec.Unknown != nil && *set.Spec.Unknown && !slices.Contains(set.Classes, Unknown) {
			set.Classes, set.Spare = append(slices.Clip(set.Classes), Unknown), true
		}
		if set.Spec.Kind == Spans && set.Spec.Decode == "" {
			set.Spec.Decode = byWord // most taggers have learnt only the first piece of each word
		}
	}
	return New(sets)
}

// Version1 returns the labels as the first release made them of the same arguments. They may be nil.
func (l *Labels) Version1() *Labels {
	if l == nil {
		return nil
	}
	old := &Labels{slices.Clone(l.Sets)}
	for i := range old.Sets {
		if old.Sets[i].Spec.Decode = ""; old.Sets[i].Spare {
			old.Sets[i].Classes, old.Sets[i].Spare = old.Sets[i].Classes[:len(old.Sets[i].Classes)-1], false
		}
	}
	return old
}

// New makes labels from sets that are complete.
func New(sets []Set) (*Labels, error) {
	sets = slices.Clone(sets)
	for i := range sets {
		set := &sets[i]
		if set.Spec.Kind == "" {
			if set.Spec.Kind = Column; areTags(set.Classes) {
				set.Spec.Kind = Tags
			}
		}
		if set.Spec.marksSpans() && set.Spec.Scheme == "" {
			set.Spec.Scheme = schemeOfClasses(set.Classes)
		}
	}
	if err := checkSpecs(sets); err != nil {
		return nil, err
	}
	for i := range sets {
		if err := sets[i].checkClasses(); err != nil {
			return nil, err
		}
	}
	return &Labels{Sets: sets}, nil
}

func checkSpecs(sets []Set) error {
	if len(sets) == 0 {
		return fault.Argumentf("there are no label sets; name a field, as in Labels.fit(corpus, \"upos\")")
	}
	var names []string
	for i := range sets {
		if sets[i].Name == "" {
			return fault.Argumentf("a label set has no name")
		}
		if err := sets[i].Spec.check(); err != nil {
			return err
		}
		if names = append(names, sets[i].Name); sets[i].Spec.IsTree() {
			names = append(names, sets[i].RelationsName())
		}
	}
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			return fault.Argumentf("two label sets would use the name %s; rename one", fault.Quote(name))
		}
	}
	return nil
}

func (s *Set) checkClasses() error {
	if len(s.ids()) < len(s.Classes) {
		return fault.Argumentf("the classes of %s are not distinct", fault.Quote(s.Name))
	}
	for _, class := range s.Classes {
		if class != Unknown && !codecs[s.Spec.Kind].accepts(&s.Spec, class) {
			return fault.Argumentf("%s cannot be a class of %s; give classes of the form that fitting %s makes",
				fault.Quote(class), fault.Quote(s.Name), s.Spec.describe())
		}
	}
	if s.Found != "" && !slices.Contains(tagging.Schemes, s.Found) {
		return fault.Argumentf("there is no scheme %s", fault.Quote(string(s.Found)))
	}
	return nil
}

func (s *Set) ids() map[string]int32 {
	ids := make(map[string]int32, len(s.Classes))
	for id, class := range s.Classes {
		ids[class] = int32(id)
	}
	return ids
}
