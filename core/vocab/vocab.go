// Package vocab numbers words and characters: it counts them in a corpus, and
// reads and writes the usual files.
package vocab

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/fault"
)

// An Entry is a term and its id.
type Entry struct {
	Term      string
	ID        int32
	Frequency int64 // 0 if the terms were not counted
}

// A Vocab maps distinct terms to ids, which need not be distinct or adjacent.
// It is immutable.
type Vocab struct {
	entries []Entry // by rising id

	indexOnce sync.Once
	index     map[string]int32
}

// New returns a Vocab of entries, and keeps the slice.
func New(entries []Entry) (*Vocab, error) {
	v := ordered(entries)
	for _, e := range entries {
		if !utf8.ValidString(e.Term) {
			return nil, notUTF8(e.Term, fault.Position{})
		}
	}
	if len(v.ids()) < len(entries) {
		return nil, fault.Argumentf("a term occurs twice; give each term one id")
	}
	return v, nil
}

func ordered(entries []Entry) *Vocab {
	slices.SortStableFunc(entries, func(a, b Entry) int { return cmp.Compare(a.ID, b.ID) })
	return &Vocab{entries: entries}
}

func notUTF8(term string, where fault.Position) error {
	return where.Errorf("the term %s is not UTF-8; convert the vocabulary to UTF-8", fault.Quote(term))
}

// Len returns the number of terms.
func (v *Vocab) Len() int { return len(v.entries) }

// Entries returns the terms by rising id. They must not be changed.
func (v *Vocab) Entries() []Entry { return v.entries }

// ID looks a term up.
func (v *Vocab) ID(term string) (id int32, ok bool) {
	id, ok = v.ids()[term]
	return id, ok
}

func (v *Vocab) ids() map[string]int32 {
	v.indexOnce.Do(func() {
		v.index = make(map[string]int32, len(v.entries))
		for _, e := range v.entries {
			v.index[e.Term] = e.ID
		}
	})
	return v.index
}

// Limits choose the terms to keep. The zero value keeps all.
type Limits struct {
	MinFrequency int64 `json:"min_frequency"` // the lowest frequency to keep
	MaxSize      int   `json:"max_size"`      // how many of the lowest ids to keep; 0 for all
}

func (l Limits) check() error {
	if l.MinFrequency < 0 || l.MaxSize < 0 {
		return fault.Argumentf("min_frequency and max_size cannot be negative")
	}
	return nil
}

// size returns how many of n terms may be kept.
func (l Limits) size(n int) int { return min(n, cmp.Or(l.MaxSize, math.MaxInt32)) }

const binaryVersion = 1

// MarshalBinary returns a version number, a string map in order of id, and the frequencies.
func (v *Vocab) MarshalBinary() ([]byte, error) {
	data := appendStringMap([]byte{binaryVersion}, v.entries)
	for _, e := range v.entries {
		data = binary.LittleEndian.AppendUint64(data, uint64(e.Frequency))
	}
	return data, nil
}

// UnmarshalBinary reverses [Vocab.MarshalBinary] on a zero Vocab.
func (v *Vocab) UnmarshalBinary(data []byte) error {
	if len(data) > 0 && data[0] == binaryVersion {
		entries, rest, err := cutStringMap(nil, string(data[1:]), "")
		if err == nil && len(rest) == 8*len(entries) {
			for i := range entries {
				entries[i].Frequency = int64(binary.LittleEndian.Uint64([]byte(rest[8*i : 8*i+8])))
			}
			v.entries = entries
			return nil
		}
	}
	return fault.Position{}.Errorf("this vocabulary is damaged, or from another version of batchloom; make it again")
}
