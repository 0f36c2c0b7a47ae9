package tokenize

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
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
	// model: "albert", "deberta-v2", "xlm-roberta", "t5", "llama" or "none".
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
	"tokenizer.json", "spiece.model", "sentencepiece.bpe.model", "tokenizer.model", "sentencepiece.model", "spm.model", wordListName, byteVocabularyName,
}

// Load reads a tokenizer.json, a SentencePiece .model, a vocab.txt or a vocab.json with its
// merges.txt, or a folder with one. The configuration files beside it apply as they do in transformers.
func Load(path string, options LoadOptions) (*Tokenizer, error) {
	stat, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	folder, name := path, ""
	if !stat.IsDir() {
		folder, name = filepath.Split(path)
	}
	beside := configuration{Keys: keys{}}
	var saved *settings
	if name == "" || name == termsFormat.fileName() || slices.Contains(definingFiles[:], name) {
		if beside, saved, err = readConfiguration(folder); err != nil {
			return nil, err
		}
	}
	if name == "" {
		if name, err = findFile(folder, saved); err != nil {
			return nil, err
		}
	} else if strings.HasSuffix(name, ".model") && saved == nil {
		beside = configuration{Keys: keys{}} // A bare model behaves as it does in SentencePiece.
	}
	if saved != nil && saved.Format.fileName() != name {
		saved, beside.Settled = nil, false
	}
	c, err := beside.parse()
	if err == nil && saved == nil && name != huggingFaceFormat.fileName() {
		c, err = c.withDefaults()
	}
	if err != nil {
		return nil, at(filepath.Join(folder, configName), err)
	}
	path = filepath.Join(folder, name)
	r, err := c.readRecipe(path, saved, &options)
	if err != nil {
		return nil, at(path, err)
	}
	t, err := options.build(r)
	return t, at(path, err)
}

// withDefaults fills in the keys that the tokenizer's class has values for.
func (c *config) withDefaults() (*config, error) {
	if len(c.Keys) == 0 && c.family().framing == "albert" {
		return c, nil // A model's config.json gives the framing, and does not say whether it is cased.
	}
	for name, value := range c.family().defaults {
		if _, given := c.Keys[name]; !given {
			c.Keys.set(name, value)
		}
	}
	return c.parse()
}

// Parse builds a tokenizer from a live one of Hugging Face's: its JSON, and what its
// tokenizer_config.json and its model's config.json would say. Those two may be empty.
func Parse(data, tokenizerConfig, modelConfig []byte, options LoadOptions) (*Tokenizer, error) {
	beside := configuration{Settled: true}
	if len(tokenizerConfig) > 0 {
		if err := unmarshal(tokenizerConfig, &beside.Keys); err != nil {
			return nil, err
		}
	}
	c, err := beside.parse()
	if err != nil {
		return nil, err
	}
	r := recipe{c.settings(formatOf(data)), slices.Clone(data), beside}
	r.ExactScores = true // They have been through Hugging Face's parser already.
	if len(modelConfig) > 0 {
		if r.config.Model, err = parseModelFacts(modelConfig); err != nil {
			return nil, err
		}
	}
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

func findFile(folder string, saved *settings) (string, error) {
	names := definingFiles[:]
	if saved != nil {
		names = []string{saved.Format.fileName()}
	}
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(folder, name)); !errors.Is(err, fs.ErrNotExist) {
			return name, err
		}
	}
	return "", &fs.PathError{Op: "open", Path: filepath.Join(folder, names[0]), Err: syscall.ENOENT}
}

func (c *config) readRecipe(path string, saved *settings, options *LoadOptions) (r recipe, err error) {
	r.config = c.configuration
	if r.data, err = readFile(path); err != nil {
		return r, err
	}
	if saved != nil {
		if r.settings = *saved; r.Format == bytesFormat {
			r.data = nil
		}
		r.MaxLength = c.limit() // the usual key counts, should someone have edited it
		return r, r.checkVersion()
	}
	folder, name := filepath.Split(path)
	r.settings = c.settings(huggingFaceFormat)
	switch {
	case strings.EqualFold(filepath.Ext(name), ".txt"):
		if err = c.checkKind(wordListName); err == nil {
			r.data, err = c.wordPieceFile(r.data, options)
		}
		if options.Lowercase != nil {
			r.config.Keys.set("do_lower_case", *options.Lowercase)
			options.Lowercase = nil
		}
	case name == byteVocabularyName:
		if err = c.checkKind(name); err == nil {
			r.data, err = c.bytePairFile(r.data, folder)
		}
	case strings.EqualFold(filepath.Ext(name), ".json"):
		err = c.checkKind(name)
	default:
		r.settings, err = c.settings(formatOf(r.data)), c.checkKind(name)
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
	r.config.Keys = maps.Clone(r.config.Keys)
	for _, role := range []struct {
		token, key string
		candidates *[]string
	}{{o.PadToken, "pad_token", &r.Pad}, {o.UnknownToken, "unk_token", &r.Unknown}, {o.MaskToken, "mask_token", &r.Mask}, {o.EndToken, "eos_token", &r.End}} {
		if role.token != "" {
			*role.candidates, r.chosen = []string{role.token}, append(slices.Clip(r.chosen), role.token)
			if r.config.Settled {
				delete(r.config.Keys, role.key) // it would overrule the choice
			}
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
