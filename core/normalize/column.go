package normalize

import (
	"context"
	"slices"
	"unicode/utf8"

	simd "github.com/segmentio/asm/utf8"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/work"
)

// A Column holds rewritten texts. Row i is Text[Bounds[i]:Bounds[i+1]].
type Column struct {
	Text   []byte
	Bounds []int64
}

// shareSize is how many bytes make one job.
const shareSize = 64 << 10

// A place is an offset in one of several texts.
type place struct{ row, offset int }

// A share is one job: the texts between two places, and what became of them.
type share struct {
	start, end place
	text       []byte
	offset     int // of text in the column
}

// Rewrite rewrites texts in parallel. It refuses any that is not UTF-8.
func Rewrite(ctx context.Context, r Rewriter, texts []string) (*Column, error) {
	column := &Column{Bounds: make([]int64, len(texts)+1)}
	shares := divide(r, texts)
	scratch := make([][]byte, work.Workers(len(shares)))
	err := work.Each(ctx, len(shares), func(worker, i int) (err error) {
		scratch[worker], err = shares[i].rewrite(r, texts, column.Bounds[1:], scratch[worker][:0])
		shares[i].text = slices.Clone(scratch[worker])
		return err
	})
	if err != nil {
		return nil, err
	}

	size := 0
	for i := range shares {
		shares[i].offset = size
		size += len(shares[i].text)
	}
	column.Text = mem.Make[byte](size)
	return column, work.Each(ctx, len(shares), func(_, i int) error {
		s := &shares[i]
		copy(column.Text[s.offset:], s.text)
		for row := s.start.row; row < s.end.row; row++ {
			column.Bounds[row+1] += int64(s.offset)
		}
		return nil
	})
}

// divide cuts texts into shares, between rows or at a character that is not notable.
func divide(r Rewriter, texts []string) []share {
	var shares []share
	var start place
	cut := func(end place) {
		shares, start = append(shares, share{start: start, end: end}), end
	}
	size := 0
	for row, text := range texts {
		for at := shareSize; at < len(text); at++ {
			if c, _ := utf8.DecodeRuneInString(text[at:]); utf8.RuneStart(text[at]) && r.notable().lacks(c) {
				cut(place{row, at})
				at += shareSize
			}
		}
		if size += len(text) + 1; size >= shareSize || row == len(texts)-1 {
			cut(place{row + 1, 0})
			size = 0
		}
	}
	return shares
}

// rewrite appends the share's texts to out, and notes where each finished row ends in it.
func (s *share) rewrite(r Rewriter, texts []string, ends []int64, out []byte) ([]byte, error) {
	for at := s.start; at != s.end; {
		text, next := texts[at.row], place{at.row + 1, 0}
		if at.row == s.end.row {
			text, next = text[:s.end.offset], s.end
		}
		text = text[at.offset:]
		if !simd.Valid(mem.Bytes(text)) {
			return nil, validate(texts[at.row], fault.Position{Line: at.row + 1})
		}
		out = r.Append(out, mem.Bytes(text))
		if next.row > at.row {
			ends[at.row] = int64(len(out))
		}
		at = next
	}
	return out, nil
}
