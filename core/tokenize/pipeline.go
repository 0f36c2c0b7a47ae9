package tokenize

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/internal/lattice"
	"github.com/batchloom/batchloom/core/internal/merges"
	"github.com/batchloom/batchloom/core/internal/ucd"
	"github.com/batchloom/batchloom/core/internal/wordcache"
)

// An engine is a compiled tokenizer.
type engine struct {
	unicode    *ucd.Table
	vocabulary *vocabulary
	unknown    int32  // or -1
	storedPad  string // the pad token that the defining file names
	storedLeft bool   // and whether it pads on the left

	// For saving: the configuration, all added tokens, and the parts of a tokenizer.json that it changed.
	config      *config
	addedTokens []addedToken
	amended     keys

	// The added tokens that are matched before normalizing, set after set:
	// all of them, and for literal text those that are not special.
	added, literalAdded []*tokenSet
	normalizers         []normalizer
	splitters           []splitter
	model               model
	// For each post-processor that trims spaces off offsets, whether it spares a prefix space.
	trims []bool
	// Where no splitter finds words, a new one begins at this mark, if it is set.
	wordMark     []byte
	single, pair Frame
	decoder      decoder
	// Added tokens decode to their normalized text.
	normalizedTokens map[int32]string

	cuts     cutPlan
	caches   [2][2]wordcache.Cache // by literal and detailed
	encoders sync.Pool
}

func newEngine() *engine {
	g := &engine{unicode: ucd.Load(), vocabulary: new(vocabulary), unknown: -1, config: new(config)}
	g.pair = Frame{Types: [5]int32{3: 1, 4: 1}, LastType: 1}
	return g
}

// A normalizer returns t, or its rewriting in [encoder.spare]. t is not empty.
type normalizer interface {
	normalize(e *encoder, t *text) *text
}

// A splitter divides t[i:j], which is not empty, and hands each piece to
// [encoder.split] at the next level.
type splitter interface {
	split(e *encoder, next int, t *text, i, j int)
}

// A model calls [encoder.emit] for each piece of a word, which is not empty.
type model interface {
	encode(e *encoder, word []byte)
}

// An encoder is one goroutine's state. Its methods append to its output.
type encoder struct {
	*engine
	output
	ctx     context.Context
	options Options
	frame   *Frame
	// detailed means that offsets and word ids are kept beside the ids.
	detailed bool
	err      error

	// The place in the current text.
	atStart bool  // nothing comes before the current chunk
	firstID int   // where its ids begin
	chars   int32 // code points before the current chunk
	words   int32 // pre-tokens so far
	carry   carry
	wordSum wordSum

	inWord bool // the model's word began before the chunk

	// What the pipeline found out about the current chunk.
	open     bool // the text after it could change its ids
	volatile bool // the text before it could

	source    text
	rewritten [2]text
	levels    []level
	places    []int32
	matches   []span
	plain     [8 + longestPlainWord]byte
	solver    *lattice.Solver
	path      []lattice.Step
	word      merges.Word
	merger    merger

	jobs     []job
	segments []segment
	block    wordcache.Block
	cache    wordcache.User
	record   []int32

	usedSegments int // since it was last released; they point into the caller's texts
	largestJob   int
}

// A level is the scratch space of one splitter.
type level struct {
	text    text
	matches []span
}

// An output is the ids of some texts. It has offsets and word ids if detailed.
type output struct {
	ids     []int32
	offsets []span
	wordIDs []int32
	ends    []int // in ids, for each text that has ended
}

func (o *output) truncate(n int) {
	o.ids = o.ids[:n]
	o.offsets, o.wordIDs = o.offsets[:min(n, len(o.offsets))], o.wordIDs[:min(n, len(o.wordIDs))]
}

// run sends a chunk through the whole pipeline.
func (e *encoder) run(chunk []byte, continued bool) {
	e.open, e.volatile = false, false
	if !utf8.Valid(chunk) {
		e.fail(damagedf("the text is not valid UTF-8; convert it first"))
		return
	}
	t := &e.source
	t.bytes, t.from, t.continued = chunk, t.from[:0], continued
	if e.detailed || e.atStart && e.cuts.needsOrigin {
		t.from = slices.Grow(t.from, len(chunk))
		for _, b := range chunk {
			if utf8.RuneStart(b) {
				e.chars++
			}
			t.from = append(t.from, span{e.chars - 1, e.chars})
		}
	}
	t = e.normalize(t)
	e.split(0, t, 0, len(t.bytes))
	if len(e.ids) == e.firstID && len(e.trims) > 0 {
		e.open = true // The text's first id is trimmed differently, and is still to come.
	}
	e.atStart = false
}

func (e *encoder) normalize(t *text) *text {
	for _, n := range e.normalizers {
		if e.watchEnd(t); len(t.bytes) == 0 {
			break
		}
		t = n.normalize(e, t)
	}
	e.watchEnd(t)
	return t
}

