package tokenize

import (
	"context"
	"sync"

	"github.com/batchloom/batchloom/core/fault"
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
	err = work.Each(ctx, len(jobs), func(worker, i int) error {
		e := encoders[worker]
		if err := e.encodeJob(texts, jobs[i]); err != nil {
			return err
		}
		c.deliver(i, e, jobs[i].size)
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

// A place is a byte in one of the texts.
type place struct{ row, at int }

// A job is the text between two places, about as much as the CPU's cache holds
// with its chunks and ids. A place inside a text is a sound cut.
type job struct {
	from, to place
	size     int
}

const (
	jobSize = 32 << 10
	// What a text, and a pre-split word, cost besides their bytes, in bytes.
	textCost = 8
	wordCost = 24
)

// planJobs divides texts into at least one job, and returns their total size.
func (e *encoder) planJobs(texts []string) (jobs []job, total int, err error) {
	jobs, from, size := e.jobs[:0], place{}, 0
	cost := textCost
	if e.options.Words {
		cost = wordCost
	}
	end := func(to place) {
		jobs = append(jobs, job{from, to, size})
		from, total, size = to, total+size, 0
	}
	for row, text := range texts {
		if len(text) > MaxTextSize {
			return nil, 0, fault.Position{Line: row + 1}.Errorf("the text has %d bytes, and the limit is %d; split it", len(text), MaxTextSize)
		}
		done := 0
		for len(text)-done > jobSize+jobSize/2 && (done > 0 || e.divisible(mem.Bytes(text))) {
			cut := e.findCut(mem.Bytes(text), done+jobSize-size)
			if cut == len(text) {
				break
			}
			size, done = size+cut-done, cut
			end(place{row, cut})
		}
		if size += len(text) - done + cost; size >= jobSize {
			end(place{row + 1, 0})
		}
	}
	if size > 0 || len(jobs) == 0 {
		end(place{len(texts), 0})
	}
	e.jobs = jobs
	return jobs, total, nil
}

// finished is the output of a job, and how far it came in the text that it ended in.
type finished struct {
	output
	size         int
	chars, words int32
}

// A collector joins the outputs of jobs in order, while they are still in the
// CPU's cache. Nobody waits for it: whoever delivers the next job copies it out.
type collector struct {
	Encoded
	options      Options
	vocabulary   *vocabulary
	after        int   // framing ids at the end of each text
	size, done   int   // of the texts, and of the jobs collected
	chars, words int32 // in the unfinished text so far

	mu      sync.Mutex
	waiting []*finished // by job
	next    int
	busy    bool
	spares  []*finished
}

// deliver takes the output of job i from an encoder, in exchange for spare buffers.
func (c *collector) deliver(i int, e *encoder, size int) {
	c.mu.Lock()
	f := new(finished)
	if n := len(c.spares); n > 0 {
		f, c.spares = c.spares[n-1], c.spares[:n-1]
	}
	e.output, *f = f.output, finished{e.output, size, e.chars, e.words}
	c.waiting[i] = f
	for !c.busy && c.next < len(c.waiting) && c.waiting[c.next] != nil {
		f, c.busy = c.waiting[c.next], true
		c.mu.Unlock()
		c.append(f)
		c.mu.Lock()
		c.next, c.busy, c.spares = c.next+1, false, append(c.spares, f)
	}
	c.mu.Unlock()
}

func (c *collector) append(f *finished) {
	first := len(c.IDs)
	c.done += f.size
	c.IDs = c.extend(c.IDs, f.ids)
	for i := first; c.vocabulary.scattered != nil && i < len(c.IDs); i++ {
		c.IDs[i] = c.vocabulary.outer(c.IDs[i])
	}
	for _, end := range f.ends {
		c.Bounds = append(c.Bounds, int64(first+end))
	}
	if !c.options.Offsets && !c.options.WordIDs {
		return
	}
	// A job that begins inside a text counts characters and words from zero.
	if c.chars > 0 {
		continued := len(f.ids)
		if len(f.ends) > 0 {
			continued = f.ends[0] - c.after
		}
		for i := range continued {
			f.offsets[i] = span{f.offsets[i].start + c.chars, f.offsets[i].end + c.chars}
			f.wordIDs[i] += c.words
		}
	}
	if len(f.ends) > 0 {
		c.chars, c.words = 0, 0
	}
	c.chars, c.words = c.chars+f.chars, c.words+f.words
	if c.options.Offsets {
		c.Offsets = c.extend(c.Offsets, mem.Cast[int32](f.offsets))
	}
	if c.options.WordIDs {
		c.WordIDs = c.extend(c.WordIDs, f.wordIDs)
	}
}

// extend is append, but it grows to what the texts so far predict for all of them.
func (c *collector) extend(values, more []int32) []int32 {
	if need := len(values) + len(more); need > cap(values) {
		if c.done < c.size {
			need += int(1.25 * float64(need) / float64(c.done) * float64(c.size-c.done))
		}
		values = append(mem.Make[int32](need)[:0], values...)
	}
	return append(values, more...)
}
