package corpus

import (
	"bytes"
	"context"
	"io"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
)

// A streamReader cuts a stream's files into pieces at the ends of examples.
type streamReader struct {
	*Stream
	at Offset

	text    *textReader // nil between files
	layout  layout
	body    int    // how much of pending comes before the file's first example
	pending []byte // read from at on, but not cut off
	final   bool   // the file has no more than pending
	usual   int    // the size of the last piece
}

func (r *streamReader) close() {
	if r.text != nil {
		r.text.Close()
	}
	r.text, r.pending = nil, nil
}

func (r *streamReader) endFile() {
	r.close()
	r.at = Offset{File: r.at.File + 1, Example: r.at.Example}
}

// open settles the layout of the current file, and goes to the current offset, unless that is done.
func (r *streamReader) open(ctx context.Context) (err error) {
	if r.text != nil {
		return nil
	}
	f := &r.files[r.at.File]
	if err := f.checkSize(); err != nil {
		return err
	}
	if r.text, err = openText(f.path, f.origin, r.options.Encoding); err != nil {
		return err
	}
	head := make([]byte, sampleSize+1)
	n, err := io.ReadFull(r.text, head)
	if r.pending, r.final = head[:n], isEnd(err); err != nil && !r.final {
		return err
	}
	if r.layout, r.body, err = settle(f.path, r.pending, r.text.encoding, &r.options); err != nil {
		return err
	}
	if r.at.Byte < f.start {
		r.at.Byte, r.at.Line = f.start, f.linesBefore
	}
	if r.at.Byte > 0 {
		r.body = 0
	}
	if r.at.Byte <= int64(n) {
		r.pending = r.pending[r.at.Byte:]
	} else if r.pending, err = nil, r.text.skip(ctx, r.at.Byte-int64(n)); isEnd(err) {
		return f.changed()
	}
	r.limit()
	return err
}

// limit ends pending where a shard's range does.
func (r *streamReader) limit() {
	if end := r.files[r.at.File].end; end > 0 && r.at.Byte+int64(len(r.pending)) >= end {
		r.pending, r.final = r.pending[:max(0, end-r.at.Byte)], true
	}
}

// fill reads more of the file. The pieces that were cut off keep their memory, and pin little else.
func (r *streamReader) fill(ctx context.Context) error {
	have := len(r.pending)
	if cap(r.pending)-have < sampleSize/4 {
		r.pending = append(mem.Make[byte](max(2*have, r.usual+r.usual/8+sampleSize))[:0], r.pending...)
	}
	n, err := io.ReadFull(r.text, r.pending[have:cap(r.pending)])
	if r.pending, r.final = r.pending[:have+n], isEnd(err); err != nil && !r.final {
		return err
	}
	r.limit()
	return ctx.Err()
}

// next cuts a piece off the open file: as many examples as wanted, or as reach size bytes, or the rest.
func (r *streamReader) next(ctx context.Context, wanted, size int) (piece file, examples int, err error) {
	f, end := &r.files[r.at.File], r.body
	for size += end; ; {
		more, found := r.layout.cut(r.pending[end:], wanted-examples, size-end, r.final)
		if end, examples = end+more, examples+found; examples == wanted || end >= size || r.final {
			break
		}
		if len(r.pending)-end > 2*MaxLine {
			line := r.at.Line + 1 + bytes.Count(r.pending[:end], []byte{'\n'})
			return piece, 0, fault.Position{Path: f.path, Line: line}.Errorf(
				"the example is longer than %d MiB; check that this is the right file and format", MaxLine>>20)
		}
		if err := r.fill(ctx); err != nil {
			return piece, 0, err
		}
	}
	last := r.final && end == len(r.pending)
	piece = file{
		path: f.path, data: r.pending[:end:end], body: r.body, linesBefore: r.at.Line,
		partial: true, continues: !last || f.end > 0, layout: r.layout,
	}
	r.pending, r.body, r.usual = r.pending[end:], 0, end
	r.at.Byte += int64(end)
	if r.at.Line += bytes.Count(piece.data, []byte{'\n'}); last {
		r.endFile()
	}
	return piece, examples, nil
}

// nextBlock returns a block with no corpus at the end of the stream.
func (r *streamReader) nextBlock(ctx context.Context, examples, size int) (block Block, err error) {
	block.Start = r.at
	var pieces []file
	for examples > 0 && size > 0 && r.at.File < len(r.files) {
		if err := r.open(ctx); err != nil {
			return Block{}, err
		}
		piece, found, err := r.next(ctx, examples, size)
		if err != nil {
			return Block{}, err
		}
		if examples, size = examples-found, size-len(piece.data); !isBlank(trimMark(piece.data)) {
			pieces = append(pieces, piece)
		}
	}
	if pieces == nil {
		if r.at.File < len(r.files) {
			return Block{Corpus: &Corpus{}}, nil
		}
		return Block{}, nil
	}
	if r.format != "" && pieces[0].format.family() != r.format.family() {
		return Block{}, mixedFormats(&pieces[0], r.format)
	}
	if block.Corpus, err = parse(ctx, pieces, &r.options, r.fields); err != nil {
		return Block{}, err
	}
	r.at.Example += block.Len()
	block.Next = r.at
	return block, nil
}
