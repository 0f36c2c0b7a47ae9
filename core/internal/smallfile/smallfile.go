// Package smallfile reads and writes files that are used whole, such as vocabularies.
package smallfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/safefile"
)

const maxSize = 512 << 20

// Read returns the bytes of a file, decompressed if its name ends in ".gz".
func Read(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()

	where := fault.Position{Path: path}
	tooLarge := where.Errorf("the file holds over %d MB, the limit for its kind; check that it is the right one", maxSize>>20)
	var data strings.Builder
	if info, err := file.Stat(); err == nil {
		if info.Size() > maxSize {
			return "", tooLarge
		}
		data.Grow(int(info.Size()))
	}
	var source io.Reader = file
	if compressed(path) {
		source, err = gzip.NewReader(file)
	}
	if err == nil {
		_, err = io.Copy(&data, io.LimitReader(source, maxSize+1))
	}
	if _, system := errors.AsType[*fs.PathError](err); err != nil && !system {
		return "", where.Errorf("the compressed file is damaged (%v); get an intact copy", err)
	}
	if data.Len() > maxSize {
		return "", tooLarge
	}
	return data.String(), err
}

// Write replaces a file atomically, and compresses it if its name ends in ".gz".
func Write(path string, data []byte) error {
	if !compressed(path) {
		return safefile.WriteBytes(path, data)
	}
	return safefile.Write(path, func(w io.Writer) error {
		compressor := gzip.NewWriter(w)
		_, err := compressor.Write(data)
		return errors.Join(err, compressor.Close())
	})
}

func compressed(path string) bool { return strings.HasSuffix(strings.ToLower(path), ".gz") }

// Text applies and removes a byte-order mark, and ends every line with LF alone.
func Text(data string) string {
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), data) // neither can fail
	if !strings.Contains(text, "\n") {
		return strings.ReplaceAll(text, "\r", "\n")
	}
	return strings.ReplaceAll(text, "\r\n", "\n")
}
