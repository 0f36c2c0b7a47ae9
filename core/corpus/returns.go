package corpus

import (
	"bytes"
	"io"

	"github.com/batchloom/batchloom/core/fault"
)

// Old Macs, and spreadsheets on newer ones, end lines with a carriage return (CR) alone.
// Such a file is read with line feeds in their place, and is written with them again.

// endsLinesWithReturns judges a text by its start.
func endsLinesWithReturns(text []byte) bool {
	text = text[:min(len(text), sampleSize)]
	return bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(bytes.TrimRight(text, "\r"), '\r') >= 0
}

func replaceByte(text []byte, from, to byte) {
	for i, b := range text {
		if b == from {
			text[i] = to
		}
	}
}

type returnsReader struct {
	path string
	text io.Reader
}

func (r returnsReader) Read(p []byte) (int, error) {
	n, err := r.text.Read(p)
	if bytes.IndexByte(p[:n], '\n') >= 0 {
		return 0, fault.Position{Path: r.path}.Errorf("some lines end with a carriage return (CR) and others with a line feed; save the file with LF or CRLF line ends")
	}
	replaceByte(p[:n], '\r', '\n')
	return n, err
}

type returnsWriter struct{ io.Writer }

func (w returnsWriter) Write(p []byte) (int, error) {
	p = bytes.Clone(p)
	replaceByte(p, '\n', '\r')
	return w.Writer.Write(p)
}
