package tokenize

import (
	"bytes"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/batchloom/batchloom/core/internal/ucd"
	"github.com/batchloom/batchloom/core/normalize"
)

// Limits on the normalizer, and likewise on the pre-tokenizer, post-processor and decoder.
const (
	maxStages = 64
	maxValues = 1 << 16 // in its JSON
	maxGrowth = 1 << 16 // how many times longer its stages together could make a text
)

// tokenizerFile is a tokenizer.json. Its truncation is ignored, and of its
// padding only the token and the side count.
type tokenizerFile struct {
	AddedTokens   []addedToken   `json:"added_tokens"`
	Normalizer    jsontext.Value `json:"normalizer"`
	PreTokenizer  jsontext.Value `json:"pre_tokenizer"`
	Model         *modelFile     `json:"model"`
	PostProcessor jsontext.Value `json:"post_processor"`
	Decoder       jsontext.Value `json:"decoder"`
	Padding       struct {
		PadToken  string `json:"pad_token"`
		Direction string `json:"direction"`
	} `json:"padding"`
}

// A component is any stage but the model. Its type says which fields count.
type component struct {
	Type string `json:"type"`

	Normalizers   []component `json:"normalizers"`
	PreTokenizers []component `json:"pretokenizers"`
	Processors    []component `json:"processors"`
	Decoders      []component `json:"decoders"`

	CleanText          bool   `json:"clean_text"`
	HandleChineseChars bool   `json:"handle_chinese_chars"`
	StripAccents       *bool  `json:"strip_accents"`
	Lowercase          bool   `json:"lowercase"`
	StripLeft          bool   `json:"strip_left"`
	StripRight         bool   `json:"strip_right"`
	Prepend            string `json:"prepend"`
	CharsMap           []byte `json:"precompiled_charsmap"`

	Pattern          patternFile   `json:"pattern"`
	Content          string        `json:"content"`
	Behavior         behavior      `json:"behavior"`
	Invert           bool          `json:"invert"`
	Delimiter        string        `json:"delimiter"`
	IndividualDigits bool          `json:"individual_digits"`
	Replacement      string        `json:"replacement"`
	PrependScheme    prependScheme `json:"prepend_scheme"`
	// These four are true where they are missing.
	AddPrefixSpace *bool `json:"add_prefix_space"`
	UseRegex       *bool `json:"use_regex"`
	TrimOffsets    *bool `json:"trim_offsets"`
	Split          *bool `json:"split"`

	templateFile `json:",inline"`

	Prefix  string `json:"prefix"`
	Suffix  string `json:"suffix"`
	Cleanup bool   `json:"cleanup"`
	Start   int    `json:"start"`
	Stop    int    `json:"stop"`
}

func orTrue(b *bool) bool { return b == nil || *b }

// readStages returns the components in a part of the file, in order and with every Sequence opened.
func readStages(part jsontext.Value) ([]*component, error) {
	tooLarge := damagedf("a Sequence has over %d stages, or could make text over %d times longer; shorten it", maxStages, maxGrowth)
	if bytes.Count(part, []byte{','}) > maxValues {
		return nil, tooLarge
	}
	var c *component
	if len(part) > 0 {
		if err := json.Unmarshal(part, &c, jsontext.AllowDuplicateNames(true)); err != nil {
			return nil, damagedf(notTokenizerJSON, err.Error())
		}
	}
	var stages []*component
	for todo, growth := []*component{c}, 1; len(todo) > 0; {
		c, todo = todo[len(todo)-1], todo[:len(todo)-1]
		switch {
		case c == nil:
		case c.Type == "Sequence":
			parts := slices.Concat(c.Normalizers, c.PreTokenizers, c.Processors, c.Decoders)
			for i := range slices.Backward(parts) {
				todo = append(todo, &parts[i])
			}
		default:
			stages = append(stages, c)
			if growth *= c.growth(); len(stages) > maxStages || growth > maxGrowth {
				return nil, tooLarge
			}
		}
	}
	return stages, nil
}

