package dataset

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/label"
	"github.com/batchloom/batchloom/core/tokenize"
	"github.com/batchloom/batchloom/core/vocab"
	"github.com/batchloom/batchloom/core/work"
)

// Options says what becomes of long examples, and what is encoded.
type Options struct {
	MaxLength int      `json:"max_length"` // in pieces, special tokens included; see [NoLimit]
	MaxWords  int      `json:"max_words"`  // 0 for no limit
	Overflow  Overflow `json:"overflow"`
	Overlap   int      `json:"overlap"` // the most pieces that neighbouring windows share

	Pack  Packing      `json:"pack"`
	Chars *vocab.Chars `json:"-"` // adds character ids

	Unannotated  bool `json:"unannotated"`   // the corpus has no labels to read
	ParseSpecial bool `json:"parse_special"` // text such as "[SEP]" becomes that control id
	Aligned      bool `json:"aligned"`       // encode what [Dataset.Aligned] adds, right away

	// EndToken ends each example for a causal model; see [Ended]. Unset, it is true.
	EndToken *bool `json:"end_token,omitzero"`
	// SplitWords encodes raw text as pre-split words. Unset, it is true if the labels are on words.
	SplitWords *bool `json:"split_words,omitzero"`
}

// NoLimit as a MaxLength allows any length. A MaxLength of 0 is the model's own limit.
const NoLimit = -1

// Overflow is what becomes of an example that is too long.
type Overflow string

// The empty Overflow means Split.
const (
	Split    Overflow = "split" // into windows; an error where that would change the meaning
	Skip     Overflow = "skip"
	Truncate Overflow = "truncate"
	Refuse   Overflow = "error"
)

// An encoder holds what the blocks of one dataset are built from.
type encoder struct {
	*Dataset
	limits
	frame   *tokenize.Frame
	targets []label.Target
	layouts []label.Layout // of what a model predicts, whether or not the corpus is annotated
}

// New encodes a corpus. labels may be nil.
func New(ctx context.Context, c *corpus.Corpus, t *tokenize.Tokenizer, labels *label.Labels, options Options) (*Dataset, error) {
	d := &Dataset{Corpus: c, Tokenizer: t, Labels: labels, Options: options, recipe: c.Recipe()}
	d.Schema = Schema{Tokens: t.Info(), Pairs: len(c.TextFields()) == 2, Offsets: options.Aligned}
	d.Schema.TokenTypes = d.Schema.Pairs && t.Traits().TokenTypes
	d.Options.EndToken = new(options.wantsEnds())
	e := &encoder{Dataset: d, frame: d.Schema.Frame()}
	if err := e.setLimits(); err != nil {
		return nil, err
	}
	if err := e.checkPacking(); err != nil {
		return nil, err
	}
	if options.Pack == Joined && e.Options.Overflow == Split {
		e.pieces = math.MaxInt32 // joined rows are cut anywhere, so examples need no windows
	}
	if err := e.setTargets(ctx); err != nil {
		return nil, err
	}
	if options.SplitWords == nil {
		d.Options.SplitWords = new(c.WordField() == "" && slices.Contains(e.layouts, label.FirstPiece))
	}
	if *d.Options.SplitWords { // such text is there to be tagged
		d.Options.Aligned, d.Schema.Offsets = true, true
	}
	if chars := options.Chars; chars != nil {
		if d.Schema.Pairs {
			return nil, fault.Argumentf("character ids are for words or single texts, not pairs")
		}
		d.Schema.Chars, d.Schema.CharBreak = true, chars.Break
		d.Schema.Offsets = d.Schema.Offsets || c.WordField() == ""
	}
	d.Schema.Words = d.Schema.Offsets || c.WordField() != ""

	encode := e.encodeTexts
	if c.WordField() != "" {
		encode = e.encodeWords
	}
	builders, err := encode(ctx)
	if err != nil {
		return nil, err
	}
	blocks := make([]Block, len(builders))
	for i, b := range builders {
		blocks[i] = b.Block
		d.notes = append(d.notes, b.notes...)
	}
	if d.setBlocks(blocks); options.Pack != "" {
		return d, d.pack(ctx)
	}
	return d, nil
}

