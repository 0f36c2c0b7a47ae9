package tokenize

import (
	"slices"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
)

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
