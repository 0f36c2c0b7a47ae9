package tokenize

import (
	"cmp"
	"math"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/batchloom/batchloom/core/fault"
)

// Bytes returns the tokenizer whose ids 0 to 255 are the bytes of UTF-8. After
// them come <pad>, <unk>, <mask>, <s> and </s>, which no text gives.
func Bytes() *Tokenizer {
	t, err := build(recipe{settings: newSettings(bytesFormat)})
	if err != nil {
		panic(err) // Nothing in it comes from outside.
	}
	return t
}

func (g *engine) useBytes() error {
	v := g.vocabulary
	for b := range 256 {
		if err := v.add(bytePiece(byte(b)), b); err != nil {
			return err
		}
	}
	for i, name := range []string{"<pad>", "<unk>", "<mask>", "<s>", "</s>"} {
		if err := v.addOther(name, 256+i, true); err != nil {
			return err
		}
	}
	g.model, g.decoder, g.wordMark = rawBytes{}, rawBytes{}, []byte{' '}
	return v.index()
}

type rawBytes struct{}

func (rawBytes) encode(e *encoder, word []byte) {
	for i, b := range word {
		e.emit(int32(b), i, i+1)
	}
}

func (rawBytes) decode(e *encoder, ids []int32) string {
	var raw []byte
	for _, id := range ids {
		if piece, _ := e.vocabulary.piece(id); id > math.MaxUint8 {
			raw = append(raw, piece...)
		} else {
			raw = append(raw, byte(id))
		}
	}
	return lossyString(raw)
}

// FromVocab returns a tokenizer that looks up whole words: pre-split ones as
// they are, and those of a text between white space.
//
// The unknown and pad tokens are those that options name, or else have a usual
// name. One that is not among the terms gets the next id after the largest.
func FromVocab(terms []string, ids []int64, options LoadOptions) (*Tokenizer, error) {
	if len(terms) == 0 || len(terms) != len(ids) {
		return nil, fault.Argumentf("the vocabulary has %d terms and %d ids; pass at least one term, and an id for each", len(terms), len(ids))
	}
	vocab, next := make(map[string]int32, len(terms)), int64(0)
	for i, id := range ids {
		if id < 0 || id > math.MaxInt32 {
			return nil, fault.Argumentf("the term %s has the id %d; a model's ids run from 0 to %d", fault.Quote(terms[i]), id, math.MaxInt32)
		}
		vocab[terms[i]], next = int32(id), max(next, id+1)
	}
	for _, role := range []struct {
		token *string
		usual []string
	}{
		{&options.UnknownToken, []string{"<unk>", "[UNK]", "<UNK>", "<unknown>", "<UNKNOWN>"}},
		{&options.PadToken, []string{"<pad>", "[PAD]", "<PAD>"}},
	} {
		known := func(term string) bool { _, ok := vocab[term]; return ok }
		*role.token = cmp.Or(*role.token, role.usual[max(0, slices.IndexFunc(role.usual, known))])
		if !known(*role.token) {
			if next > math.MaxInt32 {
				return nil, fault.Argumentf("no id is left for %s; add it to the vocabulary", fault.Quote(*role.token))
			}
			vocab[*role.token] = int32(next)
			next++
		}
	}
	data, err := json.Marshal(vocab, json.Deterministic(true))
	if err != nil {
		return nil, fault.Argumentf("a term is not valid UTF-8; convert it first")
	}
	return options.build(recipe{settings: newSettings(termsFormat), data: data})
}

// readTerms reads a JSON object of terms and ids. Several terms may share an id.
func (g *engine) readTerms(data []byte, s *settings) error {
	v := g.vocabulary
	err := readMapping(data, func(term []byte, id int) error {
		if v.scattered = append(v.scattered, int32(id)); id < 0 || id > math.MaxInt32 {
			return damagedf("the term %s has the id %d; ids run from 0 to %d", fault.Quote(term), id, math.MaxInt32)
		}
		return nil
	})
	if err != nil {
		return err
	}
	slices.Sort(v.scattered)
	v.scattered = slices.Compact(v.scattered)
	if n := len(v.scattered); n == 0 || int(v.scattered[n-1]) == n-1 {
		v.scattered = nil
	}
	if err := readMapping(data, func(term []byte, id int) error { return v.add(term, int(v.inner(int32(id)))) }); err != nil {
		return err
	}
	if err := v.index(); err != nil {
		return err
	}
	for i, names := range [][]string{s.Unknown, s.Pad, s.Mask, s.End} {
		if len(names) > 0 && v.id([]byte(names[0])) >= 0 {
			id := v.id([]byte(names[0]))
			if v.control[id] = true; i == 0 {
				g.unknown = id
			}
		}
	}
	g.splitters, g.model, g.decoder = []splitter{termSplitter{}}, wordLevel{}, chain{joinWithSpaces}
	return nil
}

// termSplitter splits a text at white space, and leaves a pre-split word whole.
type termSplitter struct{}

func (termSplitter) split(e *encoder, next int, t *text, i, j int) {
	if e.options.Words {
		e.split(next, t, i, j)
	} else {
		spaceSplitter(0).split(e, next, t, i, j)
	}
}