func (e *encoder) setLimits() error {
	o := &e.Options
	if o.MaxLength == 0 {
		o.MaxLength = e.Schema.Tokens.MaxLength
	}
	if o.Overflow == "" {
		o.Overflow = Split
	}
	e.limits = limits{pieces: math.MaxInt32, words: math.MaxInt32, overlap: o.Overlap}
	if o.MaxLength <= 0 {
		o.MaxLength = NoLimit
	} else {
		e.pieces = min(o.MaxLength, math.MaxInt32) - e.specials()
	}
	if o.MaxWords > 0 {
		e.words = o.MaxWords
	}
	switch {
	case !slices.Contains([]Overflow{Split, Skip, Truncate, Refuse}, o.Overflow):
		return fault.Argumentf(`overflow must be "split", "skip", "truncate" or "error", not %s`, fault.Quote(string(o.Overflow)))
	case e.pieces < 1:
		return fault.Argumentf("max_length %d leaves no room beside the %d special tokens", o.MaxLength, e.specials())
	case o.Overlap < 0 || o.Overlap >= e.pieces:
		return fault.Argumentf("overlap must be from 0 to %d, one less than the pieces that a window holds", e.pieces-1)
	}
	return nil
}

func (e *encoder) specials() int {
	return len(e.frame.Before) + len(e.frame.Between) + len(e.frame.After)
}

func (e *encoder) setTargets(ctx context.Context) (err error) {
	if e.Labels == nil {
		return nil
	}
	if e.Options.Unannotated {
		outputs, err := e.Labels.Outputs(ctx, e.Corpus)
		for _, output := range outputs {
			e.layouts = append(e.layouts, output.Layout)
		}
		return err
	}
	if e.targets, err = e.Labels.Encode(ctx, e.Corpus); err != nil {
		return err
	}
	for _, target := range e.targets {
		key := target.Key
		e.layouts = append(e.layouts, key.Layout)
		if key.Layout == label.Piece {
			if e.Corpus.WordField() != "" || e.Schema.Pairs {
				return fault.Argumentf("%s labels characters of one raw text; read the corpus with text= naming that field", fault.Quote(key.Name))
			}
			e.Schema.Offsets = true
		}
		if target.Later != nil {
			key.Layout = label.Piece
		}
		e.Schema.Keys = append(e.Schema.Keys, key)
		e.notes = append(e.notes, target.Notes...)
	}
	return nil
}

func (e *encoder) tokenizeOptions() tokenize.Options {
	return tokenize.Options{Literal: !e.Options.ParseSpecial, Offsets: e.Schema.Offsets}
}

// build makes a block for each range of examples, in parallel.
func (e *encoder) build(ctx context.Context, cuts []int, fill func(b *builder, from, to int) error) ([]builder, error) {
	builders := make([]builder, len(cuts)-1)
	return builders, work.Each(ctx, len(builders), func(_, i int) error {
		b := builder{encoder: e}
		err := fill(&b, cuts[i], cuts[i+1])
		builders[i] = b
		return err
	})
}

// cut divides n examples into ranges whose sizes add up to about step.
func cut(n, step int, size func(example int) int) []int {
	cuts, total := []int{0}, 0
	for example := range n {
		if total += 1 + size(example); total >= step || example == n-1 {
			cuts, total = append(cuts, example+1), 0
		}
	}
	return cuts
}

// overflow decides what becomes of an example that does not fit, and notes a skip.
func (b *builder) overflow(example, pieces, words int) (Overflow, error) {
	size := fmt.Sprintf("the example has %d pieces, more than max_length=%d", pieces+b.specials(), b.Options.MaxLength)
	if pieces <= b.pieces {
		size = fmt.Sprintf("the example has %d words, more than max_words=%d", words, b.words)
	}
	where, choice := b.Corpus.Locate(example), b.Options.Overflow
	linked := slices.Contains(b.layouts, label.Word) // heads, which point at other words
	whole := slices.Contains(b.layouts, label.Example) || slices.Contains(b.layouts, label.Number)
	switch {
	case choice == Skip:
		b.note("skipped", example, "%s", size)
	case linked:
		return choice, where.Errorf(`%s, and cutting it would part words from their heads; raise the limit, or pass overflow="skip"`, size)
	case choice == Refuse:
		return choice, where.Errorf(`%s; raise the limit, or pass overflow="split", "skip" or "truncate"`, size)
	case choice == Split && (whole || b.Schema.Pairs):
		return choice, where.Errorf(`%s, and a pair, or a text with one label, cannot be split; raise the limit, or pass overflow="truncate" or "skip"`, size)
	}
	return choice, nil
}
