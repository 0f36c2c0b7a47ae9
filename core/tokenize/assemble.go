package tokenize

import (
	"cmp"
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

// This file makes a tokenizer.json of the older files that hold only a vocabulary.

const (
	wordListName       = "vocab.txt"
	byteVocabularyName = "vocab.json"
	mergesName         = "merges.txt"
)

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
	role := func(key, usual string) string { return cmp.Or(c.Keys.token(key).Content, usual) }
	unknown, first, separator := cmp.Or(options.UnknownToken, role("unk_token", "[UNK]")), role("cls_token", "[CLS]"), role("sep_token", "[SEP]")
	for _, name := range []string{unknown, first, separator} {
		if _, ok := vocab[name]; !ok {
			return nil, damagedf("the vocabulary lacks %s, which WordPiece needs; for whole words use from_vocab", fault.Quote(name))
		}
	}
	added := byID(c.Listed)
	for _, token := range byID(c.Older) {
		added = append(added, addedToken{Content: token.Content, ID: token.ID, Normalized: true})
	}
	for _, name := range []string{role("pad_token", "[PAD]"), unknown, first, separator, role("mask_token", "[MASK]")} {
		if id, ok := vocab[name]; ok && !c.Listed[id].Special {
			added = append(added, addedToken{Content: name, ID: int32(id), Special: true})
		}
	}
	processor := stage{"type": "BertProcessing", "cls": []any{first, vocab[first]}, "sep": []any{separator, vocab[separator]}}
	if c.kind() == "mpnet" {
		maps.Copy(processor, stage{"type": "RobertaProcessing", "trim_offsets": true, "add_prefix_space": false})
	}
	return json.Marshal(stage{
		"version":      "1.0",
		"added_tokens": added,
		"normalizer": stage{
			"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": orTrue(c.ChineseChars),
			"strip_accents": c.StripAccents, "lowercase": *lowercase,
		},
		"pre_tokenizer":  stage{"type": "BertPreTokenizer"},
		"post_processor": processor,
		"decoder":        stage{"type": "WordPiece", "prefix": "##", "cleanup": true},
		"model": stage{
			"type": "WordPiece", "unk_token": unknown, "continuing_subword_prefix": "##",
			"max_input_chars_per_word": 100, "vocab": vocab,
		},
	}, json.Deterministic(true))
}

// qwenPattern is how Qwen's class splits text.
const qwenPattern = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`

// bytePairFile returns the tokenizer.json that GPT-2 and its heirs make of a vocab.json and the merges beside it.
func (c *config) bytePairFile(vocabulary []byte, folder string) ([]byte, error) {
	var vocab map[string]int
	if err := unmarshal(vocabulary, &vocab); err != nil {
		return nil, err
	}
	if _, ok := vocab[byteLevelSpace]; !ok {
		return nil, damagedf("the vocabulary is not one of byte-level BPE; use the model's tokenizer.json")
	}
	list, err := smallfile.Read(filepath.Join(folder, mergesName))
	if err != nil {
		return nil, err
	}
	merges := slices.DeleteFunc(strings.Split(smallfile.Text(list), "\n"), func(line string) bool {
		return line == "" || strings.HasPrefix(line, "#version")
	})
	byteLevel := func(splits bool) stage {
		return stage{"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": splits}
	}
	file := stage{
		"version": "1.0", "added_tokens": []addedToken{}, "pre_tokenizer": byteLevel(true), "decoder": byteLevel(true),
		"model": stage{"type": "BPE", "vocab": jsontext.Value(vocabulary), "merges": merges},
	}
	if strings.HasPrefix(c.kind(), "qwen") {
		split := stage{"type": "Split", "pattern": stage{"Regex": qwenPattern}, "behavior": isolated, "invert": false}
		file["normalizer"] = stage{"type": "NFC"}
		file["pre_tokenizer"] = stage{"type": "Sequence", "pretokenizers": []stage{split, byteLevel(false)}}
	}
	if _, framed := c.family().defaults["cls_token"]; framed {
		processor := stage{"type": "RobertaProcessing", "trim_offsets": true, "add_prefix_space": false}
		if c.kind() == "deberta" {
			processor = stage{"type": "BertProcessing"}
		}
		for _, role := range []string{"cls", "sep"} {
			name := c.Keys.token(role + "_token").Content
			id, ok := vocab[name]
			if !ok {
				return nil, damagedf("the vocabulary lacks %s, which frames each text; check that it is this model's", fault.Quote(name))
			}
			processor[role] = []any{name, id}
		}
		file["post_processor"] = processor
	} else if c.AddBOS != nil && *c.AddBOS || c.AddEOS != nil && *c.AddEOS {
		file["post_processor"] = c.flaggedTemplate(vocab)
	}
	data, err := json.Marshal(file, json.Deterministic(true))
	if err != nil {
		return nil, fault.Position{Path: filepath.Join(folder, mergesName)}.Errorf("the file is not UTF-8; download it again")
	}
	return data, nil
}

// flaggedTemplate returns the post-processor that add_bos_token and add_eos_token ask for.
func (c *config) flaggedTemplate(vocab map[string]int) stage {
	tokens := stage{}
	var texts [2][]stage
	for i, text := range []string{"A", "B"} {
		add := func(wanted *bool, name string) {
			if id, ok := vocab[name]; ok && wanted != nil && *wanted {
				tokens[name] = stage{"id": name, "ids": []int{id}, "tokens": []string{name}}
				texts[i] = append(texts[i], stage{"SpecialToken": templateItem{name, int32(i)}})
			}
		}
		add(c.AddBOS, c.Keys.token("bos_token").Content)
		texts[i] = append(texts[i], stage{"Sequence": templateItem{text, int32(i)}})
		add(c.AddEOS, c.Keys.token("eos_token").Content)
	}
	return stage{"type": "TemplateProcessing", "single": texts[0], "pair": slices.Concat(texts[:]...), "special_tokens": tokens}
}
