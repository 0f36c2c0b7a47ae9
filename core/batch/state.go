package batch

import (
	"context"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/batchloom/batchloom/core/dataset"
	"github.com/batchloom/batchloom/core/fault"
)

const stateVersion = 2

// A State is a position, with all that gives it its meaning. It is a stored format.
type State struct {
	Version int `json:"version"`
	Position
	Rows  int   `json:"rows"`
	Order Order `json:"order"`

	// The source's fingerprint. Version 1 has only the first.
	Data   hash `json:"data"`
	Places hash `json:"places,omitzero"`
	Words  hash `json:"words,omitzero"`

	// A stream's files: their digest, and their stamp, which spares reading them all again.
	Files hash `json:"files,omitzero"`
	Stamp hash `json:"stamp,omitzero"`
}

// A hash is written as text, since not every reader of JSON keeps 64 bits.
type hash uint64

// MarshalText gives 16 hexadecimal digits.
func (h hash) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%016x", uint64(h)), nil }

// UnmarshalText reverses MarshalText.
func (h *hash) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(string(text), 16, 64)
	*h = hash(n)
	return err
}

func (s *State) fingerprint() dataset.Fingerprint {
	return dataset.Fingerprint{Rows: uint64(s.Data), Places: uint64(s.Places), Words: uint64(s.Words)}
}

// Save describes a position for [Loader.Restore].
func (l *Loader) Save(ctx context.Context, at Position) (State, error) {
	version := stateVersion
	if at.Version1 {
		version = 1
	}
	l, err := l.planner(ctx, at)
	if err != nil {
		return State{}, err
	}
	return l.state(version, at), nil
}

func (l *Loader) state(version int, at Position) State {
	f, _ := l.fingerprint.get(func() (dataset.Fingerprint, error) {
		f := l.source.Fingerprint()
		f.Rows ^= hashWidths(l.widths) // padding options move rows between buckets
		return f, nil
	})
	s := State{Version: version, Position: at, Rows: l.source.Len(), Order: l.order, Data: hash(f.Rows)}
	if version > 1 {
		s.Places, s.Words = hash(f.Places), hash(f.Words)
	}
	return s
}

// IsHashed is that of [Passes].
func (l *Loader) IsHashed() bool { return l.fingerprint.made.Load() }

func hashWidths(widths []int32) (sum uint64) {
	for _, width := range widths {
		sum = sum*0x100000001B3 + uint64(width)
	}
	return sum
}

// Restore returns a saved position, if it means here what it meant there.
func (l *Loader) Restore(ctx context.Context, saved State) (Position, error) {
	at := saved.Position
	at.Version1 = false
	err := saved.matches(l.state(saved.Version, Position{}))
	if err != nil && saved.Version == 1 {
		at.Version1 = true
		if l, err = l.planner(ctx, at); err == nil {
			err = saved.matches(l.state(1, Position{}))
		}
	}
	if err != nil {
		return Position{}, err
	}
	at.Version1 = at.Version1 && at.hasBegun()
	return at, l.checkPosition(at)
}

// planner returns the loader whose plan a position points into.
func (l *Loader) planner(ctx context.Context, at Position) (*Loader, error) {
	c, isText := l.source.(*Collator)
	if !at.Version1 || !isText {
		return l, nil
	}
	return l.version1.get(func() (*Loader, error) {
		data, err := c.data.Version1(ctx)
		if err != nil {
			return nil, err
		}
		if c, err = c.over(data); err != nil {
			return nil, err
		}
		return NewLoader(c, l.order)
	})
}

// matches names the ways in which a state's loader differs from another's.
func (s *State) matches(here State) error {
	var differences []string
	was, is := reflect.ValueOf(s.Order), reflect.ValueOf(here.Order)
	for field := range was.Type().Fields() {
		if a, b := was.FieldByIndex(field.Index), is.FieldByIndex(field.Index); !a.Equal(b) {
			differences = append(differences, fmt.Sprintf("%s was %v and is %v", field.Tag.Get("json"), a, b))
		}
	}
	switch {
	case s.Rows != here.Rows:
		differences = append(differences, fmt.Sprintf("the data had %d rows and has %d", s.Rows, here.Rows))
	case s.Files != here.Files:
		differences = append(differences, "the data differs: its files, or how they are read")
	case !s.fingerprint().Matches(here.fingerprint()) && differences == nil:
		differences = append(differences, "the data differs, or its tokenizer, labels, objective or padding do")
	}
	switch {
	case s.Version < 1:
		return fault.Argumentf("this is not a loader's state; pass what state_dict() returned")
	case s.Version > stateVersion:
		return fault.Argumentf("the state has format version %d, and this batchloom reads up to version %d; upgrade it", s.Version, stateVersion)
	case differences != nil:
		return fault.Argumentf("the state is from another loader: %s; build the loader as it was, or start an epoch with set_epoch", strings.Join(differences, ", "))
	}
	return nil
}
