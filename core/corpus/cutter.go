package corpus

import (
	"bytes"
	"context"
	"io"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
)

// MaxSentence is the longest sentence, in bytes, that a file with a word on each line may have.
// No more than this is read in search of any example's end, however far the file would unpack.
const MaxSentence = 2 * MaxLine

// A cutter reads the text of one file, and cuts it into pieces at the ends of examples.
type cutter struct {
	path    string
	text    io.Reader
	layout  layout
	lines   int    // how many come before pending
	body    int    // how much of pending comes before the file's first example
	pending []byte // read, but not cut off
	final   bool   // the text has no more than pending
	usual   int    // the size of the last piece
}

// newCutter reads enough of a text to settle its layout.
func newCutter(text *textReader, o *Options) (c cutter, err error) {
	if c, err = readSample(text.path, text); err != nil {
		return c, err
	}
	returns := endsLinesWithReturns(c.pending)
	if returns {
		if c, err = readSample(text.path, returnsReader{text.path, io.MultiReader(bytes.NewReader(c.pending), text)}); err != nil {
			return c, err
		}
	}
	c.layout, c.body, err = settle(c.path, c.pending, text.encoding, o)
	c.layout.returns = returns
	return c, err
}

func readSample(path string, text io.Reader) (cutter, error) {
	var start bytes.Buffer // it grows, so that a small file takes little room
	_, err := io.CopyN(&start, text, sampleSize+1)
	c := cutter{path: path, text: text, pending: start.Bytes(), final: isEnd(err)}
	if c.final {
		return c, nil
	}
	return c, err
}

// fill reads more of the text. The pieces that were cut off keep their memory, and pin little else.
// Up to whole, pending has whole examples.
func (c *cutter) fill(ctx context.Context, whole int) error {
	have := len(c.pending)
	if cap(c.pending)-have < sampleSize/4 {
		room := max(min(2*have, whole+MaxSentence+sampleSize), c.usual+c.usual/8+sampleSize)
		if part, ok := c.text.(*io.LimitedReader); ok {
			room = int(min(int64(room), int64(have)+part.N+1)) // the spare byte finds a range's end
		}
		c.pending = append(mem.Make[byte](room)[:0], c.pending...)
	}
	n, err := io.ReadFull(c.text, c.pending[have:cap(c.pending)])
	if c.pending, c.final = c.pending[:have+n], isEnd(err); err != nil && !c.final {
		return err
	}
	return ctx.Err()
}

// next cuts off a piece: as many examples as wanted, or as reach size bytes, or the rest.
func (c *cutter) next(ctx context.Context, wanted, size int) (piece file, examples int, err error) {
	end, flawed := c.body, false
	for size += end; ; {
		more, found, bad := c.layout.cut(c.pending[end:], wanted-examples, size-end, c.final)
		flawed = flawed || bad
		if end, examples = end+more, examples+found; examples == wanted || end >= size || c.final {
			break
		}
		if len(c.pending)-end > MaxSentence {
			return piece, 0, (&file{path: c.path, data: c.pending, linesBefore: c.lines, layout: c.layout}).endless(end)
		}
		if err := c.fill(ctx, end); err != nil {
			return piece, 0, err
		}
	}
	piece = file{
		path: c.path, data: c.pending[:end:end], body: c.body, linesBefore: c.lines,
		partial: true, continues: !c.final || end < len(c.pending), flawed: flawed, layout: c.layout,
	}
	c.pending, c.body, c.usual = c.pending[end:], 0, end
	c.lines += bytes.Count(piece.data, []byte{'\n'})
	return piece, examples, nil
}

// endless refuses the example that starts at an offset, and runs on for more than [MaxSentence].
func (f *file) endless(start int) error {
	if f.format == JSON {
		start = len(f.data) - len(trimSpace(f.data[start:]))
	}
	where := fault.Position{Path: f.path, Line: f.linesBefore + 1 + bytes.Count(f.data[:start], []byte{'\n'})}
	switch {
	case !f.format.hasWordLines():
		return where.Errorf("%s", tooLong("example", MaxLine))
	case afterLine(f.data, start)-start > MaxLine:
		return lineTooLong(where)
	}
	return where.Errorf("the sentence is longer than %d MiB; end each with a blank line", MaxSentence>>20)
}
