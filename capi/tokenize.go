package main

// #include <stdlib.h>
// #include "batchloom.h"
import "C"

import (
	"context"
	"runtime"
	"unsafe"

	"github.com/batchloom/batchloom/core/normalize"
	"github.com/batchloom/batchloom/core/tokenize"
	"github.com/batchloom/batchloom/core/work"
)

func init() {
	restorable[tokenize.Tokenizer]()
	slow("tokenizer.load", loadTokenizer)
	slow("tokenizer.parse", parseTokenizer)
	slow("tokenizer.from_vocab", tokenizerFromVocab)
	quick("tokenizer.bytes", func(c *call, _ struct{}) (any, error) { return c.keepTokenizer(tokenize.Bytes(), nil) })
	slow("tokenizer.with", tokenizerWith)
	slow("tokenizer.save", saveTokenizer)
	slow("tokenizer.encode", encodeTexts)
	slow("tokenizer.decode", decodeIDs)
	quick("tokenizer.pieces", piecesOfIDs)
	quick("tokenizer.ids", idsOfPieces)
}

type tokenizerArgument struct{ Tokenizer ref[*tokenize.Tokenizer] }

type loadArguments struct {
	tokenize.LoadOptions
	Rules optional[*normalize.CharsMap] `json:"charsmap"`
}

func (a loadArguments) options() tokenize.LoadOptions {
	a.CharsMap = a.Rules.value
	return a.LoadOptions
}

func (c *call) keepTokenizer(t *tokenize.Tokenizer, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	return map[string]any{"handle": c.keep(t), "info": t.Info()}, nil
}

func loadTokenizer(c *call, a struct {
	loadArguments
	Path string
},
) (any, error) {
	// Parsing leaves several times the file's size behind. The next step can reuse that, or else it is given back.
	defer reclaimSoon()
	defer runtime.GC()
	return c.keepTokenizer(tokenize.Load(a.Path, a.options()))
}

func parseTokenizer(c *call, a struct {
	loadArguments
	Data, Configuration, Model span[byte]
},
) (any, error) {
	return c.keepTokenizer(tokenize.Parse(a.Data, a.Configuration, a.Model, a.options()))
}

func tokenizerFromVocab(c *call, a struct {
	loadArguments
	Terms span[string]
	IDs   span[int64]
},
) (any, error) {
	return c.keepTokenizer(tokenize.FromVocab(a.Terms, a.IDs, a.options()))
}

func tokenizerWith(c *call, a struct {
	loadArguments
	tokenizerArgument
},
) (any, error) {
	return c.keepTokenizer(a.Tokenizer.value.With(a.options()))
}

func saveTokenizer(_ *call, a struct {
	tokenizerArgument
	Folder string
},
) (any, error) {
	return nil, a.Tokenizer.value.Save(a.Folder)
}

// encodeArguments are texts; or pairs, with Seconds; or pre-split words, with the Bounds of their rows.
type encodeArguments struct {
	tokenizerArgument
	Texts   span[string]
	Seconds *span[string]
	Bounds  span[int64]
	Options tokenize.Options
	Pad     bool
}

func (a encodeArguments) small() bool {
	left := 1 << 18
	for _, text := range a.Texts {
		if left -= len(text) + 16; left < 0 {
			return false
		}
	}
	return a.Seconds == nil || encodeArguments{Texts: *a.Seconds}.small()
}

