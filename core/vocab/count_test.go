package vocab

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/batchloom/batchloom/core/corpus"
)

// countPlainly is the obvious way to count.
func countPlainly(terms []string, limits Limits) (entries []Entry) {
	frequencies := map[string]int64{}
	for _, term := range terms {
		frequencies[term]++
	}
	for term, n := range frequencies {
		if n >= limits.MinFrequency {
			entries = append(entries, Entry{Term: term, Frequency: n})
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(b.Frequency, a.Frequency), cmp.Compare(a.Term, b.Term))
	})
	for i := range entries {
		entries[i].ID = int32(i)
	}
	return entries[:limits.size(len(entries))]
}

func TestCountAgreesWithPlainCounting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{"a", "b", "\x00", "à", "Ċ", "中", "😀", "prefixed", strings.Repeat("long", 20), " ", " ", " ", "\n", "\t", "\u3000"}
	draw := func(n int) (text string) {
		var b strings.Builder
		for range n {
			b.WriteString(parts[random.IntN(len(parts))])
		}
		return b.String()
	}
	var short []string
	for range 20_000 {
		short = append(short, draw(random.IntN(5)))
	}
	texts := slices.Concat(short, []string{draw(jobSize), strings.Repeat("中", jobSize)}, short[:100])
	ofWords, err := corpus.FromWords(short, []int{len(short)})
	if err != nil {
		t.Fatal(err)
	}
	ofTexts, err := corpus.FromTexts(texts)
	if err != nil {
		t.Fatal(err)
	}

	for i, c := range []struct {
		corpus *corpus.Corpus
		unit   Unit
		terms  []string
	}{
		{ofWords, Word, short},
		{ofWords, Char, strings.Split(strings.Join(short, ""), "")},
		{ofTexts, Word, strings.Fields(strings.Join(texts, " "))},
		{ofTexts, Char, strings.Split(strings.Join(texts, ""), "")},
	} {
		for _, limits := range []Limits{{}, {MinFrequency: 2}, {MaxSize: 1000}} {
			v, err := Count(t.Context(), c.corpus, c.unit, limits)
			if err != nil || !slices.Equal(v.Entries(), countPlainly(c.terms, limits)) {
				t.Errorf("case %d with %+v differs, or failed: %v", i, limits, err)
			}
		}
	}
}
