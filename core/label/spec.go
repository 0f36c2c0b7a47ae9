package label

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/label/tagging"
)

// A Kind is a way to make labels of annotations.
type Kind string

// The kinds. The empty Kind lets a field's values choose among Column, Tags and Spans.
const (
	Column           Kind = "column"            // a field's values
	Numeric          Kind = "number"            // a number for the whole example
	Feature          Kind = "feature"           // the value of one key in a field of key=value pairs
	EditTree         Kind = "edit_tree"         // the edits that turn a word into its lemma
	RelativePosition Kind = "relative_position" // a relation, and the distance to the head
	RelativePOS      Kind = "relative_pos"      // a relation, the head's tag, and which word of that tag
	Heads            Kind = "heads"             // each word's head, and its relation
	Tags             Kind = "tags"              // span tags on words
	Spans            Kind = "spans"             // character spans on raw text
)

// A Spec says how one label set is read from a corpus. An empty choice is the first one listed.
type Spec struct {
	Kind  Kind   `json:"kind"`
	Field string `json:"field"` // for dependencies, that of the relations

	// Unknown reserves the class [Unknown]. Unset, only open sets have it.
	Unknown *bool `json:"unknown,omitempty"`

	// Mapping renames values, relations or types of span. A type that becomes "O" is dropped.
	Mapping      map[string]string `json:"mapping,omitempty"`
	DropSubtypes bool              `json:"drop_subtypes,omitempty"` // cuts values at their first colon
	EveryPiece   bool              `json:"every_piece,omitempty"`   // labels a word's later pieces too

	Per     string `json:"per,omitempty"`     // Column: "word" or "example"; empty follows the corpus
	Key     string `json:"key,omitempty"`     // Feature
	Default string `json:"default,omitempty"` // Feature: the class of words without the key
	Backoff string `json:"backoff,omitempty"` // EditTree: "form" or "nothing"
	Tags    string `json:"tags,omitempty"`    // RelativePOS: the field of the tags
	Root    string `json:"root,omitempty"`    // dependencies: the root's relation, if not "root"

	Scheme       tagging.Scheme `json:"scheme,omitempty"`        // Tags, Spans: that of the classes
	SourceScheme tagging.Scheme `json:"source_scheme,omitempty"` // Tags: what corpora must follow

	Unit        string `json:"unit,omitempty"`        // Spans: "char", "utf16" or "byte"
	Misaligned  string `json:"misaligned,omitempty"`  // Spans: "error", "expand", "contract" or "ignore"
	Overlapping string `json:"overlapping,omitempty"` // Spans: "error" or "longest"
	Decode      string `json:"decode,omitempty"`      // Spans: "piece", or "word" for the tag of each word's first piece
}

const byWord = "word"

// IsTree reports whether the labels stand for dependencies.
func (s *Spec) IsTree() bool {
	return s.Kind == RelativePosition || s.Kind == RelativePOS || s.Kind == Heads
}

func (s *Spec) marksSpans() bool { return s.Kind == Tags || s.Kind == Spans }

func (s *Spec) isOpen() bool {
	if s.Unknown != nil {
		return *s.Unknown
	}
	return s.Kind == Column && strings.EqualFold(s.Field, "feats") || s.Kind == EditTree || s.Kind == RelativePosition || s.Kind == RelativePOS
}

// columns lists the fields that reading the annotations needs.
func (s *Spec) columns(c *corpus.Corpus) []string {
	switch {
	case s.Kind == Spans || c.IsSpans(s.Field):
		return nil
	case s.Kind == EditTree && c.WordField() != "":
		return []string{s.Field, c.WordField()}
	case s.Kind == RelativePOS:
		return []string{s.Field, HeadField, s.Tags}
	case s.IsTree():
		return []string{s.Field, HeadField}
	}
	return []string{s.Field}
}

// rename applies the user's mapping.
func (s *Spec) rename(value string) string {
	if renamed, ok := s.Mapping[value]; ok {
		return renamed
	}
	if short, _, cut := strings.Cut(value, ":"); cut && s.DropSubtypes && short != "" {
		return s.rename(short)
	}
	return value
}

// once returns the spec for values that may have their new names already, such as classes
// and predictions. Its mapping leaves alone whatever it could have made.
func (s *Spec) once() *Spec {
	once := *s
	once.Mapping = maps.Clone(s.Mapping)
	for _, renamed := range s.Mapping {
		if _, mapped := once.Mapping[renamed]; mapped || s.DropSubtypes {
			once.Mapping[renamed] = renamed
		}
	}
	return &once
}

// shownClasses returns the classes under the names that scores and files use.
func (s *Set) shownClasses() []string {
	once, classes := s.Spec.once(), slices.Clone(s.Classes)
	for id, class := range classes {
		if class != Unknown {
			classes[id] = once.rename(class)
		}
	}
	return classes
}

func (s *Spec) check() error {
	if _, ok := codecs[s.Kind]; !ok && s.Kind != "" {
		return fault.Argumentf("there is no kind of label %s", fault.Quote(string(s.Kind)))
	}
	if s.Kind == Feature && (s.Key == "" || strings.ContainsAny(s.Key, "=|")) {
		return fault.Argumentf("%s cannot be the key of a feature; name one such as \"Case\"", fault.Quote(s.Key))
	}
	schemes := []string{"IOB2", "IOB1", "BIOES", "BILOU"}
	for _, option := range []struct {
		name, value string
		choices     []string
	}{
		{"per", s.Per, []string{"word", "example"}},
		{"backoff", s.Backoff, []string{"form", "nothing"}},
		{"scheme", string(s.Scheme), schemes},
		{"source_scheme", string(s.SourceScheme), schemes},
		{"unit", s.Unit, []string{"char", "utf16", "byte"}},
		{"misaligned", s.Misaligned, []string{"error", "expand", "contract", "ignore"}},
		{"decode", s.Decode, []string{"piece", byWord}},
		{"overlapping", s.Overlapping, []string{"error", "longest"}},
	} {
		if option.value != "" && !slices.Contains(option.choices, option.value) {
			return fault.Argumentf("%s cannot be %s; choose from %s", option.name, fault.Quote(option.value), strings.Join(option.choices, ", "))
		}
	}
	return nil
}

// describe spells the spec as a user would write it, with some options.
func (s *Spec) describe(options ...string) string {
	name := map[Kind]string{
		Column: "Column", Numeric: "Number", Feature: "Feature", EditTree: "EditTree", Heads: "Heads",
		RelativePosition: "RelativePosition", RelativePOS: "RelativePOS", Tags: "Tags", Spans: "Spans",
	}[s.Kind]
	if s.Kind == Feature {
		options = slices.Insert(options, 0, fault.Quote(s.Key))
	} else if !s.IsTree() {
		options = slices.Insert(options, 0, fault.Quote(s.Field))
	}
	return fmt.Sprintf("encoders.%s(%s)", name, strings.Join(options, ", "))
}
