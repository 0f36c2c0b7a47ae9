package ucd

import (
	"math/rand/v2"
	"testing"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

func TestFirstAgreesWithTheRuns(t *testing.T) {
	table := Load()
	for _, run := range runs {
		if utf8.ValidRune(run.char) {
			if p, size := table.First([]byte(string(run.char))); p != Properties(run.value) || size != utf8.RuneLen(run.char) {
				t.Fatalf("First(%U) = %#x, %d", run.char, p, size)
			}
		}
	}
}

func TestProperties(t *testing.T) {
	table := Load()
	for _, c := range []struct {
		name    string
		in      func(Properties) bool
		yes, no rune
	}{
		{"letter", Properties.IsLetter, '𝐀', '1'},
		{"number", Properties.IsNumber, '½', '_'},
		{"Lu", Named("Lu"), 'Σ', 'σ'},
		{"Han", Named("Han"), '々', 'の'},
		{"punctuation", func(p Properties) bool { return p.Is(Punctuation) }, '$', '€'},
	} {
		if !c.in(table.Of(c.yes)) || c.in(table.Of(c.no)) {
			t.Errorf("%s should have %c and not %c", c.name, c.yes, c.no)
		}
	}
	if got := string(AppendLower(AppendLower(nil, 'İ'), 'Σ')); got != "i\u0307σ" {
		t.Errorf("lower case is %q", got)
	}
}

// The library's Unicode is older, so the sample has only characters that it knows.
func TestGraphemesAgreeWithALibrary(t *testing.T) {
	sample := []rune("a \r\n\x01\u0301\u200d\u0600\u0903👩🏽™🇳🇴\u1100\u1161\u11a8가각")
	rng := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		var text []byte
		for range 1 + rng.IntN(6) {
			text = utf8.AppendRune(text, sample[rng.IntN(len(sample))])
		}
		if want, _, _, _ := uniseg.FirstGraphemeCluster(text, -1); Load().Grapheme(text) != len(want) {
			t.Fatalf("Grapheme(%+q) = %d, want %d", text, Load().Grapheme(text), len(want))
		}
	}
	if conjunct := []byte("क्षa"); Load().Grapheme(conjunct) != 9 {
		t.Error("a conjunct is not one cluster")
	}
}

func TestSkipAgreesWithTheStandardDecoder(t *testing.T) {
	table := Load()
	edges := []byte{' ', 'a', 0x80, 0x85, 0x9F, 0xA0, 0xBF, 0xC1, 0xC2, 0xDF, 0xE0, 0xE3, 0xED, 0xEF, 0xF0, 0xF4, 0xFF}
	random := rand.New(rand.NewPCG(1, 2))
	for range 200_000 {
		text := make([]byte, random.IntN(6))
		for i := range text {
			text[i] = edges[random.IntN(len(edges))]
		}
		want := 0
		for want < len(text) {
			r, size := utf8.DecodeRune(text[want:])
			if r == utf8.RuneError && size == 1 || table.Of(r).Is(Space) {
				break
			}
			want += size
		}
		if got := table.Skip(text, 0, Space); got != want {
			t.Fatalf("in %q it stopped at %d, want %d", text, got, want)
		}
	}
}