// growth is about the most times longer that a stage makes a text, if it comes again and again.
func (c *component) growth() int {
	switch c.Type {
	case "ByteLevel", "Metaspace":
		return 4
	case "Precompiled":
		return 32
	case "Replace":
		return 1 + len(c.Content)/max(1, len(c.Pattern.String))
	}
	return 1
}

const notTokenizerJSON = "the file is not the JSON that a tokenizer needs (%.200q); download or save it again"

// unmarshal reads JSON as lenient libraries do: the last of two equal names counts.
func unmarshal(data []byte, into any) error {
	err := json.Unmarshal(data, into, jsontext.AllowDuplicateNames(true))
	if err == nil {
		return nil
	}
	var offset int64
	if bad, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset = bad.ByteOffset
	} else if bad, ok := errors.AsType[*json.SemanticError](err); ok {
		offset = bad.ByteOffset
	}
	return lineOf(data, int(offset)).Errorf(notTokenizerJSON, err.Error())
}

func (g *engine) readHuggingFace(data []byte, s *settings) error {
	var file tokenizerFile
	if err := unmarshal(data, &file); err != nil {
		return err
	}
	if file.Model == nil {
		return damagedf(`the file has no "model"; pass a tokenizer.json, or for a plain mapping use from_vocab`)
	}
	g.storedPad, g.storedLeft = file.Padding.PadToken, file.Padding.Direction == "Left"
	original := file
	g.config.amendStages(&file)
	size, err := g.readModel(file.Model, s.ExactScores)
	if err != nil {
		return err
	}
	var decoders chain
	for _, part := range []struct {
		value jsontext.Value
		add   func(*component) error
	}{
		{file.Normalizer, g.addNormalizer},
		{file.PreTokenizer, g.addSplitter},
		{file.PostProcessor, g.addProcessor},
		{file.Decoder, decoders.add},
	} {
		stages, err := readStages(part.value)
		for i := 0; err == nil && i < len(stages); i++ {
			err = part.add(stages[i])
		}
		if err != nil {
			return err
		}
	}
	if g.decoder = decoders; file.Decoder.Kind() != '{' {
		g.decoder = chain{joinWithSpaces}
	}
	g.readRawBytes()
	if err := g.addTokens(g.config.withTokens(file.AddedTokens, g.vocabulary), size); err != nil {
		return err
	}
	g.noteAmendments(&original, &file)
	return g.checkFrames()
}

// noteAmendments keeps the parts of a file that have changed.
func (g *engine) noteAmendments(original, file *tokenizerFile) {
	g.amended = keys{}
	for name, part := range map[string][2]jsontext.Value{
		"normalizer":     {original.Normalizer, file.Normalizer},
		"pre_tokenizer":  {original.PreTokenizer, file.PreTokenizer},
		"post_processor": {original.PostProcessor, file.PostProcessor},
	} {
		if !bytes.Equal(part[0], part[1]) {
			g.amended[name] = part[1]
		}
	}
	if !slices.Equal(original.AddedTokens, g.addedTokens) {
		g.amended.set("added_tokens", g.addedTokens)
	}
}

func (g *engine) addNormalizer(c *component) error {
	add := func(n ...normalizer) { g.normalizers = append(g.normalizers, n...) }
	switch c.Type {
	case "BertNormalizer":
		add(bertNormalizers(c)...)
	case "NFC", "NFD", "NFKC", "NFKD":
		form, err := normalize.ParseForm(c.Type)
		add(unicodeForm{form.Unicode9()})
		return err
	case "Lowercase":
		add(byCharacter(ucd.HasLower))
	case "StripAccents":
		add(byCharacter(ucd.Combining))
	case "Nmt":
		add(nmt{})
	case "Strip":
		add(strip{c.StripLeft, c.StripRight})
	case "Prepend":
		add(prepend(c.Prepend))
	case "ByteLevel":
		add(byteLevel{})
	case "Replace":
		p, err := c.Pattern.compile()
		add(replace{p, []byte(c.Content)})
		return err
	case "Precompiled":
		rules, err := normalize.ParseCharsMap(c.CharsMap)
		if err != nil {
			return err
		}
		add(&precompiled{rules})
	default:
		return unsupported("normalizer", c.Type)
	}
	return nil
}

