package label

import (
	"strings"

	"github.com/batchloom/batchloom/core/internal/intern"
	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/label/edittree"
)

// lemmaCodec makes classes of the edit trees that turn words into their lemmas.
type lemmaCodec struct{}

func (lemmaCodec) accepts(_ *Spec, class string) bool {
	_, ok := edittree.Parse(class)
	return ok
}

func (lemmaCodec) read(j *job) (*Annotation, error) {
	lemmas, err := j.wordField(j.Spec.Field)
	return &Annotation{Values: lemmas}, err
}

func (lemmaCodec) classify(j *job) (*Values, error) {
	lemmas, err := j.wordField(j.Spec.Field)
	if err != nil {
		return nil, err
	}
	var builder edittree.Builder
	return j.combine(lemmas, func(tree []byte, form string, lemma uint32) []byte {
		if lemmas.Names[lemma] == Blank {
			return append(tree, Blank...)
		}
		return builder.Append(tree, form, lemmas.Names[lemma])
	})
}

func (lemmaCodec) decode(j *job, guesses map[string]*Guesses) (*Annotation, error) {
	// Code 0 is no guess, and code i+1 is class i.
	classes := guesses[j.Name].values(j.Classes, true)
	trees := make([]*edittree.Tree, len(classes.Names))
	for code, class := range classes.Names {
		trees[code], _ = edittree.Parse(class)
	}
	const failed = "\xfe" // before the lemma of the back-off; like Blank, it is in no text
	lemmas, err := j.combine(classes, func(lemma []byte, form string, class uint32) []byte {
		if class == 0 {
			return append(lemma, Blank...)
		}
		if classes.Names[class] != Blank {
			if lemma, ok := trees[class].Apply(lemma, form); ok && (string(lemma) == form || isWellSpaced(mem.String(lemma))) {
				return lemma
			}
		}
		if j.Spec.Backoff == "nothing" {
			form = Blank
		}
		return append(append(lemma, failed...), form...)
	})
	if err != nil {
		return nil, err
	}
	decoded, backedOff := &Annotation{Values: lemmas}, make([]bool, len(lemmas.Names))
	for code, name := range lemmas.Names {
		lemmas.Names[code], backedOff[code] = strings.CutPrefix(name, failed)
	}
	for word, code := range lemmas.Codes {
		if backedOff[code] {
			decoded.Repairs = append(decoded.Repairs, Repair{word, "the edit tree does not suit the word"})
		}
	}
	return decoded, nil
}

// isWellSpaced keeps an edit of a form with spaces from making a cell that CoNLL-U forbids.
func isWellSpaced(lemma string) bool {
	return lemma == strings.TrimSpace(lemma) && !strings.Contains(lemma, "  ")
}

// combine computes a string for each word from its form and its code in other, once for each distinct pair.
func (j *job) combine(other *Values, appendTo func(text []byte, form string, code uint32) []byte) (*Values, error) {
	forms, err := j.wordField(j.corpus.WordField())
	if err != nil {
		return nil, err
	}
	codes, pairs, err := j.pair(forms, other)
	if err != nil {
		return nil, err
	}
	var results intern.Table
	shown, text, recoded := forms.Shown(), make([]byte, 0, 64), make([]uint32, len(pairs))
	for i, pair := range pairs {
		if i%64 == 0 && j.ctx.Err() != nil {
			return nil, j.ctx.Err()
		}
		text = appendTo(text[:0], shown[pair[0]], pair[1])
		recoded[i] = results.Add(text)
	}
	for word, code := range codes {
		codes[word] = recoded[code]
	}
	return &Values{true, results.Values(), codes}, nil
}
