package tokenize

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/merges"
)

// uncut returns a tokenizer that sends each whole segment through the pipeline.
func uncut(t testing.TB, data string) *Tokenizer {
	tokenizer := parse(t, data)
	tokenizer.engine.cuts = cutPlan{needsOrigin: true}
	return tokenizer
}

func equal(a, b *Encoded) bool {
	return slices.Equal(a.IDs, b.IDs) && slices.Equal(a.Bounds, b.Bounds) &&
		slices.Equal(a.Offsets, b.Offsets) && slices.Equal(a.WordIDs, b.WordIDs)
}

func sameResults(t testing.TB, got, want *Tokenizer, texts []string, options Options) {
	t.Helper()
	a, errA := got.EncodeBatch(t.Context(), texts, options)
	b, errB := want.EncodeBatch(t.Context(), texts, options)
	if (errA == nil) != (errB == nil) || errA == nil && !equal(a, b) {
		t.Errorf("with %+v, the results for %.200q differ: %.200v, %v", options, texts[0], errA, errB)
	}
}

func TestCuttingAndCachingChangeNothing(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	texts := []string{randomText(rng, 60_000)}
	for range 2000 {
		texts = append(texts, randomText(rng, rng.IntN(12)))
	}
	for name, data := range fixtures() {
		t.Run(name, func(t *testing.T) {
			cut, whole := parse(t, data), uncut(t, data)
			if cut.engine.cuts.rule == nil != (name == "any pattern") {
				t.Errorf("the cut rule is %v", cut.engine.cuts.rule)
			}
			var threads sync.WaitGroup
			for _, options := range []Options{
				{}, {SpecialTokens: true}, {Literal: true}, {Words: true, Literal: true},
				{SpecialTokens: true, Offsets: true, WordIDs: true},
			} {
				threads.Go(func() { sameResults(t, cut, whole, texts, options) })
			}
			threads.Wait()
		})
	}
}

func TestWordPiece(t *testing.T) {
	got, err := parse(t, wordPieceJSON).EncodeBatch(t.Context(), []string{"ÁBa, é [SEP]", "\u200b"}, Options{SpecialTokens: true, Offsets: true, WordIDs: true})
	want := &Encoded{
		IDs:     []int32{1, 7, 5, 0, 9, 2, 2, 1, 2},
		Bounds:  []int64{0, 7, 9},
		Offsets: []int32{0, 0, 0, 2, 2, 3, 3, 4, 5, 6, 6, 12, 0, 0, 0, 0, 0, 0},
		WordIDs: []int32{-1, 0, 0, 1, 2, 3, -1, -1, -1},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestInvalidTextIsRefusedWithItsRow(t *testing.T) {
	for name, data := range fixtures() {
		for _, text := range []string{"\xffa", "a \xffa", "a\xc3", "\xed\xa0\x80"} {
			for _, options := range []Options{{}, {Words: true}, {Offsets: true}} {
				_, err := parse(t, data).EncodeBatch(t.Context(), []string{"a", text}, options)
				if bad, ok := errors.AsType[*fault.DataError](err); !ok || bad.Line != 2 {
					t.Errorf("%s on %q: %v", name, text, err)
				}
			}
		}
	}
}

// cancelledSoon is a context that is cancelled once it has been asked a few times.
type cancelledSoon struct {
	context.Context
	asked int
}

func (c *cancelledSoon) Err() error {
	if c.asked++; c.asked > 1 {
		return context.Canceled
	}
	return nil
}

func TestCancellingStopsInsideAHugeWord(t *testing.T) {
	for _, name := range []string{"Unigram", "GPT-2", "SentencePiece", "SentencePiece BPE"} {
		ctx := &cancelledSoon{Context: t.Context()}
		if _, err := parse(t, fixtures()[name]).EncodeBatch(ctx, []string{strings.Repeat("ab", 200_000)}, Options{}); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestBinaryFormRestoresEverythingLazily(t *testing.T) {
	for name, data := range fixtures() {
		original := parse(t, data)
		stored, err := original.MarshalBinary()
		var restored Tokenizer
		if err != nil || restored.UnmarshalBinary(stored) != nil || restored.engine != nil || restored.Info().Size != original.Info().Size {
			t.Fatalf("%s was not restored, or was built at once: %v", name, err)
		}
		if again, _ := restored.MarshalBinary(); !bytes.Equal(again, stored) {
			t.Errorf("%s has two binary forms", name)
		}
		sameResults(t, &restored, original, []string{"ab a. </s>"}, Options{SpecialTokens: true})
		if stored[len(stored)/2]++; new(Tokenizer).UnmarshalBinary(stored) == nil {
			t.Errorf("%s was restored from damaged bytes", name)
		}
	}
}

func TestMergersAgree(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var list []merges.Merge
	for id := range int32(400) {
		list = append(list, merges.Merge{Left: rng.Int32N(3 + id/20), Right: rng.Int32N(3 + id/20), Result: 3 + rng.Int32N(1+id/10)})
	}
	table, e := merges.NewTable(list), newEngine().newEncoder()
	for n := 1; n <= merges.MaxWord; n++ {
		e.merger.reset(n)
		for i := range n {
			e.word.IDs[i+1] = rng.Int32N(3)
			e.merger.add(e.word.IDs[i+1], i, i+1)
		}
		e.merger.merge(e, &bpe{merges: table}, nil)
		e.word.Merge(table, n)
		for _, s := range e.merger.symbols {
			if e.word.IDs[s.start+1] != s.id || int32(e.word.Next[s.start+1]) != s.end+1 {
				t.Fatalf("the mergers differ at %+v of %d symbols", s, n)
			}
		}
	}
}
