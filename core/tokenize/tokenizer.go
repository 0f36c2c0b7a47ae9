// Package tokenize turns text into the ids that pretrained models expect.
//
// A tokenizer.json gives the ids of Hugging Face's tokenizers, and a .model
// those of SentencePiece. Both are compiled to one pipeline:
//
//	added tokens → normalizers → splitters → model
//
// The pipeline is written plainly, because it seldom runs. Text is cut into
// chunks at places where cutting cannot change the result (cuts.go), and each
// distinct chunk goes through the pipeline once. After that its ids come from
// a cache that all goroutines share (chunks.go).
package tokenize

import (
	"slices"
	"sync"

	"github.com/batchloom/batchloom/core/internal/mem"
)

// A Tokenizer is immutable and safe for concurrent use.
type Tokenizer struct {
	recipe recipe
	info   Info
	traits Traits

	once   sync.Once
	engine *engine
	err    error // from building the engine
}

// Info is what datasets and loaders need to know about a tokenizer.
type Info struct {
	Size int `json:"size"` // number of ids

	// Each of these is -1 if the model has none.
	Pad     int32 `json:"pad"`
	Unknown int32 `json:"unknown"`
	Mask    int32 `json:"mask"`
	End     int32 `json:"end"` // joins packed examples

	MaxLength     int     `json:"max_length"`     // the model's declared limit, or 0
	FirstPosition int     `json:"first_position"` // 2 for RoBERTa's family
	Single        Frame   `json:"single"`
	Pair          Frame   `json:"pair"`
	Special       []int32 `json:"special"` // all control ids, in order
}

// A Frame is the special ids around one text, or around and between two.
type Frame struct {
	Before  []int32 `json:"before"`
	Between []int32 `json:"between"`
	After   []int32 `json:"after"`
	// Types has the token type of Before, the first text, Between, the second text and After.
	Types [5]int32 `json:"types"`
	// LastType is the type of the last id of After. It differs from Types[4] in XLNet.
	LastType int32 `json:"last_type"`
	// Turn counts the ids of Between that close the first text, and have its type. It is 0 if they all have one type.
	Turn int `json:"turn,omitzero"`
}

// Info describes the tokenizer. Its slices must not be changed.
func (t *Tokenizer) Info() Info { return t.info }

// Traits describes the batches that the tokenizer's model takes.
func (t *Tokenizer) Traits() Traits { return t.traits }

// Piece returns the text of an id, as the vocabulary spells it.
func (t *Tokenizer) Piece(id int32) (string, bool) {
	g, err := t.built()
	if err != nil {
		return "", false
	}
	piece, ok := g.vocabulary.piece(g.vocabulary.inner(id))
	return string(piece), ok
}

// ID returns the id of a piece or added token.
func (t *Tokenizer) ID(piece string) (int32, bool) {
	g, err := t.built()
	if err != nil {
		return -1, false
	}
	id := g.vocabulary.outer(g.vocabulary.id(mem.Bytes(piece)))
	return id, id >= 0
}

// build compiles a recipe at once, so that its faults are found at load.
func build(r recipe) (*Tokenizer, error) {
	t := &Tokenizer{recipe: r}
	g, err := t.built()
	if err != nil {
		return nil, err
	}
	t.info, err = g.describe(&r.settings)
	if err != nil {
		return nil, err
	}
	t.traits = g.config.traits(r.Format, &t.info.Pair, g.storedLeft)
	return t, nil
}

func (t *Tokenizer) built() (*engine, error) {
	t.once.Do(func() { t.engine, t.err = t.recipe.compile() })
	return t.engine, t.err
}

// describe settles which tokens have which role: the one that the settings
// name, or else the control token with a usual name.
func (g *engine) describe(s *settings) (Info, error) {
	v := g.vocabulary
	info := Info{Size: v.size(), MaxLength: s.MaxLength, Single: g.single, Pair: g.pair}
	for _, id := range g.framingIDs() {
		info.Size = max(info.Size, int(id)+1)
	}
	for id, control := range v.control {
		if control {
			info.Special = append(info.Special, v.outer(int32(id)))
		}
	}
	// A saved folder's usual keys count, should someone have edited them.
	edited := func(key string, candidates ...string) []string {
		if !g.config.Settled {
			return candidates
		}
		return slices.Concat([]string{g.config.Keys.token(key).Content}, candidates)
	}
	roles := []struct {
		id       *int32
		declared []string
		usual    []string
	}{
		{&info.Pad, edited("pad_token", append(slices.Clip(s.Pad), g.storedPad)...), []string{"<pad>", "[PAD]", "<|pad|>", "<|padding|>", "<PAD>"}},
		{&info.Unknown, s.Unknown, []string{"<unk>", "[UNK]"}},
		{&info.Mask, edited("mask_token", s.Mask...), []string{"<mask>", "[MASK]"}},
		{&info.End, edited("eos_token", s.End...), []string{"</s>", "[SEP]", "<|endoftext|>", "<|end_of_text|>", "<eos>"}},
	}
	for _, role := range roles {
		*role.id = -1
		for i, name := range slices.Concat(role.declared, role.usual) {
			if id := v.id([]byte(name)); id >= 0 && name != "" && (i < len(role.declared) || v.control[id]) {
				*role.id = v.outer(id)
				break
			}
		}
	}
	if g.unknown >= 0 {
		info.Unknown = v.outer(g.unknown)
	}
	if _, ok := v.piece(s.PadID); info.Pad < 0 && ok {
		info.Pad = s.PadID
	}
	if n := len(g.single.After); info.End < 0 && n > 0 {
		info.End = g.single.After[n-1]
	}
	switch {
	case s.FirstPosition != nil:
		info.FirstPosition = *s.FirstPosition
	case info.Pad == 1 && slices.Equal(g.pair.Between, []int32{2, 2}):
		info.FirstPosition = 2 // Only RoBERTa's family has this frame and this padding.
	}
	return info, s.checkChoices(v)
}
