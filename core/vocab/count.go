package vocab

import (
	"context"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/intern"
	"github.com/batchloom/batchloom/core/work"
)

// A Unit is what gets counted.
type Unit string

// The units. The words of raw text are what Unicode's whitespace separates.
const (
	Word Unit = "word"
	Char Unit = "char" // a code point
)

// Count numbers the words or characters of a corpus or a stream from 0, by falling
// frequency and then by their bytes. Pre-split words have no spaces between
// them to count; raw text has.
func Count(ctx context.Context, source corpus.Blocks, unit Unit, limits Limits) (*Vocab, error) {
	if unit != Word && unit != Char {
		return nil, fault.Argumentf("there is no unit %s; use %q or %q", fault.Quote(string(unit)), Word, Char)
	}
	if err := limits.check(); err != nil {
		return nil, err
	}
	var total sum
	for c, err := range source.Blocks(ctx) {
		if err != nil {
			return nil, err
		}
		count := countTexts
		if c.WordField() != "" {
			count = countColumn
		}
		block, err := count(ctx, c, unit)
		if err != nil {
			return nil, err
		}
		total.add(block)
	}
	return total.tally().rank(limits), nil
}

// A sum adds up tallies. It costs nothing for a single one.
type sum struct {
	latest      *tally
	terms       intern.Table
	frequencies []int64
}

func (s *sum) add(t *tally) {
	if s.latest != nil {
		for i, term := range s.latest.terms {
			code := int(s.terms.AddString(term))
			if code == len(s.frequencies) {
				s.frequencies = append(s.frequencies, 0)
			}
			s.frequencies[code] += s.latest.frequencies[i]
		}
	}
	s.latest = t
}

func (s *sum) tally() *tally {
	if s.latest != nil && s.terms.Len() == 0 {
		return s.latest
	}
	s.add(nil)
	t := &tally{terms: s.terms.Values(), frequencies: s.frequencies}
	t.sort()
	return t
}

// countColumn counts codes, and then looks inside each distinct word once.
func countColumn(ctx context.Context, c *corpus.Corpus, unit Unit) (*tally, error) {
	column, err := c.Column(ctx, c.WordField())
	if err != nil {
		return nil, err
	}
	const step = 1 << 20
	jobs := (len(column.Codes) + step - 1) / step
	counts := make([][]int64, work.Workers(jobs))
	for worker := range counts {
		counts[worker] = make([]int64, len(column.Values))
	}
	err = work.Each(ctx, jobs, func(worker, i int) error {
		mine := counts[worker]
		for _, code := range column.Codes[i*step : min(len(column.Codes), (i+1)*step)] {
			mine[code]++
		}
		return nil
	})
	frequencies := counts[0]
	for _, other := range counts[1:] {
		for code, n := range other {
			frequencies[code] += n
		}
	}
	if unit == Word {
		words := &tally{terms: column.Values, frequencies: frequencies}
		words.sort()
		return words, err
	}
	var chars charCounts
	for code, word := range column.Values {
		chars.add(word, frequencies[code])
	}
	return chars.tally(), err
}

func countTexts(ctx context.Context, c *corpus.Corpus, unit Unit) (*tally, error) {
	var jobs [][]string
	for _, field := range c.TextFields() {
		texts, err := c.Texts(ctx, field, 0, c.Len())
		if err != nil {
			return nil, err
		}
		jobs = appendJobs(jobs, texts, unit)
	}
	if unit == Word {
		return countWords(ctx, jobs)
	}
	counts := make([]charCounts, work.Workers(len(jobs)))
	err := work.Each(ctx, len(jobs), func(worker, i int) error {
		for _, text := range jobs[i] {
			counts[worker].add(text, 1)
		}
		return nil
	})
	for _, other := range counts[1:] {
		counts[0].merge(other)
	}
	return counts[0].tally(), err
}

// jobSize is how many bytes of text make one job.
const jobSize = 64 << 10

// appendJobs groups short texts, and cuts long ones between units.
func appendJobs(jobs [][]string, texts []string, unit Unit) [][]string {
	first, size := 0, 0
	for i, text := range texts {
		if len(text) <= jobSize {
			if size += len(text) + 1; size >= jobSize {
				jobs, first, size = append(jobs, texts[first:i+1]), i+1, 0
			}
			continue
		}
		jobs, first, size = append(jobs, texts[first:i]), i+1, 0
		for at := jobSize; at < len(text); at++ {
			if text[at] == ' ' || text[at] == '\n' || unit == Char && utf8.RuneStart(text[at]) {
				jobs, text, at = append(jobs, []string{text[:at]}), text[at:], jobSize
			}
		}
		jobs = append(jobs, []string{text})
	}
	return append(jobs, texts[first:])
}

// charCounts holds frequencies by code point, in pages that are made on demand.
type charCounts []*[pageSize]int64

func (c *charCounts) page(r rune) *[pageSize]int64 {
	if *c == nil {
		*c = make(charCounts, utf8.MaxRune/pageSize+1)
	}
	if (*c)[r/pageSize] == nil {
		(*c)[r/pageSize] = new([pageSize]int64)
	}
	return (*c)[r/pageSize]
}

func (c *charCounts) add(text string, times int64) {
	ascii := c.page(0)
	for _, r := range text {
		if uint32(r) < pageSize {
			ascii[r] += times
		} else {
			c.page(r)[r%pageSize] += times
		}
	}
}

func (c charCounts) all(yield func(rune, int64) bool) {
	for i, page := range c {
		for j := 0; page != nil && j < pageSize; j++ {
			if page[j] > 0 && !yield(rune(i*pageSize+j), page[j]) {
				return
			}
		}
	}
}

func (c *charCounts) merge(other charCounts) {
	for r, n := range other.all {
		c.page(r)[r%pageSize] += n
	}
}

func (c charCounts) tally() *tally {
	t := new(tally)
	for r, n := range c.all {
		t.terms, t.frequencies = append(t.terms, string(r)), append(t.frequencies, n)
	}
	t.sort()
	return t
}
