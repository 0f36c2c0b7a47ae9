package tokenize

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/internal/smallfile"
)

const configName = "tokenizer_config.json"

// A config is what the files beside a tokenizer say, merged.
type config struct {
	Saved *settings `json:"batchloom"`

	Class          string  `json:"tokenizer_class"`
	ModelMaxLength float64 `json:"model_max_length"`

	Pad     tokenName `json:"pad_token"`
	Unknown tokenName `json:"unk_token"`
	Mask    tokenName `json:"mask_token"`
	End     tokenName `json:"eos_token"`
	CLS     tokenName `json:"cls_token"`
	SEP     tokenName `json:"sep_token"`

	// For a vocab.txt.
	Lowercase    *bool              `json:"do_lower_case"`
	StripAccents *bool              `json:"strip_accents"`
	ChineseChars *bool              `json:"tokenize_chinese_chars"`
	AddedTokens  map[int]addedToken `json:"added_tokens_decoder"`

	model modelConfig
}

// modelConfig is the model's own config.json.
type modelConfig struct {
	Type         string `json:"model_type"`
	PadID        *int32 `json:"pad_token_id"`
	Positions    int    `json:"max_position_embeddings"`
	OldPositions int    `json:"n_positions"`
}

// A tokenName is a token, written as a string or as an object with options.
type tokenName string

// UnmarshalJSON takes both spellings, and leaves the name as it was for null.
func (n *tokenName) UnmarshalJSON(data []byte) error {
	var token addedToken
	into := any(&token.Content)
	if jsontext.Value(data).Kind() == '{' {
		into = &token
	}
	err := json.Unmarshal(data, into)
	*n = cmp.Or(tokenName(token.Content), *n)
	return err
}

func readConfig(folder string) (c config, err error) {
	var added map[string]int
	for _, file := range []struct {
		name string
		into any
	}{{"config.json", &c.model}, {"special_tokens_map.json", &c}, {configName, &c}, {"added_tokens.json", &added}} {
		path := filepath.Join(folder, file.name)
		data, err := readFile(path)
		if err == nil && file.into == &c.model {
			// Python writes these two, though JSON has no such numbers. None that is read here is one.
			data = []byte(strings.NewReplacer("Infinity", "0", "NaN", "0").Replace(string(data)))
		}
		if err == nil {
			err = unmarshal(data, file.into)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return c, at(path, err)
		}
	}
	if c.AddedTokens == nil {
		c.AddedTokens = map[int]addedToken{}
		for content, id := range added {
			c.AddedTokens[id] = addedToken{Content: content, Normalized: true}
		}
	}
	return c, nil
}

// family names the kind of model in lower case and without dashes, or is empty.
func (c *config) family() string {
	class := strings.TrimSuffix(strings.TrimSuffix(c.Class, "Fast"), "Tokenizer")
	if class == "PreTrained" || class == "TokenizersBackend" {
		class = ""
	}
	return strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(cmp.Or(c.model.Type, class)))
}

// countsFromPadding reports whether a family's positions begin after its pad id.
func countsFromPadding(family string) bool {
	return strings.Contains(family, "roberta") || slices.Contains([]string{
		"camembert", "mpnet", "longformer", "luke", "data2vectext", "ibert", "xmod", "esm", "markuplm", "layoutlmv3",
	}, family)
}

func (c *config) settings(f format) settings {
	s := newSettings(f)
	names := func(tokens ...tokenName) (list []string) {
		for _, token := range tokens {
			if token != "" {
				list = append(list, string(token))
			}
		}
		return list
	}
	s.Pad, s.Unknown, s.Mask, s.End = names(c.Pad), names(c.Unknown), names(c.Mask), names(c.End, c.SEP)
	if c.model.PadID != nil {
		s.PadID = *c.model.PadID
	}
	family, first := c.family(), 0
	if countsFromPadding(family) {
		first = int(max(s.PadID, 1)) + 1
	}
	if family != "" {
		s.FirstPosition = &first
	}
	s.MaxLength = max(0, cmp.Or(c.model.Positions, c.model.OldPositions)-first)
	// Hugging Face writes a huge number for a model without a limit.
	if limit := c.ModelMaxLength; 0 < limit && limit < 1e9 && (c.model.Positions == 0 || int(limit) < s.MaxLength) {
		s.MaxLength = int(limit)
	}
	if f == sentencePieceFormat && family != "" {
		s.Framing = cmp.Or(map[string]string{"xlmroberta": xlmRobertaFraming, "mt5": "t5", "mistral": "llama"}[family], family)
		s.Fairseq = s.Framing == xlmRobertaFraming
	}
	return s
}

// wordPieceFile returns the tokenizer.json that BERT makes of a vocab.txt.
func (c *config) wordPieceFile(list []byte, options *LoadOptions) ([]byte, error) {
	lowercase := cmp.Or(options.Lowercase, c.Lowercase)
	if lowercase == nil {
		return nil, fault.Argumentf("a vocab.txt does not say whether text is lowercased, and no %s beside it does; pass lowercase=True or lowercase=False", configName)
	}
	vocab := map[string]int{}
	id := 0
	for line := range strings.Lines(smallfile.Text(mem.String(list))) {
		if !utf8.ValidString(line) || id == MaxPieces {
			return nil, fault.Position{Line: id + 1}.Errorf("the line is not UTF-8, or beyond the %d that a vocabulary can have; save the file again as UTF-8", MaxPieces)
		}
		vocab[strings.TrimRightFunc(line, unicode.IsSpace)] = id
		id++
	}
	unknown := cmp.Or(options.UnknownToken, string(c.Unknown), "[UNK]")
	first, separator := string(cmp.Or(c.CLS, "[CLS]")), string(cmp.Or(c.SEP, "[SEP]"))
	for _, name := range []string{unknown, first, separator} {
		if _, ok := vocab[name]; !ok {
			return nil, damagedf("the vocabulary lacks %s, which WordPiece needs; for whole words use from_vocab", fault.Quote(name))
		}
	}
	var added []addedToken
	for _, id := range slices.Sorted(maps.Keys(c.AddedTokens)) {
		token := c.AddedTokens[id]
		token.ID = int32(id)
		added = append(added, token)
	}
	for _, name := range []string{string(cmp.Or(c.Pad, "[PAD]")), unknown, first, separator, string(cmp.Or(c.Mask, "[MASK]"))} {
		if id, ok := vocab[name]; ok && !c.AddedTokens[id].Special {
			added = append(added, addedToken{Content: name, ID: int32(id), Special: true})
		}
	}
	type object = map[string]any
	processor := object{"type": "BertProcessing", "cls": []any{first, vocab[first]}, "sep": []any{separator, vocab[separator]}}
	if c.family() == "mpnet" {
		maps.Copy(processor, object{"type": "RobertaProcessing", "trim_offsets": true, "add_prefix_space": false})
	}
	return json.Marshal(object{
		"version":      "1.0",
		"added_tokens": added,
		"normalizer": object{
			"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": orTrue(c.ChineseChars),
			"strip_accents": c.StripAccents, "lowercase": *lowercase,
		},
		"pre_tokenizer":  object{"type": "BertPreTokenizer"},
		"post_processor": processor,
		"decoder":        object{"type": "WordPiece", "prefix": "##", "cleanup": true},
		"model": object{
			"type": "WordPiece", "unk_token": unknown, "continuing_subword_prefix": "##",
			"max_input_chars_per_word": 100, "vocab": vocab,
		},
	}, json.Deterministic(true))
}
