package corpus

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/compression"
)

// A textReader reads a file as UTF-8, undoing its compression and its encoding.
type textReader struct {
	path     string
	encoding string
	plain    bool      // there is nothing to undo
	source   io.Reader // the file's own bytes
	text     io.Reader
	closers  []io.Closer
}

func openText(path, origin, encoding string) (*textReader, error) {
	file, err := os.Open(origin)
	if err != nil {
		return nil, err
	}
	t, err := newTextReader(path, file, encoding)
	if err != nil {
		file.Close()
		return nil, err
	}
	t.closers = append(t.closers, file)
	return t, nil
}

func newTextReader(path string, source io.Reader, encoding string) (*textReader, error) {
	t := &textReader{path: path, source: source}
	rest, start, err := peek(source, compression.HeaderSize)
	if err != nil {
		return nil, err
	}
	kind := compression.Detect(start)
	unpacked, err := kind.NewReader(rest)
	if err != nil {
		return nil, t.explain(err)
	}
	t.text, t.closers, t.plain = unpacked, []io.Closer{unpacked}, kind == compression.None && encoding == ""
	if encoding != "" {
		if rest, start, err = peek(unpacked, 4); err != nil {
			return nil, t.explain(err)
		}
		t.encoding = withByteOrder(encoding, start)
		t.text = codec(t.encoding).NewDecoder().Reader(rest)
	}
	return t, nil
}

// peek returns up to n bytes from the start of r, and a reader that still has them.
func peek(r io.Reader, n int) (all io.Reader, start []byte, err error) {
	buffered := bufio.NewReaderSize(r, n) // longer reads go past its buffer
	if start, err = buffered.Peek(n); errors.Is(err, io.EOF) {
		err = nil
	}
	return buffered, start, err
}

func (t *textReader) Read(p []byte) (int, error) {
	n, err := t.text.Read(p)
	return n, t.explain(err)
}

func (t *textReader) explain(err error) error {
	if _, system := errors.AsType[*fs.PathError](err); err == nil || system || errors.Is(err, io.EOF) {
		return err
	}
	return fault.Position{Path: t.path}.Errorf("the compressed data is damaged or cut short (%v); get the file again", err)
}

// skip goes on from one offset in the text, where the reader is, to another.
func (t *textReader) skip(ctx context.Context, from, to int64) (err error) {
	if seeker, ok := t.source.(io.Seeker); ok && t.plain {
		t.text = t.source // without what was buffered
		_, err = seeker.Seek(to, io.SeekStart)
		return err
	}
	for n, step := to-from, int64(0); n > 0 && err == nil; n -= step {
		if step, err = io.CopyN(io.Discard, t, min(n, 4<<20)); err == nil {
			err = ctx.Err()
		}
	}
	return err
}

// consumed returns how much of its source the reader has taken, or 0 for a pipe.
func (t *textReader) consumed() (n int64) {
	if t == nil {
		return 0
	}
	if seeker, ok := t.source.(io.Seeker); ok {
		n, _ = seeker.Seek(0, io.SeekCurrent)
	}
	return n
}

func (t *textReader) Close() {
	for _, closer := range t.closers {
		closer.Close()
	}
}

// isEnd reports whether an error from [io.ReadFull] means only that there was no more.
func isEnd(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }
