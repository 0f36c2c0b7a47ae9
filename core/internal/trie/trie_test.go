package trie

import (
	"math/rand/v2"
	"testing"
)

func TestAgreesWithAMap(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, alphabet := range []int{2, 30, 256} {
		word := func() []byte {
			b := make([]byte, rng.IntN(7))
			for i := range b {
				b[i] = byte(rng.IntN(alphabet) * 255 / (alphabet - 1))
			}
			return b
		}
		var text []byte
		var keys []Key
		want := map[string]int32{}
		for value := range int32(3000) {
			key := word()
			keys = append(keys, Key{int32(len(text)), int32(len(text) + len(key)), value})
			text, want[string(key)] = append(text, key...), value
		}
		trie, err := Build(text, keys)
		if err != nil {
			t.Fatal(err)
		}
		for key, value := range want {
			if got := trie.Find([]byte(key)); got != value {
				t.Fatalf("Find(%q) = %d, want %d", key, got, value)
			}
			query := append([]byte(key), word()...)
			size := len(query)
			for _, ok := want[string(query[:size])]; !ok; _, ok = want[string(query[:size])] {
				size--
			}
			if got, n := trie.Longest(trie.Root(), query); n != size || size > 0 && got != want[string(query[:size])] {
				t.Fatalf("Longest(%q) = %d, %d; want size %d", query, got, n, size)
			}
			if found := trie.Find(query) >= 0; found != (size == len(query)) {
				t.Fatalf("Find(%q) found = %v", query, found)
			}
		}
	}
}

func TestNoKeys(t *testing.T) {
	trie, err := Build(nil, nil)
	if err != nil || trie.Find(nil) != -1 || trie.Find([]byte{0}) != -1 {
		t.Errorf("an empty trie has a key, or %v", err)
	}
}
