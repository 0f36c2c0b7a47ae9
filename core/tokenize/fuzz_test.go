package tokenize

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/batchloom/batchloom/core/fault"
)

const fuzzText = "ab a.. </s>[SEP]  Aé\n語 11's"

// use checks that a tokenizer was refused properly, or works without a panic.
func use(t *testing.T, tokenizer *Tokenizer, err error, text string) {
	_, data := errors.AsType[*fault.DataError](err)
	_, argument := errors.AsType[fault.ArgumentError](err)
	if err != nil {
		if !data && !argument && !errors.Is(err, os.ErrNotExist) {
			t.Fatalf("refused with %T: %v", err, err)
		}
		return
	}
	for _, options := range []Options{{SpecialTokens: true}, {Literal: true, Offsets: true}, {Words: true}} {
		encoded, err := tokenizer.EncodeBatch(t.Context(), []string{text, text}, options)
		if err != nil {
			continue
		}
		var ids []int64
		for _, id := range encoded.IDs {
			if ids = append(ids, int64(id)); id < 0 || int(id) >= tokenizer.Info().Size {
				t.Fatalf("the id %d is not among the %d", id, tokenizer.Info().Size)
			}
		}
		_, _ = tokenizer.Decode(t.Context(), ids, true)
	}
}

// FuzzParse covers tokenizer.json and .model files, and the cuts planned for them.
func FuzzParse(f *testing.F) {
	for _, data := range fixtures() {
		f.Add(data, fuzzText)
	}
	f.Fuzz(func(t *testing.T, data, text string) {
		tokenizer, err := Parse([]byte(data), nil, nil, LoadOptions{})
		if use(t, tokenizer, err, text); err == nil {
			for _, options := range []Options{{}, {Literal: true}, {Offsets: true, WordIDs: true}} {
				sameResults(t, tokenizer, uncut(t, data), []string{text, text}, options)
			}
		}
	})
}

// FuzzFolder covers vocab.txt, terms.json and the configuration beside them.
func FuzzFolder(f *testing.F) {
	f.Add("[UNK]\r\n[CLS]\n[SEP]\na\n##b\n", `{"do_lower_case": true, "pad_token": {"content": "a"}, "added_tokens_decoder": {"5": {"content": "x"}}}`)
	f.Add(`{"a": 7, "<unk>": 2}`, `{"batchloom": {"version": 1, "format": "terms", "unknown": ["<unk>"], "pad_id": 7}}`)
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, list, configuration string) {
		for name, data := range map[string]string{"vocab.txt": list, "terms.json": list, configName: configuration} {
			if err := os.WriteFile(filepath.Join(folder, name), []byte(data), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		tokenizer, err := Load(folder, LoadOptions{})
		use(t, tokenizer, err, fuzzText)
	})
}

// FuzzUnmarshalBinary mends the checksum, to reach the header and the settings.
func FuzzUnmarshalBinary(f *testing.F) {
	for _, tokenizer := range []*Tokenizer{Bytes(), parse(f, sentencePieceModel(unigramModel)), parse(f, wordPieceJSON)} {
		stored, _ := tokenizer.MarshalBinary()
		f.Add(stored)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if data = slices.Clone(data); len(data) >= checkedAt {
			binary.LittleEndian.PutUint64(data[len(magic):], xxh3.Hash(data[checkedAt:]))
		}
		tokenizer := new(Tokenizer)
		err := tokenizer.UnmarshalBinary(data)
		if err == nil {
			tokenizer, err = tokenizer.With(LoadOptions{})
		}
		use(t, tokenizer, err, fuzzText)
	})
}

func FuzzPattern(f *testing.F) {
	f.Add(`(?i:'s)|[^\r\p{L}]?+\w{,3}+|\b\x{301}|\s+(?!\S)`)
	f.Fuzz(func(t *testing.T, source string) {
		p, err := patternFile{Regex: source}.compile()
		if err != nil {
			return
		}
		end := int32(0)
		for _, m := range p.find(newEngine().encoder(t.Context(), Options{}), []byte("aé 1"), nil) {
			if m.start < end || m.end < m.start || m.end > 5 {
				t.Fatalf("the match %v is out of order", m)
			}
			end = m.end
		}
	})
}
