// Package compression reads and writes gzip and zstd.
package compression

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/batchloom/batchloom/core/internal/mem"
)

// A Kind is a way to compress, or [None].
type Kind uint8

// The kinds.
const (
	None Kind = iota
	Gzip
	Zstd
)

// HeaderSize is how much of a file [Detect] needs.
const HeaderSize = zstd.HeaderMaxSize

// maxWindow is the most that the zstd command writes, with --long=31.
const maxWindow = 1 << 31

var suffixes = map[string]Kind{".gz": Gzip, ".zst": Zstd, ".zstd": Zstd}

// Named returns the kind that a file's name suggests, and the name without that suffix.
func Named(path string) (kind Kind, rest string) {
	suffix := filepath.Ext(path)
	if kind = suffixes[strings.ToLower(suffix)]; kind == None {
		return None, path
	}
	return kind, strings.TrimSuffix(path, suffix)
}

// Detect returns the kind of a file that starts with these bytes.
func Detect(start []byte) Kind {
	switch {
	case bytes.HasPrefix(start, []byte{0x1F, 0x8B}):
		return Gzip
	case new(zstd.Header).Decode(start) == nil:
		return Zstd
	}
	return None
}

// NewReader undoes the compression. Closing the result does not close r.
func (k Kind) NewReader(r io.Reader) (io.ReadCloser, error) {
	if k == None {
		return io.NopCloser(r), nil
	}
	buffered := bufio.NewReaderSize(r, 1<<16)
	if k == Gzip {
		return gzip.NewReader(buffered)
	}
	var header zstd.Header
	start, _ := buffered.Peek(HeaderSize) // these errors will come again
	_ = header.Decode(start)
	window := header.WindowSize
	if header.SingleSegment {
		window = header.FrameContentSize
	}
	if window > maxWindow {
		return nil, fmt.Errorf("its window is larger than %d GiB", maxWindow>>30)
	}
	mem.Expect(int(window))
	// With no goroutines of its own, the decoder cannot panic out of reach.
	decoder, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(max(window, zstd.MaxWindowSize)))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}

// Write compresses what write produces.
func (k Kind) Write(w io.Writer, write func(io.Writer) error) (err error) {
	var compressor io.WriteCloser
	switch k {
	case None:
		return write(w)
	case Gzip:
		compressor = gzip.NewWriter(w)
	case Zstd:
		if compressor, err = zstd.NewWriter(w); err != nil {
			return err
		}
	}
	return errors.Join(write(compressor), compressor.Close())
}
