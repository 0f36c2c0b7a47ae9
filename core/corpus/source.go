package corpus

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/compression"
	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/work"
)

// MaxLine is the longest line or record, in bytes, that a file may have.
const MaxLine = 64 << 20

// A Source is a file, plain or compressed with gzip or zstd.
type Source struct {
	Path string // where the file is; only a name for messages if there is Data
	Data []byte // its contents, if the caller has them; the corpus keeps the slice

	Opened string // where the caller read Data from, if it knows; writing must not replace that file
}

// origin returns the file's absolute path, or nothing if it cannot be read a second time.
func (s Source) origin() string {
	if info, err := os.Stat(s.Path); s.Data != nil || err != nil || !info.Mode().IsRegular() {
		return ""
	}
	path, _ := filepath.Abs(s.Path)
	return path
}

// load returns the source's text and layout. The text is a copy, not a mapping,
// so that a file which changes afterwards cannot change or crash anything here.
func (s Source) load(ctx context.Context, o *Options, progress *work.Progress) (f file, err error) {
	data := s.Data
	if data == nil {
		opened, err := os.Open(s.Path)
		if err != nil {
			return f, err
		}
		defer opened.Close()
		info, err := opened.Stat()
		if err != nil {
			return f, err
		}
		if kind, _ := compression.Named(s.Path); !info.Mode().IsRegular() || kind != compression.None || o.Encoding != "" {
			defer context.AfterFunc(ctx, func() { opened.Close() })() // ends a wait on a pipe
			return s.decode(ctx, opened, o, progress)
		}
		if data, err = s.readFile(ctx, opened, int(info.Size()), progress); err != nil {
			return f, err
		}
		progress = nil
	}
	if compression.Detect(data) != compression.None || o.Encoding != "" || endsLinesWithReturns(data) {
		return s.decode(ctx, bytes.NewReader(data), o, progress)
	}
	f = file{path: s.Path, data: data}
	f.layout, f.body, err = settle(s.Path, data, "", o)
	return f, err
}

func (s Source) readFile(ctx context.Context, file *os.File, size int, progress *work.Progress) ([]byte, error) {
	data := mem.Raw[byte](size)
	pages := mem.Pages(data)
	err := work.Each(ctx, len(pages), func(_, i int) error {
		n, err := file.ReadAt(pages[i], int64(cap(data)-cap(pages[i])))
		progress.Advance(n)
		return err
	})
	if _, failed := errors.AsType[*fs.PathError](err); !failed && errors.Is(err, io.EOF) {
		return nil, fault.Position{Path: s.Path}.Errorf("the file shrank while it was being read; read it once it is complete")
	}
	return data, err
}

// decode reads a text of unknown size. It goes by examples, so as to give up at one that has no end.
func (s Source) decode(ctx context.Context, source io.Reader, o *Options, progress *work.Progress) (file, error) {
	text, err := newTextReader(s.Path, source, o.Encoding)
	if err != nil {
		return file{}, err
	}
	defer text.Close()
	c, err := newCutter(text, o)
	if err != nil {
		return file{}, err
	}
	f := file{path: s.Path, body: c.body, layout: c.layout}
	var pieces []file
	size, reported := 0, int64(0)
	for more := true; more; {
		mem.Expect(size) // the pieces are joined in the end, so give up while there is still room
		piece, _, err := c.next(ctx, math.MaxInt, min(max(size, sampleSize), 4<<20))
		if err != nil {
			return file{}, err
		}
		// A file that is bad from the start, or has lost track of its quotes, is not unpacked further.
		if piece.continues && !o.SkipMalformed && (pieces == nil || piece.flawed) {
			if err := checkSyntax(ctx, append(pieces, piece), o); err != nil {
				return file{}, err
			}
		}
		pieces, size, more = append(pieces, piece), size+len(piece.data), piece.continues
		consumed := text.consumed()
		progress.Advance(int(consumed - reported))
		reported = consumed
	}
	f.data = mem.Raw[byte](size)[:0]
	for _, piece := range pieces {
		f.data = append(f.data, piece.data...)
	}
	return f, nil
}

// checkSyntax returns the first fault that some pieces of a file have whatever the rest holds.
func checkSyntax(ctx context.Context, pieces []file, o *Options) error {
	if pieces[0].format.hasWordLines() {
		_, err := parse(ctx, pieces, o, nil)
		return err
	}
	r := &records{files: pieces}
	flaws, err := r.parse(ctx, false)
	if err == nil && len(flaws) > 0 {
		err = r.locate(flaws[0].row).Errorf("%s", flaws[0].message)
	}
	return err
}
