package corpus

import (
	"context"
	"slices"

	"github.com/batchloom/batchloom/core/fault"
)

// Options says how to read. The zero value suits CoNLL-U.
type Options struct {
	Format string `json:"format"`
	Words  string `json:"words"` // the field of pre-split words

	// SkipMalformed leaves out bad sentences, each with a note, instead of failing.
	SkipMalformed bool `json:"skip_malformed"`
}

// Read reads and validates sources, in order, as one corpus.
func Read(ctx context.Context, sources []Source, options Options) (*Corpus, error) {
	if options.Format != "" && options.Format != "conllu" {
		return nil, fault.Argumentf("unknown format %s; use \"conllu\"", fault.Quote(options.Format))
	}
	if len(sources) == 0 {
		return nil, fault.Argumentf("there is nothing to read; name at least one file")
	}
	t := &table{}
	for _, source := range sources {
		data, err := source.load(ctx)
		if err != nil {
			return nil, err
		}
		if err := t.addCoNLLU(source.Path, source.origin(), data); err != nil {
			return nil, err
		}
	}
	c := &Corpus{contents: contents{table: t, words: "form"}}
	if options.Words != "" {
		c.words = options.Words
	}
	for _, f := range t.files {
		if !slices.Contains(f.columns, c.words) {
			return nil, fault.Position{Path: f.path}.Errorf("there is no column %s; pass words= with one of %s",
				fault.Quote(c.words), quoteAll(f.columns))
		}
	}
	var err error
	c.bounds, c.notes, err = t.parse(ctx, options.SkipMalformed)
	if err != nil {
		return nil, err
	}
	c.examples = len(c.bounds) - 1
	return c, nil
}
