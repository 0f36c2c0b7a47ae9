package batch

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/dataset"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/tokenize"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fuzzStates checks that a state is refused, or leads to an orderly pass.
func fuzzStates(f *testing.F, loader Passes, seeds ...Position) {
	for _, at := range seeds {
		f.Add(must(json.Marshal(must(loader.Save(f.Context(), at)))))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var state State
		if json.Unmarshal(text, &state) != nil {
			return
		}
		at, err := loader.Restore(t.Context(), state)
		var cursor *Cursor
		if err == nil {
			cursor, err = loader.Start(t.Context(), at, Share{Rank: 1, Ranks: 2, Stride: 2}, 1)
		}
		if err == nil {
			for _, err = range cursor.All() {
			}
		}
		_, bad := errors.AsType[*fault.DataError](err)
		if _, wrong := errors.AsType[fault.ArgumentError](err); err != nil && !bad && !wrong {
			t.Fatal(err)
		}
	})
}

func FuzzState(f *testing.F) {
	arrays := must(NewArrays([]Strided{{DType: "u1", ItemSize: 1, Shape: []int{50}, Strides: []int{1}, Memory: make([]byte, 50)}}))
	fuzzStates(f, must(NewLoader(arrays, Order{BatchSize: 4, Shuffle: true})),
		Position{}, Position{Epoch: 3, Steps: 2, Ranks: 3, Origin: 7}, Position{Steps: 1<<63 - 1, Ranks: 2})
}

func FuzzStreamState(f *testing.F) {
	path := filepath.Join(f.TempDir(), "x.txt")
	if err := os.WriteFile(path, []byte(strings.Repeat("A line of text.\n", 30)), 0o600); err != nil {
		f.Fatal(err)
	}
	source := must(corpus.Open(f.Context(), []string{path}, corpus.Options{}))
	stream := must(dataset.NewStream(f.Context(), source, tokenize.Bytes(), nil, dataset.Options{}))
	fuzzStates(f, must(NewStreamLoader(f.Context(), stream, Shape{}, Order{BatchSize: 2, ShuffleBuffer: 8, Shuffle: true})),
		Position{}, Position{Steps: 1, Ranks: 2, Version1: true}, Position{Steps: 3, Ranks: 2, Window: &Window{Skip: 8, Row: 8, Step: 2}}, Position{Steps: 1<<63 - 1, Ranks: 2},
		Position{Ranks: 2, Window: &Window{Part: places{{Offset: corpus.Offset{Byte: 1 << 62}}}, Skip: 1<<63 - 1, Row: 1<<63 - 1}})
}

// FuzzImport checks that rows which come back as Arrow are refused, or can be padded.
func FuzzImport(f *testing.F) {
	words := must(corpus.FromWords([]string{"to", "be", "or"}, []int{2, 1}))
	data := must(dataset.New(f.Context(), words, tokenize.Bytes(), nil, dataset.Options{Aligned: true}))
	for file, err := range dataset.Export(f.Context(), data) {
		f.Add(must(file, err))
	}
	shape := Shape{Extras: []string{"word_mask", "word_ids", "word_starts", "offsets"}}
	f.Fuzz(func(t *testing.T, file []byte) {
		rows, err := dataset.Import(dataset.Header(data), slices.Clip(file))
		if err != nil {
			return
		}
		if _, b, err := Whole(t.Context(), rows, shape, 0); err != nil || b != nil && b.Rows != rows.Len() {
			t.Errorf("%d rows give %v and %v", rows.Len(), b, err)
		}
	})
}
