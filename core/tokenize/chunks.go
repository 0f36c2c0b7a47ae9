package tokenize

import (
	"github.com/batchloom/batchloom/core/internal/wordcache"
)

// Bytes that are not in UTF-8, to mark the chunk that begins a text, or another segment.
const (
	textMarker    = 0xFF
	segmentMarker = 0xFE
)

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
