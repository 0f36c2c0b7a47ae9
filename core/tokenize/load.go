package tokenize

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/internal/smallfile"
	"github.com/batchloom/batchloom/core/normalize"
)

// LoadOptions add to, or overrule, what a tokenizer's files say.
type LoadOptions struct {
	// The tokens with these roles, which must be in the vocabulary.
	PadToken     string `json:"pad_token"`
	UnknownToken string `json:"unk_token"` // only where the model names none
	MaskToken    string `json:"mask_token"`
	EndToken     string `json:"eos_token"`

	// MaxLength is the model's limit. Negative means that it has none.
	MaxLength int `json:"max_length"`
	// Lowercase is the casing of a vocab.txt.
	Lowercase *bool `json:"lowercase"`
	// Framing names the special tokens around the text, for a SentencePiece
	// model: "albert", "xlm-roberta", "t5", "llama" or "none".
	Framing string `json:"framing"`
	// Fairseq numbers a SentencePiece model as fairseq does: <s>, <pad>, </s> and
	// <unk> first, each other piece one higher, and <mask> last. Unless it is set, it is
	// true for the framing "xlm-roberta".
	Fairseq *bool `json:"fairseq"`
	// CharsMap rewrites the text, apart from special tokens, before anything else does.
	CharsMap *normalize.CharsMap `json:"-"`
}

// definingFiles are the names that a folder is searched for, best first.
var definingFiles = [...]string{
	"tokenizer.json", "spiece.model", "sentencepiece.bpe.model", "tokenizer.model", "sentencepiece.model", "spm.model", "vocab.txt",
}

// Load reads a tokenizer.json, a SentencePiece .model or a vocab.txt, or a
// folder with one. The configuration files beside it give the length limit,
// the roles of special tokens and the casing of a vocab.txt.
func Load(path string, options LoadOptions) (*Tokenizer, error) {
	stat, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	folder, name := path, ""
	if !stat.IsDir() {
		folder, name = filepath.Split(path)
	}
	var c config
	if name == "" || name == termsFormat.fileName() || slices.Contains(definingFiles[:], name) {
		if c, err = readConfig(folder); err != nil {
			return nil, err
		}
	}
	if name == "" {
		if name, err = c.findFile(folder); err != nil {
			return nil, err
		}
	} else if strings.HasSuffix(name, ".model") && c.Saved == nil {
		c = config{} // A bare model behaves as it does in SentencePiece.
	}
	path = filepath.Join(folder, name)
	r, err := c.readRecipe(path, &options)
	if err != nil {
		return nil, at(path, err)
	}
	t, err := options.build(r)
	return t, at(path, err)
}

// Parse builds a tokenizer from a live one of Hugging Face's: its JSON, and
// what its tokenizer_config.json would say, which may be empty.
func Parse(data, configuration []byte, options LoadOptions) (*Tokenizer, error) {
	var c config
	if len(configuration) > 0 {
		if err := unmarshal(configuration, &c); err != nil {
			return nil, err
		}
	}
	r := recipe{c.settings(formatOf(data)), slices.Clone(data)}
	r.ExactScores = true // They have been through Hugging Face's parser already.
	return options.build(r)
}

// With returns a tokenizer like t, with other options.
func (t *Tokenizer) With(options LoadOptions) (*Tokenizer, error) { return options.build(t.recipe) }

func formatOf(data []byte) format {
	if bytes.HasPrefix(bytes.TrimLeft(data[:min(len(data), 64)], " \t\r\n"), []byte("{")) {
		return huggingFaceFormat
	}
	return sentencePieceFormat
}

func (c *config) findFile(folder string) (string, error) {
	names := definingFiles[:]
	if c.Saved != nil {
		names = []string{c.Saved.Format.fileName()}
	}
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(folder, name)); !errors.Is(err, fs.ErrNotExist) {
			return name, err
		}
	}
	return "", &fs.PathError{Op: "open", Path: filepath.Join(folder, names[0]), Err: syscall.ENOENT}
}

func (c *config) readRecipe(path string, options *LoadOptions) (r recipe, err error) {
	if r.data, err = readFile(path); err != nil {
		return r, err
	}
	isList := strings.EqualFold(filepath.Ext(path), ".txt")
	switch {
	case c.Saved != nil && c.Saved.Format.fileName() == filepath.Base(path):
		if r.settings = *c.Saved; r.Format == bytesFormat {
			r.data = nil
		}
		// The usual fields count, should someone have edited them.
		usual := (&config{ModelMaxLength: c.ModelMaxLength, Pad: c.Pad}).settings(r.Format)
		if r.MaxLength = usual.MaxLength; len(usual.Pad) > 0 {
			r.Pad = usual.Pad
		}
		return r, r.checkVersion()
	case isList:
		r.settings = c.settings(huggingFaceFormat)
		r.data, err = c.wordPieceFile(r.data, options)
		options.Lowercase = nil
	case strings.EqualFold(filepath.Ext(path), ".json"):
		r.settings = c.settings(huggingFaceFormat)
	default:
		r.settings = c.settings(formatOf(r.data))
	}
	return r, err
}

// readFile returns a file's bytes, which must not be changed, less a byte-order mark.
func readFile(path string) ([]byte, error) {
	data, err := smallfile.Read(path)
	return mem.Bytes(strings.TrimPrefix(data, "\uFEFF")), err
}

// build applies the options to a recipe and builds it.
func (o *LoadOptions) build(r recipe) (*Tokenizer, error) {
	for _, role := range []struct {
		token      string
		candidates *[]string
	}{{o.PadToken, &r.Pad}, {o.UnknownToken, &r.Unknown}, {o.MaskToken, &r.Mask}, {o.EndToken, &r.End}} {
		if role.token != "" {
			*role.candidates, r.chosen = []string{role.token}, append(slices.Clip(r.chosen), role.token)
		}
	}
	if o.MaxLength != 0 {
		r.MaxLength = max(o.MaxLength, 0)
	}
	if o.CharsMap != nil {
		r.CharsMap = o.CharsMap.Bytes()
	}
	if o.Lowercase != nil {
		return nil, fault.Argumentf("lowercase is only for a vocab.txt; other files say their own casing")
	}
	if (o.Framing != "" || o.Fairseq != nil) && r.Format != sentencePieceFormat {
		return nil, fault.Argumentf("framing and fairseq are only for a SentencePiece model; other files say their own")
	}
	if o.Framing != "" {
		r.Framing, r.Fairseq = o.Framing, o.Framing == xlmRobertaFraming
	}
	if o.Fairseq != nil {
		r.Fairseq = *o.Fairseq
	}
	return build(r)
}
