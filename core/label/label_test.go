package label

import (
	"context"
	"iter"
	"reflect"
	"strings"
	"testing"

	"github.com/batchloom/batchloom/core/corpus"
)

// sentences makes a corpus of words written as form/lemma/upos/head/deprel/ner.
func sentences(t testing.TB, texts ...string) *corpus.Corpus {
	var fields [6][]string
	var counts []int
	for _, text := range texts {
		words := strings.Fields(text)
		counts = append(counts, len(words))
		for _, word := range words {
			for i, value := range strings.Split(word, "/") {
				fields[i] = append(fields[i], value)
			}
		}
	}
	c, err := corpus.FromWords(fields[0], counts)
	for i, name := range []string{"lemma", "upos", "head", "deprel", "ner"} {
		if err == nil {
			c, err = c.WithColumn(name, fields[i+1], counts)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return c
}

var texts = []string{
	"Hi/hi/INTJ/0/root/O",
	"Ana/Ana/PROPN/2/nsubj/I-PER left/leave/VERB/0/root/O",
	"in/in/ADP/3/case/O New/New/PROPN/3/compound/I-LOC York/York/PROPN/0/root/I-LOC",
}

func fit(t testing.TB, blocks ...*corpus.Corpus) *Labels {
	sets := []Set{
		{Name: "upos", Spec: Spec{Field: "upos"}},
		{Name: "ner", Spec: Spec{Field: "ner"}},
		{Name: "lemma", Spec: Spec{Kind: EditTree, Field: "lemma"}},
		{Name: "heads", Spec: Spec{Kind: Heads, Field: "deprel"}},
		{Name: "arcs", Spec: Spec{Kind: RelativePOS, Field: "deprel", Tags: "upos"}},
	}
	labels, err := Fit(t.Context(), listed(blocks), sets)
	if err != nil {
		t.Fatal(err)
	}
	return labels
}

type listed []*corpus.Corpus

func (blocks listed) Blocks(context.Context) iter.Seq2[*corpus.Corpus, error] {
	return func(yield func(*corpus.Corpus, error) bool) {
		for i := 0; i < len(blocks) && yield(blocks[i], nil); {
			i++
		}
	}
}

func TestBlocksGiveTheLabelsOfTheWhole(t *testing.T) {
	whole := fit(t, sentences(t, texts...))
	blocks := fit(t, sentences(t, texts[0]), sentences(t, texts[2]), sentences(t, texts[1]))
	if !reflect.DeepEqual(whole, blocks) || whole.Sets[1].Found != "IOB1" {
		t.Errorf("the blocks give %+v, and the whole %+v", blocks, whole)
	}
}

// Labels that load must encode without a panic, and load again once saved.
func FuzzFile(f *testing.F) {
	c := sentences(f, texts...)
	saved, _ := fit(f, c).MarshalBinary()
	f.Add(saved)
	f.Add(saved[:len(saved)/2])
	f.Fuzz(func(t *testing.T, data []byte) {
		var l Labels
		if l.UnmarshalBinary(data) != nil {
			return
		}
		if _, err := l.Encode(t.Context(), c); err != nil && strings.Contains(err.Error(), "internal error") {
			t.Error(err)
		}
		again, _ := l.MarshalBinary()
		if err := new(Labels).UnmarshalBinary(again); err != nil {
			t.Error(err)
		}
	})
}