// watchEnd notes when a chunk ends in a space, which could join the next chunk's.
func (e *encoder) watchEnd(t *text) {
	if n := len(t.bytes); e.cuts.watchesEnds && (n == 0 || t.bytes[n-1]-'!' > '~'-'!') {
		last, _ := utf8.DecodeLastRune(t.bytes)
		e.open = e.open || n == 0 || e.is(last, ucd.Space) || bytes.HasSuffix(t.bytes, e.cuts.mark)
	}
}

// spare returns the buffer for a rewriting of t.
func (e *encoder) spare(t *text) *text {
	if t == &e.rewritten[0] {
		return e.rewritten[1].reset(t, 0)
	}
	return e.rewritten[0].reset(t, 0)
}

// split passes t[i:j] to the splitter at a level or, after the last, to the model.
func (e *encoder) split(level int, t *text, i, j int) {
	switch {
	case i == j:
	case level < len(e.splitters):
		e.splitters[level].split(e, level+1, t, i, j)
	default:
		first := len(e.ids)
		e.inWord = e.followsInnerCut(t, i)
		if e.model.encode(e, t.bytes[i:j]); e.detailed {
			e.locate(first, t, i, j)
		}
	}
}

// emit appends an id for the bytes from start to end of the model's word.
func (e *encoder) emit(id int32, start, end int) {
	e.ids = append(e.ids, id)
	if e.detailed {
		e.offsets = append(e.offsets, span{int32(start), int32(end)})
	}
}

// locate gives the ids from first, which the model made of t[i:j], their source and word.
func (e *encoder) locate(first int, t *text, i, j int) {
	if !e.inWord && (!e.cuts.withinWords || !t.continued || i > 0 || e.wordMark != nil) {
		e.words++
	}
	previous := i
	for k := first; k < len(e.ids); k++ {
		start, end := i+int(e.offsets[k].start), i+int(e.offsets[k].end)
		if e.wordMark != nil && start > previous && !e.options.Words &&
			bytes.HasPrefix(t.bytes[start:j], e.wordMark) && !bytes.HasSuffix(t.bytes[:start], e.wordMark) {
			e.words++
		}
		previous = start
		e.wordIDs = append(e.wordIDs, e.words-1)
		e.offsets[k] = t.origin(start, end)
		if len(e.trims) > 0 {
			piece, _ := e.vocabulary.piece(e.ids[k])
			e.trim(k, piece)
		}
	}
}

// emitAdded appends an added token, which matched some text.
func (e *encoder) emitAdded(id int32, matched []byte, origin span) {
	e.ids = append(e.ids, id)
	if e.detailed {
		e.offsets, e.wordIDs = append(e.offsets, origin), append(e.wordIDs, e.words)
		e.words++
		e.trim(len(e.ids)-1, matched)
	}
}

// trim narrows the offsets of id k by the spaces at the ends of its piece.
func (e *encoder) trim(k int, piece []byte) {
	var leading, trailing, seen int32
	for ; len(piece) > 0; seen++ {
		p, size := e.unicode.First(piece)
		if trailing++; !p.Is(ucd.Space) && string(piece[:size]) != byteLevelSpace {
			trailing = 0
		} else if leading == seen {
			leading++
		}
		piece = piece[size:]
	}
	at := &e.offsets[k]
	for _, sparesPrefix := range e.trims {
		first := k == e.firstID || e.atStart && at.start == 0
		if !first || leading != 1 || !sparesPrefix && !e.options.Words {
			at.start = min(at.start+leading, at.end)
		}
		if !e.atStart || at.end >= trailing {
			at.end = max(at.end-trailing, at.start)
		}
	}
}

// allows reports whether the model may give an id for corpus text.
func (e *encoder) allows(id int32) bool { return !e.options.Literal || !e.vocabulary.control[id] }

func (e *encoder) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

// stopped reports, once in a while as step counts up, that the work has failed or been cancelled.
func (e *encoder) stopped(step int) bool {
	return step&0xFFFF == 0xFFFF && e.cancelled()
}

func (e *encoder) cancelled() bool {
	e.fail(e.ctx.Err())
	return e.err != nil
}

// spacesAtStart returns how many bytes of white space b begins with.
func (g *engine) spacesAtStart(b []byte) (n int) {
	for n < len(b) {
		r, size := utf8.DecodeRune(b[n:])
		if !g.is(r, ucd.Space) {
			break
		}
		n += size
	}
	return n
}

// spacesAtEnd returns how many bytes of white space b ends with.
func (g *engine) spacesAtEnd(b []byte) (n int) {
	for n < len(b) {
		r, size := utf8.DecodeLastRune(b[:len(b)-n])
		if !g.is(r, ucd.Space) {
			break
		}
		n += size
	}
	return n
}

func (g *engine) is(r rune, flags ucd.Properties) bool { return g.unicode.Of(r).Is(flags) }
