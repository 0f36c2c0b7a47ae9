package edittree

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestTrees(t *testing.T) {
	for _, c := range []struct{ form, lemma, tree, other, itsLemma string }{
		{"walked", "walk", `match(0,2,-,replace("ed",""))`, "jumped", "jump"},
		{"walked", "walk", `match(0,2,-,replace("ed",""))`, "ed", ""},
		{"was", "be", `replace("was","be")`, "is", ""},
		{"ran", "run", `match(0,2,-,match(1,0,replace("a","u"),-))`, "swam", "swum"},
		{"ab", "ba", `match(1,0,replace("a",""),replace("","a"))`, "aö", "öa"},
		{"Häuser", "Haus", `match(2,2,match(0,1,-,replace("ä","a")),replace("er",""))`, "Männer", "Mann"},
		{"same", "same", `match(0,0,-,-)`, "日本", "日本"},
	} {
		text := string(new(Builder).Append(nil, c.form, c.lemma))
		if text != c.tree {
			t.Errorf("%s to %s is %s, want %s", c.form, c.lemma, text, c.tree)
		}
		tree, _ := Parse(text)
		if lemma, ok := tree.Apply(nil, c.other); ok != (c.itsLemma != "") || ok && string(lemma) != c.itsLemma {
			t.Errorf("%s on %s gives %q, %v; want %q", text, c.other, lemma, ok, c.itsLemma)
		}
	}
}

func FuzzRoundTrip(f *testing.F) {
	f.Add("", "")
	f.Add("", `"),`)
	f.Add("gegangen", "gehen")
	f.Add(strings.Repeat("ax", MaxLength/2), strings.Repeat("ay", MaxLength/2))
	f.Add(strings.Repeat("é", 100_000), strings.Repeat("é", 99_999))
	f.Fuzz(func(t *testing.T, form, lemma string) {
		if !utf8.ValidString(form) || !utf8.ValidString(lemma) {
			t.Skip()
		}
		text := new(Builder).Append(nil, form, lemma)
		tree, parsed := Parse(string(text))
		if got, ok := tree.Apply(nil, form); !parsed || !ok || string(got) != lemma {
			t.Errorf("%s on %q gives %q, %v; want %q", text, form, got, ok, lemma)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add(`match(0,2,-,replace("ed",""))`, "walked")
	f.Add(`replace("","\xff")`, "a")
	f.Add(`match(-1,0,-,-)`, "a")
	f.Add(strings.Repeat("match(0,0,", 1_000_000), "a")
	f.Fuzz(func(t *testing.T, text, form string) {
		if tree, ok := Parse(text); ok && utf8.ValidString(form) {
			if lemma, _ := tree.Apply(nil, form); !utf8.Valid(lemma) {
				t.Errorf("%s on %q gives %q, which is not UTF-8", text, form, lemma)
			}
		}
	})
}
