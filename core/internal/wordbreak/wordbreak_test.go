package wordbreak

import (
	"strings"
	"testing"
)

func TestWords(t *testing.T) {
	for text, want := range map[string]string{
		"":                  "",
		" In Paris, yes!! ": "In|Paris|,|yes|!|!",
		"我爱北京。":             "我|爱|北|京|。",
		"£5 Zoe\u0308👍🏽™":   "£|5|Zoe\u0308|👍🏽|™",
		"東京タワーへABC\nไปกรุงเทพ": "東|京|タワーへ~|ABC|ไปกรุงเทพ~",
	} {
		var got []string
		for word := range All(text) {
			found := text[word.From:word.To]
			if found != string([]rune(text)[word.Start:word.End]) {
				t.Errorf("%q has the code points %d to %d", found, word.Start, word.End)
			}
			if word.Unspaced {
				found += "~"
			}
			got = append(got, found)
		}
		if strings.Join(got, "|") != want {
			t.Errorf("%q gives %q", text, got)
		}
	}
}
