package tokenize

import (
	"sync"

	"github.com/batchloom/batchloom/core/internal/mem"
)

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

// extend is append, but it grows to what the texts so far predict for all of them, and more.
func (c *collector) extend(values, more []int32) []int32 {
	if need := len(values) + len(more); need > cap(values) {
		if c.done < c.size {
			// A large array gets new pages, so room that stays unused costs nothing, unlike a copy.
			predicted, margin := float64(need)/float64(c.done)*float64(c.size), 1.25
			if predicted > 1<<22 {
				margin = 2
			}
			need = int(margin * predicted)
		}
		values = append(mem.Raw[int32](need)[:0], values...)
	}
	return append(values, more...)
}
