package corpus

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/work"
)

// MaxLine is the longest line or record, in bytes, that a file may have.
const MaxLine = 64 << 20

// A Source is a file, plain or compressed with gzip or zstd.
type Source struct {
	Path string // where the file is; only a name for messages if there is Data
	Data []byte // its contents, if the caller has them; the corpus keeps the slice
}

// origin returns the file's absolute path, or nothing if it cannot be read a second time.
func (s Source) origin() string {
	if info, err := os.Stat(s.Path); s.Data != nil || err != nil || !info.Mode().IsRegular() {
		return ""
	}
	path, _ := filepath.Abs(s.Path)
	return path
}

// load returns the source's text, and its encoding in full. The text is a copy, not a
// mapping, so that a file which changes afterwards cannot change or crash anything here.
func (s Source) load(ctx context.Context, encoding string, progress *work.Progress) (data []byte, _ string, err error) {
	// The slower step is the one to report.
	var reading, decoding *work.Progress
	if _, compression := suffixOf(s.Path); compression == "" && encoding == "" && s.Data == nil {
		reading = progress
	} else {
		decoding = progress
	}
	if data = s.Data; data == nil {
		if data, err = s.readFile(ctx, reading); err != nil {
			return nil, "", err
		}
	}
	text, err := newTextReader(s.Path, bytes.NewReader(data), encoding)
	if err != nil {
		return nil, "", err
	}
	defer text.Close()
	if !text.plain {
		data, err = s.readAll(ctx, &watchedReader{textReader: text, progress: decoding})
	}
	return data, text.encoding, err
}

// A textReader reads a file as UTF-8, undoing its compression and its encoding.
type textReader struct {
	path     string
	encoding string
	plain    bool // there is nothing to undo
	source   io.Seeker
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

func newTextReader(path string, source io.ReadSeeker, encoding string) (*textReader, error) {
	start := make([]byte, zstd.HeaderMaxSize)
	n, _ := io.ReadFull(source, start) // an error will come again
	_, err := source.Seek(0, io.SeekStart)
	t := &textReader{path: path, source: source, text: source}
	var header zstd.Header
	switch {
	case err != nil:
	case bytes.HasPrefix(start, []byte{0x1F, 0x8B}):
		t.text, err = gzip.NewReader(bufio.NewReaderSize(source, 1<<16))
	case header.Decode(start[:n]) == nil:
		// With no goroutines of its own, the decoder cannot panic out of reach.
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(bufio.NewReaderSize(source, 1<<16), zstd.WithDecoderConcurrency(1)); err == nil {
			t.text, t.closers = decoder, []io.Closer{decoder.IOReadCloser()}
		}
	default:
		t.plain = encoding == ""
	}
	if err != nil {
		return nil, t.explain(err)
	}
	if encoding != "" {
		buffered := bufio.NewReader(t.text)
		start, err := buffered.Peek(4)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, t.explain(err)
		}
		t.encoding = withByteOrder(encoding, start)
		t.text = codec(t.encoding).NewDecoder().Reader(buffered)
	}
	return t, nil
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

// skip goes n bytes on in the text.
func (t *textReader) skip(ctx context.Context, n int64) (err error) {
	if t.plain {
		_, err = t.text.(io.Seeker).Seek(n, io.SeekCurrent)
		return err
	}
	for step := int64(0); n > 0 && err == nil; n -= step {
		if step, err = io.CopyN(io.Discard, t, min(n, 4<<20)); err == nil {
			err = ctx.Err()
		}
	}
	return err
}

func (t *textReader) Close() {
	for _, closer := range t.closers {
		closer.Close()
	}
}

func (s Source) readFile(ctx context.Context, progress *work.Progress) ([]byte, error) {
	file, err := os.Open(s.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		defer context.AfterFunc(ctx, func() { file.Close() })() // ends a wait on a pipe
		return s.readAll(ctx, bufio.NewReader(file))
	}

	const step = 2 << 20 // a huge page, so that no two threads wait for the same one
	data := mem.Make[byte](int(info.Size()))
	err = work.Each(ctx, (len(data)+step-1)/step, func(_, i int) error {
		n, err := file.ReadAt(data[i*step:min(len(data), (i+1)*step)], int64(i*step))
		progress.Advance(n)
		return err
	})
	if _, failed := errors.AsType[*fs.PathError](err); !failed && errors.Is(err, io.EOF) {
		return nil, fault.Position{Path: s.Path}.Errorf("the file shrank while it was being read; read it once it is complete")
	}
	return data, err
}

// readAll reads text of unknown size, and gives up at a line that is too long.
func (s Source) readAll(ctx context.Context, r io.Reader) ([]byte, error) {
	var blocks [][]byte
	size, lines, lineStart := 0, 0, 0
	for ctx.Err() == nil {
		mem.Expect(size) // the blocks are joined in the end, so give up while there is still room
		var block bytes.Buffer
		block.Grow(min(size, 4<<20) + bytes.MinRead)
		n, err := io.CopyN(&block, r, int64(min(size, 4<<20)+1))
		text := block.Bytes()
		lines += bytes.Count(text, []byte{'\n'})
		// A JSON array may be all on one line, so the end of an object counts as that of a line.
		if last := max(bytes.LastIndexByte(text, '\n'), bytes.LastIndexByte(text, '}')); last >= 0 {
			lineStart = size + last + 1
		}
		blocks = append(blocks, text)
		switch size += int(n); {
		case size-lineStart > MaxLine:
			return nil, lineTooLong(fault.Position{Path: s.Path, Line: lines + 1})
		case errors.Is(err, io.EOF):
			data := mem.Make[byte](size)[:0]
			for _, block := range blocks {
				data = append(data, block...)
			}
			return data, nil
		case err != nil:
			return nil, err
		}
	}
	return nil, ctx.Err()
}
