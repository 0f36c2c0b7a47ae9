package tokenize

import (
	"context"

	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/work"
)

// MaxTextSize is the most bytes in one text.
const MaxTextSize = 1 << 30

// Options say how to encode.
type Options struct {
	// SpecialTokens frames each text with the special tokens.
	SpecialTokens bool
	// Literal keeps text such as "[SEP]" or "</s>" from becoming a control id.
	// Added tokens that are not special still match.
	Literal bool
	// Words takes each text as one pre-split word. It gets the leading space that
	// byte-level models expect, and its ids do not depend on its place in a sentence.
	Words   bool
	Offsets bool
	WordIDs bool
}

// Encoded is the ids of several texts, end to end.
type Encoded struct {
	IDs    []int32
	Bounds []int64 // text i has IDs[Bounds[i]:Bounds[i+1]]
	// Offsets, if asked for, has a start and an end for each id, in code points of the source.
	Offsets []int32
	// WordIDs, if asked for, has the number of each id's pre-token, or -1 for a framing token.
	WordIDs []int32
	// TypeIDs has each id's token type, for pairs.
	TypeIDs []int32
}

// EncodeBatch encodes texts, in parallel if they are long or many.
func (t *Tokenizer) EncodeBatch(ctx context.Context, texts []string, options Options) (*Encoded, error) {
	g, err := t.built()
	if err != nil {
		return nil, err
	}
	e := g.encoder(ctx, options)
	defer e.release()
	jobs, size, err := e.planJobs(texts)
	if err != nil {
		return nil, err
	}
	if cache := e.sharedCache(); cache != nil {
		cache.Expect(size)
	}
	c := collector{options: options, size: size, vocabulary: g.vocabulary, after: len(e.frame.After)}
	c.Bounds = mem.Make[int64](len(texts) + 1)[:1]
	if len(jobs) == 1 {
		if err := e.encodeJob(texts, jobs[0]); err != nil {
			return nil, err
		}
		c.append(&finished{e.output, size, e.chars, e.words})
		return &c.Encoded, nil
	}

	c.waiting = make([]*finished, len(jobs))
	encoders := make([]*encoder, work.Workers(len(jobs)))
	encoders[0] = e
	for i := range encoders[1:] {
		encoders[i+1] = g.encoder(ctx, options)
		defer encoders[i+1].release()
	}
	progress := work.Begin(ctx, int64(size))
	defer progress.End()
	err = work.Each(ctx, len(jobs), func(worker, i int) error {
		e := encoders[worker]
		if err := e.encodeJob(texts, jobs[i]); err != nil {
			return err
		}
		c.deliver(i, e, jobs[i].size)
		progress.Advance(jobs[i].size)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &c.Encoded, nil
}

// Append appends the ids of one short text to dst, on the calling goroutine and without allocating.
func (t *Tokenizer) Append(dst []int32, text string, specialTokens bool) ([]int32, error) {
	g, err := t.built()
	if err != nil {
		return dst, err
	}
	e := g.encoder(context.Background(), Options{SpecialTokens: specialTokens})
	defer e.release()
	if cache := e.sharedCache(); cache != nil {
		cache.Expect(len(text))
	}
	if err := e.encodeJob([]string{text}, job{to: place{row: 1}, size: len(text)}); err != nil {
		return dst, err
	}
	for _, id := range e.ids {
		dst = append(dst, g.vocabulary.outer(id))
	}
	return dst, nil
}
