package tokenize

import (
	"os"
	"strings"
	"testing"
)

// benchmarkInput loads the tokenizer at BENCH_TOKENIZER, and reads the file at
// BENCH_TEXT, which has a text on each line.
func benchmarkInput(b *testing.B) (*Tokenizer, string) {
	data, err := os.ReadFile(os.Getenv("BENCH_TEXT"))
	if err != nil {
		b.Skip("set BENCH_TOKENIZER and BENCH_TEXT")
	}
	t, err := Load(os.Getenv("BENCH_TOKENIZER"), LoadOptions{})
	if err != nil {
		b.Fatal(err)
	}
	return t, string(data)
}

// benchmark times encoding with cold caches.
func benchmark(b *testing.B, options Options, texts func(string) []string) {
	t, text := benchmarkInput(b)
	rows := texts(text)
	b.SetBytes(int64(len(strings.Join(rows, ""))))
	for b.Loop() {
		clear(t.engine.caches[:])
		if _, err := t.EncodeBatch(b.Context(), rows, options); err != nil {
			b.Fatal(err)
		}
	}
}

func lines(text string) []string { return strings.Split(text, "\n") }

func BenchmarkIDs(b *testing.B) { benchmark(b, Options{}, lines) }

func BenchmarkOffsets(b *testing.B) { benchmark(b, Options{Offsets: true}, lines) }

func BenchmarkDistinctWords(b *testing.B) {
	benchmark(b, Options{Words: true, Literal: true}, func(text string) (words []string) {
		seen := map[string]bool{}
		for word := range strings.FieldsSeq(text) {
			if !seen[word] && len(words) < 25_000 {
				seen[word], words = true, append(words, strings.Clone(word))
			}
		}
		return words
	})
}

func BenchmarkSmallBatches(b *testing.B) {
	t, text := benchmarkInput(b)
	rows := strings.SplitAfter(strings.ReplaceAll(text, "\n", " "), ",")
	for i := 0; b.Loop(); i = (i + 32) % (len(rows) - 32) {
		if _, err := t.EncodeBatch(b.Context(), rows[i:i+32], Options{}); err != nil {
			b.Fatal(err)
		}
	}
}
