package batch

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/batchloom/batchloom/core/fault"
)

const stateVersion = 1

// A State is a position, with all that gives it its meaning. It is a stored format.
type State struct {
	Version int `json:"version"`
	Position
	Rows  int    `json:"rows"`
	Data  string `json:"data"` // the source's fingerprint
	Order Order  `json:"order"`
}

// Save describes a position for [Loader.Restore].
func (l *Loader) Save(at Position) (State, error) {
	return State{stateVersion, at, l.source.Len(), fmt.Sprintf("%016x", l.fingerprint()), l.order}, nil
}

func hashWidths(widths []int32) (hash uint64) {
	for _, width := range widths {
		hash = hash*0x100000001B3 + uint64(width)
	}
	return hash
}

// Restore returns a saved position, if it means here what it meant there.
func (l *Loader) Restore(saved State) (Position, error) {
	here, _ := l.Save(Position{})
	if err := saved.matches(here); err != nil {
		return Position{}, err
	}
	return saved.Position, l.checkPosition(saved.Position)
}

// matches names the ways in which a state's loader differs from another's.
func (saved State) matches(here State) error {
	var differences []string
	was, is := reflect.ValueOf(saved.Order), reflect.ValueOf(here.Order)
	for field := range was.Type().Fields() {
		if a, b := was.FieldByIndex(field.Index), is.FieldByIndex(field.Index); !a.Equal(b) {
			differences = append(differences, fmt.Sprintf("%s was %v and is %v", field.Tag.Get("json"), a, b))
		}
	}
	if saved.Rows != here.Rows {
		differences = append(differences, fmt.Sprintf("the data had %d rows and has %d", saved.Rows, here.Rows))
	} else if saved.Data != here.Data && differences == nil {
		differences = append(differences, "the data differs, or its tokenizer, labels or padding do")
	}
	switch {
	case saved.Version == 0:
		return fault.Argumentf("this is not a loader's state; pass what state_dict() returned")
	case saved.Version != stateVersion:
		return fault.Argumentf("the state has format version %d, and this batchloom reads version %d; upgrade it", saved.Version, stateVersion)
	case differences != nil:
		return fault.Argumentf("the state is from another loader: %s; build the loader as it was, or start an epoch with set_epoch", strings.Join(differences, ", "))
	}
	return nil
}
