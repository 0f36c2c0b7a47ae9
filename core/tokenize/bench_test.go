package tokenize

import (
	"os"
	"strings"
	"testing"
)

// benchmark times encoding with cold caches. BENCH_TOKENIZER is a tokenizer's
// path, and BENCH_TEXT a file with a text on each line.
func benchmark(b *testing.B, options Options, texts func(string) []string) {
	data, err := os.ReadFile(os.Getenv("BENCH_TEXT"))
	if err != nil {
		b.Skip("set BENCH_TOKENIZER and BENCH_TEXT")
	}
	t, err := Load(os.Getenv("BENCH_TOKENIZER"), LoadOptions{})
	if err != nil {
		b.Fatal(err)
	}
	rows := texts(string(data))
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
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r < 'A' }) {
			if !seen[word] && len(words) < 25_000 {
				seen[word], words = true, append(words, strings.Clone(word))
			}
		}
		return words
	})
}
