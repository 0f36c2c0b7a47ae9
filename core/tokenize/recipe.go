package tokenize

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/zeebo/xxh3"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/normalize"
)

// A format is a kind of file that defines a tokenizer.
type format string

const (
	huggingFaceFormat   format = "tokenizers"
	sentencePieceFormat format = "sentencepiece"
	termsFormat         format = "terms"
	bytesFormat         format = "bytes"
)

// formatVersion covers the settings, in a saved folder and in binary form.
const formatVersion = 1

// A recipe is all that a tokenizer is built from.
type recipe struct {
	settings
	data   []byte // the defining file
	config configuration
}

// settings are what the defining file does not say.
type settings struct {
	Version int    `json:"version"`
	Format  format `json:"format"`

	// Candidates for each role, best first. Those not in the vocabulary are passed over.
	Pad     []string `json:"pad,omitempty"`
	Unknown []string `json:"unknown,omitempty"`
	Mask    []string `json:"mask,omitempty"`
	End     []string `json:"end,omitempty"`
	PadID   int32    `json:"pad_id"` // the last resort, or -1

	MaxLength     int    `json:"max_length,omitzero"`
	FirstPosition *int   `json:"first_position,omitzero"`
	Framing       string `json:"framing,omitzero"`
	Fairseq       bool   `json:"fairseq,omitzero"`
	ExactScores   bool   `json:"exact_scores,omitzero"`
	CharsMap      []byte `json:"charsmap,omitempty"`

	chosen []string // tokens that the caller named, which must exist
}

func newSettings(f format) settings { return settings{Version: formatVersion, Format: f, PadID: -1} }

func (s *settings) checkChoices(v *vocabulary) error {
	for _, name := range s.chosen {
		if v.id([]byte(name)) < 0 {
			return fault.Argumentf("the token %s is not in the vocabulary; choose one that is", fault.Quote(name))
		}
	}
	return nil
}

func (s *settings) checkVersion() error {
	if s.Version != formatVersion {
		return damagedf("the tokenizer was saved in format %d, and this batchloom reads format %d; upgrade batchloom", s.Version, formatVersion)
	}
	return nil
}

// damagedf reports a fault in a defining file. [Load] adds the path.
func damagedf(format string, args ...any) error { return fault.Position{}.Errorf(format, args...) }

func unsupported(what, name string) error {
	return damagedf("the %s %s is not supported; use a tokenizer without it", what, fault.Quote(name))
}

// at gives a path to a data error that has none.
func at(path string, err error) error {
	if bad, ok := errors.AsType[*fault.DataError](err); ok && bad.Path == "" {
		bad.Path = path
	}
	return err
}

func (r *recipe) compile() (*engine, error) {
	c, err := r.config.parse()
	if err != nil {
		return nil, err
	}
	g := newEngine()
	g.config = c
	if len(r.CharsMap) > 0 {
		rules, err := normalize.ParseCharsMap(r.CharsMap)
		if err != nil {
			return nil, err
		}
		g.normalizers = append(g.normalizers, charsMap{rules})
	}
	switch r.Format {
	case huggingFaceFormat:
		err = g.readHuggingFace(r.data, &r.settings)
	case sentencePieceFormat:
		err = g.readSentencePiece(r.data, &r.settings)
	case termsFormat:
		err = g.readTerms(r.data, &r.settings)
	case bytesFormat:
		err = g.useBytes()
	default:
		err = unsupported("tokenizer format", string(r.Format))
	}
	if err != nil {
		return nil, err
	}
	if m, ok := g.model.(interface{ prepare(*engine) }); ok {
		m.prepare(g) // It needs to know the control ids.
	}
	g.planCuts()
	return g, nil
}

// The binary form is the magic, a checksum of the rest, the size of the
// header, the header as JSON, and the defining file.
const (
	magic      = "BLTOKEN\x00"
	checkedAt  = len(magic) + 8
	headerAt   = checkedAt + 8
	notOurForm = "the stored tokenizer is damaged; load it again from its files"
)

type header struct {
	Settings settings `json:"settings"`
	Info     Info     `json:"info"`

	// The first release stored neither of these.
	Config configuration `json:"config,omitzero"`
	Traits *Traits       `json:"traits,omitzero"`
}

// MarshalBinary returns the whole tokenizer. Equal tokenizers give equal bytes.
func (t *Tokenizer) MarshalBinary() ([]byte, error) {
	return t.marshal(header{t.recipe.settings, t.info, t.recipe.config, &t.traits})
}

func (t *Tokenizer) marshal(h header) ([]byte, error) {
	head, err := json.Marshal(h, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	out := slices.Concat([]byte(magic), make([]byte, headerAt-len(magic)), head, t.recipe.data)
	binary.LittleEndian.PutUint64(out[checkedAt:], uint64(len(head)))
	binary.LittleEndian.PutUint64(out[len(magic):], xxh3.Hash(out[checkedAt:]))
	return out, nil
}

// UnmarshalBinary restores a tokenizer. Its tables are built when first used.
func (t *Tokenizer) UnmarshalBinary(data []byte) error {
	if len(data) < headerAt || string(data[:len(magic)]) != magic ||
		binary.LittleEndian.Uint64(data[len(magic):]) != xxh3.Hash(data[checkedAt:]) {
		return damagedf(notOurForm)
	}
	size, rest := binary.LittleEndian.Uint64(data[checkedAt:]), data[headerAt:]
	var h header
	if size > uint64(len(rest)) || json.Unmarshal(rest[:size], &h) != nil {
		return damagedf(notOurForm)
	}
	if err := h.Settings.checkVersion(); err != nil {
		return err
	}
	if h.Traits == nil {
		h.Traits = new(new(config).traits(h.Settings.Format, &h.Info.Pair, false))
	}
	*t = Tokenizer{recipe: recipe{h.Settings, slices.Clone(rest[size:]), h.Config}, info: h.Info, traits: *h.Traits}
	return nil
}

// Fingerprint hashes the pieces and their roles, whichever files they were loaded from.
func (t *Tokenizer) Fingerprint() (uint64, error) {
	g, err := t.built()
	if err != nil {
		return 0, err
	}
	hash := xxh3.New()
	for id := range int32(len(g.vocabulary.pieces)) {
		piece, _ := g.vocabulary.piece(id)
		_, _ = hash.Write(piece)
		_, _ = hash.WriteString("\xff")
	}
	_, _ = hash.Write(t.recipe.CharsMap)
	err = json.MarshalWrite(hash, t.info)
	return hash.Sum64(), err
}

// Unconfigured returns the tokenizer that the first release made of the same files, which left
// most of their configuration out. With it come the binary forms that it may have had there.
func (t *Tokenizer) Unconfigured() (old *Tokenizer, forms [][]byte, err error) {
	if old, err = build(recipe{settings: t.recipe.settings, data: t.recipe.data}); err != nil {
		return nil, nil, err
	}
	s := old.recipe.settings
	// A folder that it had saved came back with one candidate for padding.
	loaded := s
	if pad, ok := old.Piece(old.info.Pad); ok {
		loaded.Pad = []string{pad}
	}
	for _, s := range []settings{s, loaded} {
		form, err := old.marshal(header{Settings: s, Info: old.info})
		if err != nil {
			return nil, nil, err
		}
		forms = append(forms, form)
	}
	return old, forms, nil
}
