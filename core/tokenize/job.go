package tokenize

import (
	"context"
	"errors"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/internal/wordcache"
)

var noFrame Frame

func (g *engine) newEncoder() *encoder {
	return &encoder{engine: g, levels: make([]level, len(g.splitters))}
}

// encoder returns an encoder from the pool.
func (g *engine) encoder(ctx context.Context, options Options) *encoder {
	e, ok := g.encoders.Get().(*encoder)
	if !ok {
		e = g.newEncoder()
	}
	e.ctx, e.options, e.detailed, e.frame = ctx, options, options.Offsets || options.WordIDs, &noFrame
	if options.SpecialTokens {
		e.frame = &g.single
	}
	return e
}

// release keeps the encoder for another call, unless a huge text has swollen it.
func (e *encoder) release() {
	e.ctx, e.err, e.source.bytes = nil, nil, nil
	clear(e.segments[:e.usedSegments])
	if e.usedSegments = 0; e.largestJob <= 4*jobSize {
		e.encoders.Put(e)
	}
}

// sharedCache returns the cache for the encoder's options, or nil if it uses none.
// Pre-split words use none, because callers pass each distinct word once.
func (e *encoder) sharedCache() *wordcache.Cache {
	if e.cuts.rule == nil || e.options.Words {
		return nil
	}
	index := func(b bool) int {
		if b {
			return 1
		}
		return 0
	}
	return &e.caches[index(e.options.Literal)][index(e.detailed)]
}

// A segment is an added token, or the text between two.
type segment struct {
	bytes []byte // empty only for an empty text
	token int32  // or -1
	end   int32  // in the block, or 0 if it is not there

	opens, closes bool // its text
	continued     bool // it follows a cut, in another job
}

// encodeJob leaves the ids of a job in the encoder's output.
func (e *encoder) encodeJob(texts []string, j job) error {
	e.reset()
	e.largestJob = max(e.largestJob, j.size)
	if e.options.Words && !e.detailed && e.frame == &noFrame {
		return e.encodeWords(texts, j)
	}
	return e.encodeSegments(texts, j)
}

// encodeWords spares plain pre-split words the search for segments.
func (e *encoder) encodeWords(texts []string, j job) error {
	sets := e.addedSets()
	for row := j.from.row; row < j.to.row; row++ {
		word := mem.Bytes(texts[row])
		e.carry = carry{ids: len(e.ids)}
		if !hasToken(sets, word) && e.runPlain(word, wholeWord) && e.err == nil {
			e.ends = append(e.ends, len(e.ids))
		} else if err := e.encodeSegments(texts, job{from: place{row: row}, to: place{row: row + 1}}); err != nil {
			return err
		}
	}
	return nil
}

func (e *encoder) encodeSegments(texts []string, j job) error {
	e.findSegments(texts, j)
	if cache := e.sharedCache(); cache != nil {
		e.fillBlock(cache)
	}
	chunk, row := 0, j.from.row
	for i := range e.segments {
		s := &e.segments[i]
		if s.opens {
			e.emitFrame(e.frame.Before)
			e.atStart, e.firstID = true, len(e.ids)
		}
		switch e.carry = (carry{ids: len(e.ids)}); {
		case s.end > 0:
			chunk = e.encodeChunks(s, chunk)
		case s.token >= 0:
			start := e.chars
			e.chars += int32(utf8.RuneCount(s.bytes))
			e.emitAdded(s.token, s.bytes, span{start, e.chars})
		default:
			e.run(s.bytes, s.continued)
		}
		if e.atStart = false; e.err != nil {
			if bad, ok := errors.AsType[*fault.DataError](e.err); ok {
				bad.Line = row + 1
			}
			return e.err
		}
		if s.closes {
			e.emitFrame(e.frame.After)
			row++
			e.ends, e.chars, e.words = append(e.ends, len(e.ids)), 0, 0
		}
	}
	return nil
}

func (e *encoder) reset() {
	e.rewind(progress{})
	e.ends, e.firstID, e.atStart, e.wordSum = e.ends[:0], -1, false, wordSum{}
}

func (e *encoder) emitFrame(ids []int32) {
	for _, id := range ids {
		e.ids = append(e.ids, id)
		if e.detailed {
			e.offsets, e.wordIDs = append(e.offsets, span{}), append(e.wordIDs, -1)
		}
	}
}

// addedSets returns the added tokens that are matched before normalizing.
func (e *encoder) addedSets() []*tokenSet {
	if e.options.Literal {
		return e.literalAdded
	}
	return e.added
}

func (e *encoder) findSegments(texts []string, j job) {
	e.segments = e.segments[:0]
	sets := e.addedSets()
	for p := j.from; p != j.to; {
		b, next := mem.Bytes(texts[p.row]), place{p.row + 1, 0}
		if p.row == j.to.row {
			b, next = b[:j.to.at], j.to
		}
		first := len(e.segments)
		if len(b) == 0 || len(sets) == 0 {
			e.segments = append(e.segments, segment{bytes: b[p.at:], token: -1})
		} else {
			e.splitAdded(b[p.at:], sets)
		}
		e.segments[first].opens, e.segments[first].continued = p.at == 0, p.at > 0
		e.segments[len(e.segments)-1].closes = next.at == 0
		p = next
	}
	e.usedSegments = max(e.usedSegments, len(e.segments))
}

func (e *encoder) splitAdded(b []byte, sets []*tokenSet) {
	for i := 0; i < len(b); {
		token, start, end := sets[0].find(e.engine, b, i)
		if len(sets) > 1 {
			e.splitAdded(b[i:start], sets[1:])
		} else if start > i {
			e.segments = append(e.segments, segment{bytes: b[i:start], token: -1})
		}
		if token != nil {
			e.segments = append(e.segments, segment{bytes: b[start:end], token: token.ID})
		}
		i = end
	}
}
