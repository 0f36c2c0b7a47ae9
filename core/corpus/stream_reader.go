package corpus

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"math"
	"os"
)

// A streamReader goes through a stream's files, a piece at a time.
type streamReader struct {
	*Stream
	at     Offset
	weight float64 // among the lanes

	// These are of the open file. source is nil between files.
	source *textReader
	cutter cutter
	file   *os.File
	opened fs.FileInfo
}

func (r *streamReader) close() {
	if r.source != nil {
		r.source.Close()
	}
	if r.file != nil {
		r.file.Close()
	}
	r.source, r.file, r.cutter = nil, nil, cutter{}
}

func (r *streamReader) hasMore() bool { return r.at.File < len(r.files) }

func (r *streamReader) endFile() {
	r.close()
	r.at = Offset{File: r.at.File + 1}
}

// open settles the layout of the current file, and goes to the current offset, unless that is done.
func (r *streamReader) open(ctx context.Context) (err error) {
	if r.source != nil {
		return nil
	}
	f, c := r.files[r.at.File], &r.cutter
	if r.file, r.opened, err = r.openFile(&f); err != nil {
		return err
	}
	if r.source, err = newTextReader(f.path, r.file, r.options.Encoding); err != nil {
		return err
	}
	if f.known == nil {
		*c, err = newCutter(r.source, &r.options)
	} else {
		*c = cutter{path: f.path, text: r.source, layout: f.known.layout, body: f.known.body}
		err = r.alignRange(ctx, &f)
	}
	if err != nil {
		return err
	}
	if r.at.Byte < f.start {
		r.at.Byte, r.at.Line = f.start, f.linesBefore
	}
	if r.located && f.known != nil {
		if r.at.Line, err = countLines(ctx, r.file, min(r.at.Byte, f.size)); err != nil {
			return err
		}
	}
	if c.lines = r.at.Line; r.at.Byte > 0 {
		c.body = 0
	}
	if have := int64(len(c.pending)); r.at.Byte <= have {
		c.pending = c.pending[r.at.Byte:]
	} else if r.source.plain && r.at.Byte > f.size {
		return f.changed()
	} else if c.pending, err = nil, r.source.skip(ctx, have, r.at.Byte); isEnd(err) {
		return f.changed()
	}
	if f.end > 0 { // a shard's range ends before the file does
		left := max(0, f.end-r.at.Byte)
		c.pending = c.pending[:min(left, int64(len(c.pending)))]
		c.text, c.final = io.LimitReader(c.text, left-int64(len(c.pending))), left == int64(len(c.pending))
	}
	if err == nil && c.body > len(c.pending) {
		err = c.fill(ctx, 0)
	}
	return err
}

// alignRange moves the ends of a range as its neighbours move theirs. A range that
// lies within one example becomes empty, without reading on to that example's end.
func (r *streamReader) alignRange(ctx context.Context, f *streamFile) (err error) {
	hasExamples := true
	if f.start > 0 {
		f.start, hasExamples, err = f.known.align(ctx, r.file, f.start, cmp.Or(f.end, math.MaxInt64))
	}
	if f.end > 0 && hasExamples && err == nil {
		f.end, _, err = f.known.align(ctx, r.file, f.end, math.MaxInt64)
	}
	return err
}

// next cuts a piece off the open file, as [cutter.next] does.
func (r *streamReader) next(ctx context.Context, wanted, size int) (piece file, examples int, err error) {
	f := &r.files[r.at.File]
	piece, examples, err = r.cutter.next(ctx, wanted, size)
	// What was read from a file while someone wrote to it is neither the old text nor the new.
	now, statErr := r.file.Stat()
	if statErr == nil && (now.Size() != r.opened.Size() || !now.ModTime().Equal(r.opened.ModTime())) {
		err = f.changed()
	}
	if err = cmp.Or(err, statErr); err != nil {
		return file{}, 0, err
	}
	if r.at.Byte, r.at.Line = r.at.Byte+int64(len(piece.data)), r.cutter.lines; !piece.continues {
		piece.continues = f.end > 0
		r.endFile()
	}
	return piece, examples, nil
}

// pieces cuts off as many examples as wanted, or as reach size bytes, across files.
func (r *streamReader) pieces(ctx context.Context, examples, size int) (pieces []file, _ error) {
	for examples > 0 && size > 0 && r.hasMore() {
		if err := r.open(ctx); err != nil {
			return nil, err
		}
		piece, found, err := r.next(ctx, examples, size)
		if err != nil {
			return nil, err
		}
		if examples, size = examples-found, size-len(piece.data); !isBlank(trimMark(piece.data)) {
			pieces = append(pieces, piece)
		}
	}
	return pieces, nil
}