func bertNormalizers(c *component) []normalizer {
	var first, last ucd.Properties
	if c.CleanText {
		first |= ucd.Dropped | ucd.Space
	}
	if c.HandleChineseChars {
		first |= ucd.Ideograph
	}
	if c.Lowercase {
		last |= ucd.HasLower
	}
	if c.StripAccents == nil && c.Lowercase || c.StripAccents != nil && *c.StripAccents {
		return []normalizer{byCharacter(first), unicodeForm{normalize.NFD.Unicode9()}, byCharacter(last | ucd.Nonspacing)}
	}
	return []normalizer{byCharacter(first | last)}
}

func (g *engine) addSplitter(c *component) error {
	add := func(s ...splitter) { g.splitters = append(g.splitters, s...) }
	if c.Behavior == "" {
		c.Behavior = isolated
	}
	if !slices.Contains([]behavior{removed, isolated, mergedWithPrevious, mergedWithNext, contiguous}, c.Behavior) {
		return unsupported("split behavior", string(c.Behavior))
	}
	switch c.Type {
	case "BertPreTokenizer":
		add(spaceSplitter(ucd.Punctuation))
	case "WhitespaceSplit":
		add(spaceSplitter(0))
	case "Whitespace":
		add(wordSplitter{})
	case "Punctuation":
		add(patternSplitter{pattern: flagged(ucd.Punctuation), behavior: c.Behavior})
	case "Digits":
		if !c.IndividualDigits {
			c.Behavior = contiguous
		}
		add(patternSplitter{pattern: flagged(ucd.Numeric), behavior: c.Behavior})
	case "CharDelimiterSplit":
		p, err := patternFile{String: c.Delimiter}.compile()
		add(patternSplitter{pattern: p, behavior: removed})
		return err
	case "Metaspace":
		m, err := c.metaspace()
		add(m)
		return err
	case "ByteLevel":
		if orTrue(c.AddPrefixSpace) {
			add(&prefixSpace{always: true})
		} else {
			g.splitters = slices.Insert(g.splitters, 0, splitter(&prefixSpace{}))
		}
		if orTrue(c.UseRegex) {
			add(gpt2Scanner)
		}
		add(byteLevel{})
	case "Split":
		// The scanners' patterns match all of a text, so these two ways of keeping the matches agree.
		if s := scannerFor(c.Pattern.Regex); s != 0 && (c.Behavior == isolated || c.Behavior == removed && c.Invert) {
			add(s)
			return nil
		}
		p, err := c.Pattern.compile()
		add(patternSplitter{p, c.Behavior, c.Invert})
		return err
	default:
		return unsupported("pre-tokenizer", c.Type)
	}
	return nil
}

func (c *component) metaspace() (*metaspace, error) {
	m := &metaspace{[]byte(c.Replacement), c.PrependScheme, orTrue(c.Split)}
	if !orTrue(c.AddPrefixSpace) {
		m.scheme = prependNever
	} else if m.scheme == "" {
		m.scheme = prependAlways
	}
	switch {
	case utf8.RuneCount(m.mark) != 1:
		return nil, unsupported("Metaspace replacement", c.Replacement)
	case m.scheme != prependAlways && m.scheme != prependFirst && m.scheme != prependNever:
		return nil, unsupported("prepend scheme", string(m.scheme))
	}
	return m, nil
}

// readRawBytes lets a byte-level BPE model take the place of the last splitter,
// if every byte of UTF-8 has a piece.
func (g *engine) readRawBytes() {
	m, ok := g.model.(*bpe)
	last := len(g.splitters) - 1
	if !ok || last < 0 || g.splitters[last] != (byteLevel{}) || len(m.prefix)+len(m.suffix) > 0 {
		return
	}
	ids := findBytes(g.vocabulary.trie.Find, func(b byte) []byte { return []byte(string(byteChar(b))) })
	if !slices.Contains(ids[:0xC0], -1) && !slices.Contains(ids[0xC2:0xF5], -1) {
		m.byteIDs, g.splitters = ids, g.splitters[:last]
	}
}
