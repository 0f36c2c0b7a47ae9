package tokenize

import (
	"slices"

	"github.com/batchloom/batchloom/core/internal/merges"
	"github.com/batchloom/batchloom/core/internal/trie"
)

const (
	// MaxPieces is the largest number of pieces in a vocabulary.
	MaxPieces = merges.NoID
	// MaxPieceSize is the most bytes in a piece or added token. It bounds the work per byte of text.
	MaxPieceSize = 1 << 12
)

// A vocabulary maps pieces to ids and back.
type vocabulary struct {
	text    []byte
	pieces  []span // in text, by id; start is -1 where an id is not used
	control []bool // by id
	trie    trie.Trie
	keys    []trie.Key       // for the trie, until it is built
	others  map[string]int32 // the pieces that the model does not match

	// A vocabulary whose ids are too scattered to index by is numbered densely
	// inside. This holds the ids that users see, in order, or is nil.
	scattered []int32
}

// name gives an id its piece without letting the model match it.
func (v *vocabulary) name(piece []byte, id int) error {
	switch {
	case id < 0 || id >= MaxPieces:
		return damagedf("the id %d is not between 0 and %d; use a smaller vocabulary", id, MaxPieces-1)
	case len(piece) > MaxPieceSize:
		return damagedf("piece %d has %d bytes, and the limit is %d; remove it", id, len(piece), MaxPieceSize)
	}
	for id >= len(v.pieces) {
		v.pieces, v.control = append(v.pieces, span{-1, -1}), append(v.control, false)
	}
	v.pieces[id] = span{int32(len(v.text)), int32(len(v.text) + len(piece))}
	v.text = append(v.text, piece...)
	return nil
}

// add adds a piece of the model.
func (v *vocabulary) add(piece []byte, id int) error {
	err := v.name(piece, id)
	if err == nil {
		v.keys = append(v.keys, trie.Key{Start: v.pieces[id].start, End: v.pieces[id].end, Value: int32(id)})
	}
	return err
}

// addOther adds a piece that can be looked up, but that the model does not match.
func (v *vocabulary) addOther(piece string, id int, control bool) error {
	if err := v.name([]byte(piece), id); err != nil {
		return err
	}
	if v.others == nil {
		v.others = map[string]int32{}
	}
	v.others[piece] = int32(id)
	v.control[id] = v.control[id] || control
	return nil
}

// reserve makes room for about n pieces, which spares memory while they are added.
func (v *vocabulary) reserve(n, bytes int) {
	n += 256
	v.text, v.keys = slices.Grow(v.text, bytes), slices.Grow(v.keys, n)
	v.pieces, v.control = slices.Grow(v.pieces, n), slices.Grow(v.control, n)
}

// index builds the trie, after the model's last piece has been added.
func (v *vocabulary) index() (err error) {
	v.trie, err = trie.Build(v.text, v.keys)
	if v.keys = nil; err != nil {
		return damagedf("%v; use a smaller vocabulary", err)
	}
	return nil
}

func (v *vocabulary) piece(id int32) ([]byte, bool) {
	if id < 0 || int(id) >= len(v.pieces) || v.pieces[id].start < 0 {
		return nil, false
	}
	return v.text[v.pieces[id].start:v.pieces[id].end], true
}

// id returns the id of any piece, or -1.
func (v *vocabulary) id(piece []byte) int32 {
	if id, ok := v.others[string(piece)]; ok {
		return id
	}
	return v.trie.Find(piece)
}

func (v *vocabulary) size() int { return int(v.outer(int32(len(v.pieces)-1))) + 1 }

// outer turns an id into the one that users see.
func (v *vocabulary) outer(id int32) int32 {
	if v.scattered == nil || id < 0 {
		return id
	}
	return v.scattered[id]
}

// inner reverses outer, and gives -1 for an id that is not in use.
func (v *vocabulary) inner(id int32) int32 {
	if v.scattered == nil {
		return id
	}
	if i, ok := slices.BinarySearch(v.scattered, id); ok {
		return int32(i)
	}
	return -1
}
