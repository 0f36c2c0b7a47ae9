package corpus

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/compression"
	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/work"
)

// StandardInput is the path by which [Lines] reads that.
const StandardInput = "<stdin>"

const runSize = 4 << 20

// Lines yields a file's lines in runs, as they arrive, with their endings and with the empty ones.
// A run is valid until the next. The file may be compressed, and may be a pipe.
func Lines(ctx context.Context, path, encoding string) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		text, err := openLines(path, encoding)
		if err != nil {
			yield(nil, err)
			return
		}
		defer text.Close()
		progress := work.Begin(ctx, sizeOf(Source{Path: path}))
		defer progress.End()
		var lines []string
		pending, where := make([]byte, 0, runSize), fault.Position{Path: path, Line: 1}
		for final := false; !final; {
			have := len(pending)
			pending = slices.Grow(pending, runSize/2)
			n, err := text.Read(pending[have:cap(pending)])
			if pending, final = pending[:have+n], errors.Is(err, io.EOF); err == nil || final {
				err = ctx.Err()
			}
			end := len(pending)
			if !final {
				if end = bytes.LastIndexByte(pending[have:], '\n') + 1; end > 0 {
					end += have
				}
			}
			run := pending[:end]
			if where.Line == 1 {
				run = trimMark(run)
			}
			lines = slices.AppendSeq(lines[:0], strings.Lines(mem.String(run)))
			switch {
			case err != nil:
			case !utf8.Valid(run):
				where.Line += slices.IndexFunc(lines, func(line string) bool { return !utf8.ValidString(line) })
				err = where.Errorf("the line is not UTF-8; pass encoding= with the one that it has")
			case len(pending)-end > MaxLine:
				err = lineTooLong(where)
			}
			if (err != nil || end > 0) && (!yield(lines, err) || err != nil) {
				return
			}
			if progress.Reach(text.consumed()); end > 0 {
				where.Line += len(lines)
				pending = append(pending[:0], pending[end:]...)
			}
		}
	}
}

func openLines(path, encoding string) (*textReader, error) {
	encoding, err := encodingName(encoding)
	if err != nil {
		return nil, err
	}
	pipe := &textReader{path: path, text: os.Stdin}
	if path != StandardInput {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if info.Mode().IsRegular() {
			return openText(path, path, encoding)
		}
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		pipe.text, pipe.closers = file, []io.Closer{file}
	}
	// Only what has come already is looked at, since a short line must not wait for the next.
	arrived := bufio.NewReader(pipe.text)
	_, _ = arrived.Peek(1) // an error will come again
	if start, _ := arrived.Peek(arrived.Buffered()); compression.Detect(start) != compression.None {
		unpacked, err := newTextReader(path, arrived, encoding)
		if err != nil {
			pipe.Close()
			return nil, err
		}
		unpacked.closers = append(unpacked.closers, pipe.closers...)
		return unpacked, nil
	}
	if pipe.text = arrived; encoding != "" {
		pipe.text = codec(encoding).NewDecoder().Reader(pipe.text)
	}
	return pipe, nil
}
