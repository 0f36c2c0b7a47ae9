package predict

import (
	"slices"
	"strings"

	"github.com/batchloom/batchloom/core/label"
)

// universalFeatures are the keys of FEATS that the official UD scorer compares.
var universalFeatures = strings.Fields(`Abbr Animacy Aspect Case Definite Degree Evident Foreign Gender Mood
	NumType Number Person Polarity Polite Poss PronType Reflex Tense VerbForm Voice`)

// udAccuracy is the official UD scorer's figure for a column of the written file. It counts
// every word, takes any lemma where none is annotated, and compares only universal features.
func udAccuracy(field string, gold, predicted *label.Values) float64 {
	simplify := func(value string) string { return value }
	if field == "feats" {
		simplify = universalOnly
	}
	var c counts
	goldNames := gold.Shown()
	want, got := c.number(goldNames, simplify), c.number(predicted.Shown(), simplify)
	wrong := 0
	for word, code := range gold.Codes {
		if want[code] != got[predicted.Codes[word]] && (field != "lemma" || goldNames[code] != "_") {
			wrong++
		}
	}
	return share(len(gold.Codes)-wrong, len(gold.Codes))
}

func universalOnly(features string) string {
	pairs := slices.DeleteFunc(strings.Split(features, "|"), func(pair string) bool {
		key, _, _ := strings.Cut(pair, "=")
		return !slices.Contains(universalFeatures, key)
	})
	slices.Sort(pairs)
	return strings.Join(pairs, "|")
}
