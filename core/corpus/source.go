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

// MaxLine is the longest line, in bytes, that a file may have.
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

// load returns the source's text. It is a copy, not a mapping, so that a file
// which changes afterwards cannot change or crash anything here.
func (s Source) load(ctx context.Context) (data []byte, err error) {
	if data = s.Data; data == nil {
		if data, err = s.readFile(ctx); err != nil {
			return nil, err
		}
	}
	text, err := decompress(data)
	if err == nil && text != nil {
		defer text.Close()
		data, err = s.readAll(ctx, text)
	}
	if _, known := errors.AsType[*fault.DataError](err); err != nil && !known && ctx.Err() == nil {
		return nil, fault.Position{Path: s.Path}.Errorf("the compressed data is damaged or cut short (%v); get the file again", err)
	}
	return data, err
}

// decompress returns a reader of what data holds, or nil if it is not compressed.
func decompress(data []byte) (io.ReadCloser, error) {
	var header zstd.Header
	switch {
	case bytes.HasPrefix(data, []byte{0x1F, 0x8B}):
		return gzip.NewReader(bytes.NewReader(data))
	case header.Decode(data) == nil:
		decoder, err := zstd.NewReader(bytes.NewReader(data))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return nil, nil
}

func (s Source) readFile(ctx context.Context) ([]byte, error) {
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
	progress := work.ProgressOf(ctx)
	progress.Expect(len(data))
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
		var block bytes.Buffer
		block.Grow(min(size, 4<<20) + bytes.MinRead)
		n, err := io.CopyN(&block, r, int64(min(size, 4<<20)+1))
		if last := bytes.LastIndexByte(block.Bytes(), '\n'); last >= 0 {
			lines += bytes.Count(block.Bytes(), []byte{'\n'})
			lineStart = size + last + 1
		}
		blocks = append(blocks, block.Bytes())
		switch size += int(n); {
		case size-lineStart > MaxLine:
			return nil, lineTooLong(fault.Position{Path: s.Path, Line: lines + 1})
		case err == io.EOF:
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

func lineTooLong(where fault.Position) error {
	return where.Errorf("the line is longer than %d MiB; check that this is the right file and format", MaxLine>>20)
}
