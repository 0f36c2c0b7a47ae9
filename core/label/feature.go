package label

import (
	"cmp"
	"slices"
	"strings"

	"github.com/batchloom/batchloom/core/fault"
)

// featureCodec makes classes of one key's values in cells such as Case=Nom|Number=Sing.
type featureCodec struct{}

func (featureCodec) accepts(_ *Spec, class string) bool { return !strings.Contains(class, "|") }

func (c featureCodec) read(j *job) (*Annotation, error) {
	values, err := c.classify(j)
	return &Annotation{Values: values}, err
}

func (featureCodec) classify(j *job) (*Values, error) {
	cells, err := j.wordField(j.Spec.Field)
	if err != nil {
		return nil, err
	}
	bare, found, alike := false, false, ""
	values := cells.renamed(func(cell string) string {
		for pair := range strings.SplitSeq(cell, "|") {
			if key, value, ok := strings.Cut(pair, "="); key == j.Spec.Key {
				bare, found = bare || !ok, true
				return j.Spec.rename(value)
			} else if strings.EqualFold(key, j.Spec.Key) {
				alike = key
			}
		}
		return j.Spec.absent()
	}, Blank)
	if fitting := j.Classes == nil; fitting && !found && alike != "" {
		return nil, j.errorf("finds no key %s, but there is %s; spell it as the corpus does", fault.Quote(j.Spec.Key), fault.Quote(alike))
	}
	if bare {
		word := slices.IndexFunc(cells.Codes, func(code uint32) bool {
			return slices.Contains(strings.Split(cells.Names[code], "|"), j.Spec.Key)
		})
		return nil, j.corpus.LocateWord(word).Errorf("the key %s has no value; write it as key=value", fault.Quote(j.Spec.Key))
	}
	return values, nil
}

func (featureCodec) decode(j *job, guesses map[string]*Guesses) (*Annotation, error) {
	return &Annotation{Values: guesses[j.Name].values(j.shownClasses(), true)}, nil
}

// absent returns the class of words that lack the feature.
func (s *Spec) absent() string { return cmp.Or(s.Default, "_") }

// withFeature sets the feature in each word's cell.
func (j *job) withFeature(cells, values *Values) (*Values, error) {
	codes, pairs, err := j.pair(cells, values)
	shown, names := cells.Shown(), make([]string, len(pairs))
	for code, pair := range pairs {
		names[code] = j.Spec.setFeature(shown[pair[0]], values.Names[pair[1]])
	}
	return &Values{true, names, codes}, err
}

// setFeature keeps the order of a cell's keys. A new one goes where UD's order, which ignores case, puts it.
func (s *Spec) setFeature(cell, value string) string {
	var pairs []string
	if cell != "_" && cell != "" {
		pairs = strings.Split(cell, "|")
	}
	hasKey := func(pair string) bool { return pair == s.Key || strings.HasPrefix(pair, s.Key+"=") }
	at := slices.IndexFunc(pairs, hasKey)
	pairs = slices.DeleteFunc(pairs, hasKey)
	if value != Blank && value != s.absent() {
		pair := s.Key + "=" + value
		if at < 0 {
			at = slices.IndexFunc(pairs, func(other string) bool { return strings.ToLower(other) > strings.ToLower(pair) })
		}
		if at < 0 {
			at = len(pairs)
		}
		pairs = slices.Insert(pairs, at, pair)
	}
	return cmp.Or(strings.Join(pairs, "|"), "_")
}
