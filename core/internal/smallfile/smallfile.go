// Package smallfile reads and writes files that are used whole, such as vocabularies.
package smallfile

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/compression"
	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/internal/safefile"
)

const maxSize = 512 << 20

// Read returns the bytes of a file, decompressed if its name says so.
func Read(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()

	kind, _ := compression.Named(path)
	var first int64 = 4 << 10
	if info, err := file.Stat(); err == nil {
		first = max(first, info.Size()+1)
	}
	var data []byte
	contents, err := kind.NewReader(file)
	if err == nil {
		defer contents.Close()
		data, err = readAll(contents, first)
	}
	where := fault.Position{Path: path}
	switch _, system := errors.AsType[*fs.PathError](err); {
	case errors.Is(err, errTooLarge):
		return "", where.Errorf("the file holds over %d MiB, the limit for its kind; check that it is the right one", maxSize>>20)
	case err != nil && !system:
		return "", where.Errorf("the compressed file is damaged (%v); get an intact copy", err)
	}
	return mem.String(data), err
}

var errTooLarge = errors.New("too large")

// readAll reads blocks, from one of the given size on, and joins them only once they are known to be within the limit.
func readAll(r io.Reader, block int64) ([]byte, error) {
	var blocks [][]byte
	for size := int64(0); size+block <= maxSize+1 && block > 0; block = min(size, 16<<20, maxSize+1-size) {
		var data bytes.Buffer
		mem.Expect(int(block))
		data.Grow(int(block) + bytes.MinRead)
		n, err := io.CopyN(&data, r, block)
		blocks, size = append(blocks, data.Bytes()), size+n
		switch {
		case errors.Is(err, io.EOF) && len(blocks) == 1:
			return blocks[0], nil
		case errors.Is(err, io.EOF):
			mem.Expect(int(size))
			return bytes.Join(blocks, nil), nil
		case err != nil:
			return nil, err
		}
	}
	return nil, errTooLarge
}

// Write replaces a file atomically, and compresses it if its name says so.
func Write(path string, data []byte) error {
	return safefile.WriteCompressed(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Text applies and removes a byte-order mark, and ends every line with LF alone.
func Text(data string) string {
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), data) // neither can fail
	if !strings.Contains(text, "\n") {
		return strings.ReplaceAll(text, "\r", "\n")
	}
	return strings.ReplaceAll(text, "\r\n", "\n")
}