func encodeTexts(c *call, a encodeArguments) (result any, err error) {
	var encoded *tokenize.Encoded
	switch t := a.Tokenizer.value; {
	case a.Seconds != nil:
		encoded, err = t.EncodePairs(c, a.Texts, *a.Seconds, a.Options)
	case len(a.Bounds) > 0:
		encoded, err = t.EncodeWords(c, a.Texts, a.Bounds, a.Options)
	default:
		encoded, err = t.EncodeBatch(c, a.Texts, a.Options)
	}
	if err != nil {
		return nil, err
	}
	if a.Pad {
		cells, err := a.Tokenizer.value.Pad(encoded, func(n int) []int64 { return make([]int64, n) })
		if err != nil {
			return nil, err
		}
		return share(c, cells), nil
	}
	arrays := map[string]array{"ids": share(c, encoded.IDs), "bounds": share(c, encoded.Bounds)}
	if a.Options.Offsets {
		arrays["offsets"] = share(c, encoded.Offsets)
	}
	if a.Options.WordIDs {
		arrays["word_ids"] = share(c, encoded.WordIDs)
	}
	if a.Seconds != nil {
		arrays["token_type_ids"] = share(c, encoded.TypeIDs)
	}
	return arrays, nil
}

//export bl_encode
func bl_encode(tokenizer C.bl_handle, text *C.char, size C.intptr_t, special C.int, ids *C.int32_t, capacity C.intptr_t) C.intptr_t {
	out := unsafe.Slice((*int32)(ids), capacity)
	var all []int32
	err := work.Guard(func() error {
		t, err := lookup[*tokenize.Tokenizer](handle(tokenizer))
		if err == nil {
			all, err = t.Append(out[:0], unsafe.String((*byte)(unsafe.Pointer(text)), size), special != 0)
		}
		return err
	})
	if err != nil {
		return C.BL_FAILED
	}
	return C.intptr_t(len(all))
}

//export bl_encode_batch
func bl_encode_batch(tokenizer C.bl_handle, texts *C.bl_text, n C.intptr_t, special, pad C.int, size *C.intptr_t) *C.char {
	var block unsafe.Pointer
	allocate := func(bytes int) unsafe.Pointer {
		block, *size = C.malloc(C.size_t(bytes)), C.intptr_t(bytes)
		return block
	}
	err := work.Guard(func() error {
		t, err := lookup[*tokenize.Tokenizer](handle(tokenizer))
		if err != nil {
			return err
		}
		options := tokenize.Options{SpecialTokens: special != 0}
		encoded, err := t.EncodeBatch(context.Background(), unsafe.Slice((*string)(unsafe.Pointer(texts)), n), options)
		switch {
		case err != nil:
		case pad != 0:
			_, err = t.Pad(encoded, func(n int) []int64 { return unsafe.Slice((*int64)(allocate(8*n)), n) })
		default:
			bounds, ids := encoded.Bounds, encoded.IDs
			copy(unsafe.Slice((*int64)(allocate(8*len(bounds)+4*len(ids))), len(bounds)), bounds)
			copy(unsafe.Slice((*int32)(unsafe.Add(block, 8*len(bounds))), len(ids)), ids)
		}
		return err
	})
	if err != nil {
		C.free(block)
		return nil
	}
	return (*C.char)(block)
}

type decodeArguments struct {
	tokenizerArgument
	IDs         span[int64]
	SkipSpecial bool `json:"skip_special"`
}

func (a decodeArguments) small() bool { return len(a.IDs) < 1<<14 }

func decodeIDs(c *call, a decodeArguments) (any, error) {
	return a.Tokenizer.value.Decode(c, a.IDs, a.SkipSpecial)
}

// piecesOfIDs gives null for an id that is not in the vocabulary.
func piecesOfIDs(_ *call, a struct {
	tokenizerArgument
	IDs span[int64]
},
) (any, error) {
	pieces := make([]*string, len(a.IDs))
	for i, id := range a.IDs {
		if piece, ok := a.Tokenizer.value.Piece(int32(id)); ok && id == int64(int32(id)) {
			pieces[i] = &piece
		}
	}
	return pieces, nil
}

// idsOfPieces gives -1 for a piece that is not in the vocabulary.
func idsOfPieces(_ *call, a struct {
	tokenizerArgument
	Pieces span[string]
},
) (any, error) {
	ids := make([]int32, len(a.Pieces))
	for i, piece := range a.Pieces {
		ids[i], _ = a.Tokenizer.value.ID(piece)
	}
	return ids, nil
}
