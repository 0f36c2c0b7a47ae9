package vocab

import (
	"context"
	"encoding/binary"
	"math/bits"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/internal/intern"
	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/work"
)

// A wordCounter is one worker's count of the words in raw text.
type wordCounter struct {
	table  intern.Table
	counts []int64 // by code
	buffer []byte
	_      [64]byte // keeps workers out of each other's cache lines
}

func (w *wordCounter) add(word []byte, times int64) {
	code := int(w.table.Add(word))
	if code == len(w.counts) {
		w.counts = append(w.counts, make([]int64, code+1)...)
	}
	w.counts[code] += times
}

// countWords splits at spaces and line feeds, which is quick. The rarer kinds
// of whitespace are then looked for in each distinct piece, once.
func countWords(ctx context.Context, jobs [][]string) (*tally, error) {
	counters := make([]wordCounter, work.Workers(len(jobs)))
	err := work.Each(ctx, len(jobs), func(worker, i int) error {
		counters[worker].addPieces(jobs[i])
		return nil
	})
	tallies := make([]tally, len(counters))
	if err == nil {
		err = work.Each(ctx, len(counters), func(_, i int) error {
			w := &counters[i]
			w.splitPieces()
			tallies[i] = tally{terms: w.table.Values(), frequencies: w.counts[:w.table.Len()]}
			tallies[i].sort()
			return nil
		})
	}
	for err == nil && len(tallies) > 1 {
		kept := (len(tallies) + 1) / 2
		err = work.Each(ctx, len(tallies)-kept, func(_, i int) error {
			tallies[i].absorb(&tallies[kept+i])
			return nil
		})
		tallies = tallies[:kept]
	}
	return &tallies[0], err
}

// addPieces counts what lies between spaces and line feeds. It finds them 64
// bytes at a time, because a test of each byte is mispredicted at every word.
func (w *wordCounter) addPieces(texts []string) {
	buffer := w.buffer[:0]
	for _, text := range texts {
		buffer = append(append(buffer, text...), ' ')
	}
	size := len(buffer)
	for range 64 {
		buffer = append(buffer, ' ')
	}
	w.buffer = buffer

	start := 0
	for block := 0; block < size; block += 64 {
		for gaps := gapsIn((*[64]byte)(buffer[block:])); gaps != 0; gaps &= gaps - 1 {
			end := block + bits.TrailingZeros64(gaps)
			if end > start {
				w.add(buffer[start:end], 1)
			}
			start = end + 1
		}
	}
}

// gapsIn has a bit set for each space and line feed.
func gapsIn(block *[64]byte) (gaps uint64) {
	const ones, low, gather = 0x0101010101010101, 0x7F7F7F7F7F7F7F7F, 0x0102040810204080
	for at := 0; at < 64; at += 8 {
		word := binary.LittleEndian.Uint64(block[at:])
		spaces, feeds := word^' '*ones, word^'\n'*ones
		neither := (spaces&low + low) & (feeds&low + low) // in each byte's top bit, for ASCII
		gaps |= ^(neither | word) >> 7 & ones * gather >> 56 << at
	}
	return gaps
}

// splitPieces moves the count of each piece with whitespace in it to its words.
func (w *wordCounter) splitPieces() {
	for code := range uint32(w.table.Len()) {
		piece := w.table.Value(code)
		if !hasSpace(piece) {
			continue
		}
		for word := range strings.FieldsFuncSeq(piece, isSpace) {
			w.add(mem.Bytes(word), w.counts[code])
		}
		w.counts[code] = 0
	}
}

// hasSpace decodes only after the bytes that whitespace can start with.
func hasSpace(text string) bool {
	for at := range len(text) {
		if b := text[at]; b < ' ' || b == 0xC2 || 0xE1 <= b && b <= 0xE3 {
			if r, _ := utf8.DecodeRuneInString(text[at:]); isSpace(r) {
				return true
			}
		}
	}
	return false
}

// isSpace agrees with Python's str.split, which also splits at the four ASCII separators.
func isSpace(r rune) bool { return r <= 0x3000 && unicode.IsSpace(r) || 0x1C <= r && r <= 0x1F }
