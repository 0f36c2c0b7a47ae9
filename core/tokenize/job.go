package tokenize

import (
	"context"
	"errors"
	"slices"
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

// Bytes that are not in UTF-8, to mark the chunk that begins a text, or another segment.
const (
	textMarker    = 0xFF
	segmentMarker = 0xFE
)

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

// slips reports whether a segment has to be encoded whole for the sake of its offsets.
func (e *encoder) slips(segment []byte) bool {
	return e.detailed && e.cuts.slipper != nil && !e.options.Literal && e.cuts.slipper.slips(segment)
}

// fillBlock copies the segments of text into the block and cuts them into chunks.
func (e *encoder) fillBlock(cache *wordcache.Cache) {
	e.block.Reset()
	for i := range e.segments {
		s := &e.segments[i]
		if s.token >= 0 || len(s.bytes) == 0 || e.slips(s.bytes) {
			continue
		}
		var marker byte
		if e.cuts.marksStarts && !s.continued {
			if marker = segmentMarker; s.opens {
				marker = textMarker
			}
		}
		e.block.Add(marker, s.bytes)
		s.end = int32(e.block.Size())
	}
	e.block.Cut(e.cuts.rule)
	e.cache.Open(cache)
	e.block.Hash(&e.cache)
}

// encodeChunks encodes a segment, which begins at chunk first, and returns the chunk after it.
func (e *encoder) encodeChunks(s *segment, first int) int {
	i, end := first, int(s.end)
	for step := 0; e.err == nil && !e.stopped(step); step++ {
		if !e.detailed {
			e.ids, i = e.block.Probe(e.ids, i, end)
		}
		if e.block.Start(i) == end {
			break
		}
		if values, ok := e.cache.Recall(&e.block, i); !ok {
			i = e.encodeNew(s, first, i)
		} else if i++; e.detailed {
			e.replay(values)
		} else {
			e.ids = append(e.ids, values...)
		}
	}
	return i
}

// A progress is how far an encoder has come, so that it can go back.
type progress struct {
	ids          int
	chars, words int32
	carry        carry
}

func (e *encoder) progress() progress {
	return progress{len(e.ids), e.chars, e.words, e.carry}
}

func (e *encoder) rewind(p progress) {
	e.truncate(p.ids)
	e.chars, e.words, e.carry = p.chars, p.words, p.carry
}

// encodeNew encodes chunk i, which the cache lacks, together with those after
// it as long as they are open. It returns the next chunk.
func (e *encoder) encodeNew(s *segment, first, i int) int {
	if e.cuts.carrier != nil {
		e.cuts.carrier.catchUp(e)
	}
	before, j := e.progress(), i+1
	e.runChunks(s, first, i, j)
	if !e.open && !e.volatile && !e.wordSum.wanted && e.err == nil {
		e.remember(i, before)
	}
	if e.open && e.block.Start(j) < int(s.end) {
		for ; e.open && e.block.Start(j) < int(s.end) && !e.stopped(j-i); j++ {
			e.rewind(before)
			e.runChunks(s, first, j, j+1)
		}
		e.rewind(before)
		e.runChunks(s, first, i, j)
	}
	if e.wordSum.wanted {
		e.encodeWithSum(s, first, i, j, before)
	}
	return j
}

// runChunks sends the chunks from i up to j through the pipeline as one. Their segment begins at chunk first.
func (e *encoder) runChunks(s *segment, first, i, j int) {
	chunk, where := e.block.Text(i, j), afterCut
	if i == first && !s.continued {
		if where = segmentStart; s.opens {
			where = textStart
		}
		if e.cuts.marksStarts {
			chunk = chunk[1:]
		}
	}
	e.atStart, e.wordSum.wanted = where == textStart, false
	if !e.runPlain(chunk, where) {
		e.run(chunk, where == afterCut)
	}
}

// remember caches what chunk i has added to the output. In detail, that is its
// characters and words, then for each id: the id, its offsets and its word, from the chunk's start.
func (e *encoder) remember(i int, before progress) {
	if !e.detailed {
		e.cache.Store(&e.block, i, e.ids[before.ids:])
		return
	}
	if len(e.block.Text(i, i+1)) <= wordcache.MaxChunk {
		e.record = append(e.record[:0], e.chars-before.chars, e.words-before.words)
		for k := before.ids; k < len(e.ids); k++ {
			at := e.offsets[k]
			e.record = append(e.record, e.ids[k], at.start-before.chars, at.end-before.chars, e.wordIDs[k]-before.words)
		}
		e.cache.Record(&e.block, i, e.record)
	}
}

func (e *encoder) replay(record []int32) {
	for r := record[2:]; len(r) >= 4; r = r[4:] {
		e.ids = append(e.ids, r[0])
		e.offsets = append(e.offsets, span{e.chars + r[1], e.chars + r[2]})
		e.wordIDs = append(e.wordIDs, e.words+r[3])
	}
	e.chars, e.words = e.chars+record[0], e.words+record[1]
}

// divisible reports whether several jobs can share a text.
func (e *encoder) divisible(b []byte) bool {
	if e.sharedCache() == nil || e.cuts.carrier != nil {
		return false
	}
	if !e.detailed || e.cuts.slipper == nil {
		return true
	}
	e.findSegments([]string{mem.String(b)}, job{to: place{row: 1}})
	return !slices.ContainsFunc(e.segments, func(s segment) bool { return s.token < 0 && e.slips(s.bytes) })
}

// findCut returns a place in b, after from, where one job can end and the
// next begin, or len(b) if there is none.
func (e *encoder) findCut(b []byte, from int) int {
	previous := 0
	for i := max(from, 1); i < len(b); i++ {
		if !e.cuts.rule.Cuts(b[i-1], b[i]) {
			continue
		}
		if previous > 0 && (!e.cuts.inner || classify(b[i]).isSpace()) && !e.nearAdded(b, previous, i) && e.closes(b[previous:i]) {
			return i
		}
		previous = i
	}
	return len(b)
}

// closes reports whether a chunk's ids are the same whatever follows it.
func (e *encoder) closes(chunk []byte) bool {
	e.reset()
	e.run(chunk, true)
	closed := !e.open && e.err == nil && e.spacesAtEnd(chunk) == 0
	e.err = nil
	return closed
}

// nearAdded reports whether an added token might overlap or touch b[i:j].
func (e *encoder) nearAdded(b []byte, i, j int) bool {
	return slices.ContainsFunc(e.addedSets(), func(set *tokenSet) bool {
		token, _, _ := set.match(b[:min(len(b), j+set.longest)], max(0, i-set.longest))
		return token != nil
	})
}
