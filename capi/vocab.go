package main

import (
	"strings"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/vocab"
)

func init() {
	restorable[vocab.Vocab]()
	slow("vocab.new", newVocab)
	slow("vocab.count", countVocab)
	slow("vocab.load", loadVocab)
	slow("vocab.save", saveVocab)
	slow("vocab.entries", vocabEntries)
}

// keepVocab describes the result of a function that returns a vocabulary.
func (c *call) keepVocab(v *vocab.Vocab, err error) (map[string]any, error) {
	if err != nil {
		return nil, err
	}
	return map[string]any{"handle": c.keep(v), "size": v.Len()}, nil
}

func newVocab(c *call, a struct {
	Terms span[string]
	IDs   span[int32]
},
) (any, error) {
	entries := make([]vocab.Entry, len(a.Terms))
	for i, term := range a.Terms {
		entries[i] = vocab.Entry{Term: strings.Clone(term), ID: a.IDs[i]}
	}
	return c.keepVocab(vocab.New(entries))
}

func countVocab(c *call, a struct {
	Corpus ref[corpus.Blocks]
	Unit   vocab.Unit
	vocab.Limits
},
) (any, error) {
	return c.keepVocab(vocab.Count(c, a.Corpus.value, a.Unit, a.Limits))
}

func loadVocab(c *call, a struct {
	Path   string
	Format vocab.Format
	vocab.Limits
},
) (any, error) {
	v, notice, err := vocab.Load(a.Path, a.Format, a.Limits)
	result, err := c.keepVocab(v, err)
	if notice != "" {
		result["notice"] = notice
	}
	return result, err
}

func saveVocab(_ *call, a struct {
	Vocab  ref[*vocab.Vocab]
	Path   string
	Format vocab.Format
},
) (any, error) {
	return nil, a.Vocab.value.Save(a.Path, a.Format)
}

func vocabEntries(c *call, a struct{ Vocab ref[*vocab.Vocab] }) (any, error) {
	n := a.Vocab.value.Len()
	terms, ids, frequencies := make([]string, n), make([]int32, n), make([]int64, n)
	for i, e := range a.Vocab.value.Entries() {
		terms[i], ids[i], frequencies[i] = e.Term, e.ID, e.Frequency
	}
	return map[string]any{"terms": terms, "ids": share(c, ids), "frequencies": share(c, frequencies)}, nil
}
