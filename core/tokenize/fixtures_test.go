package tokenize

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"google.golang.org/protobuf/encoding/protowire"
)

// The Python tests compare with the reference libraries. These small tokenizers
// are for what holds within the package.

const wordPieceJSON = `{
	"added_tokens": [{"content": "[UNK]", "special": true}, {"content": "[CLS]", "special": true},
		{"content": "[SEP]", "special": true, "lstrip": true}, {"content": "[PAD]", "special": true}],
	"normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "lowercase": true},
	"pre_tokenizer": {"type": "BertPreTokenizer"},
	"post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
	"decoder": {"type": "WordPiece", "prefix": "##", "cleanup": true},
	"model": {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##", "vocab": {
		"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "[PAD]": 3, "a": 4, "##a": 5, "##b": 6, "ab": 7, ".": 8, "e": 9, "語": 10}}}`

const unigramJSON = `{
	"added_tokens": [{"content": "</s>", "special": true}, {"content": "ba", "normalized": true}],
	"normalizer": {"type": "Sequence", "normalizers": [{"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "}]},
	"pre_tokenizer": {"type": "Metaspace", "replacement": "▁"},
	"post_processor": {"type": "TemplateProcessing", "single": [{"Sequence": {"id": "A"}}, {"SpecialToken": {"id": "</s>"}}],
		"pair": [{"Sequence": {"id": "A"}}, {"Sequence": {"id": "B"}}], "special_tokens": {"</s>": {"ids": [1]}}},
	"model": {"unk_id": 0, "vocab": [["<unk>", 0], ["</s>", 0], ["▁", -2.1], ["a", -3.3], ["b", -4.7], ["▁a", -3.9],
		[".", -3.1], ["..", -5.3], ["...", -7.7], ["ab", -6.1]]}}`

func bpeJSON(splitter string) string {
	vocab := map[string]int{}
	for b := range 256 {
		vocab[string(byteChar(byte(b)))] = b
	}
	merges := []string{"a a", "Ġ a", "a b", "aa aa", ". .", "Ġ Ġ", "Ċ Ċ", "Ġa b", "1 1", "' s", ". Ċ", ". a"}
	for _, m := range merges {
		vocab[strings.ReplaceAll(m, " ", "")] = len(vocab)
	}
	model, _ := json.Marshal(map[string]any{"vocab": vocab, "merges": merges}, json.Deterministic(true))
	return fmt.Sprintf(`{"added_tokens": [{"content": "</s>", "special": true, "rstrip": true}], "pre_tokenizer": %s,
		"post_processor": {"type": "ByteLevel"}, "decoder": {"type": "ByteLevel"}, "model": %s}`, splitter, model)
}

func sentencePieceModel(kind uint64) string {
	var model []byte
	for i, piece := range []string{"<unk>", "<s>", "</s>", "▁", "a", "b", "▁a", ".", "..", "...", "ab", "1", "11"} {
		message := protowire.AppendString([]byte{1<<3 | 2}, piece)
		message = protowire.AppendFixed32(append(message, 2<<3|5), math.Float32bits(-1.37*float32(i)))
		if i < 3 {
			message = append(message, 3<<3, byte(min(unknownPiece+i, controlPiece)))
		}
		model = protowire.AppendBytes(append(model, 1<<3|2), message)
	}
	return string(protowire.AppendBytes(append(model, 2<<3|2), protowire.AppendVarint([]byte{3 << 3}, kind)))
}

func fixtures() map[string]string {
	split := func(pattern string) string {
		return bpeJSON(fmt.Sprintf(`{"type": "Sequence", "pretokenizers": [{"type": "Split", "pattern": {"Regex": %q}},
			{"type": "ByteLevel", "add_prefix_space": false, "use_regex": false}]}`, pattern))
	}
	return map[string]string{
		"WordPiece":             wordPieceJSON,
		"Cased WordPiece":       strings.Replace(wordPieceJSON, `"lowercase": true`, `"lowercase": false`, 1),
		"Unigram":               unigramJSON,
		"Unigram, cut in words": strings.NewReplacer(`"Replace"`, `"Nmt"`, `, "normalized": true`, "").Replace(unigramJSON),
		"GPT-2":                 bpeJSON(`{"type": "ByteLevel"}`),
		"Qwen":                  split(`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`),
		"any pattern":           split(`\w++|\s`),
		"SentencePiece":         sentencePieceModel(unigramModel),
		"SentencePiece BPE":     sentencePieceModel(bpeModel),
	}
}

func parse(t testing.TB, data string) *Tokenizer {
	t.Helper()
	tokenizer, err := Parse([]byte(data), nil, nil, LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return tokenizer
}

func randomText(rng *rand.Rand, atoms int) string {
	choices := strings.Split("a|a|b|ab|A|aaaaaaaaaaaaaaaaa| | | | |  |\n|\r\n|\t|.|....|'s|1|11|é|e\u0301|語|\u00a0|▁|\x01|</s>|[SEP]", "|")
	var text strings.Builder
	for range atoms {
		text.WriteString(choices[rng.IntN(len(choices))])
	}
	return text.String()
}
