package corpus

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
)

// A stream's ranges are about this many, and within these sizes.
const (
	usualRanges   = 256
	smallestRange = 16 << 10
	largestRange  = 64 << 20
)

// Ranges divides the stream into streams of one file each, or of a range of one, without a pass over it.
// A file stays whole unless the start of an example can be told from anywhere in it.
// The lines in a later range count from its start, unless [Lanes.Located] is used.
func (s *Stream) Ranges() (ranges []*Stream, err error) {
	size := min(max(s.Size()/usualRanges, smallestRange), largestRange)
	for _, f := range s.files {
		n := int64(1)
		if f.size >= 2*size && f.start == 0 && f.end == 0 {
			if f.known, err = s.divisibleLayout(&f); err != nil {
				return nil, err
			}
		}
		if f.known != nil {
			n = (f.size - int64(f.known.body)) / size
		}
		for i := range max(n, 1) {
			if n > 1 {
				f.start, f.end = f.end, int64(f.known.body)+(i+1)*((f.size-int64(f.known.body))/n)
			}
			if n > 1 && i == n-1 {
				f.end = 0
			}
			ranges = append(ranges, s.of(f))
		}
	}
	return ranges, nil
}

// of returns a stream that reads other files as s reads its own.
func (s *Stream) of(files ...streamFile) *Stream {
	return &Stream{files: files, options: s.options, format: s.format, fields: s.fields, host: s.host}
}

// Chain returns a stream of some ranges, one after another.
func Chain(ranges []*Stream) *Stream {
	chain := ranges[0].of()
	for _, r := range ranges {
		chain.files = append(chain.files, r.files...)
	}
	return chain
}

// Size returns about how many bytes the stream has on disk.
func (s *Stream) Size() (size int64) {
	for _, f := range s.files {
		size += f.size - f.start
		if f.end > 0 {
			size -= f.size - f.end
		}
	}
	return size
}

// A knownLayout spares each range of a file the reading of its start.
type knownLayout struct {
	layout
	body int
}

// divisibleLayout returns nil for a file that has to be read from its start.
func (s *Stream) divisibleLayout(f *streamFile) (*knownLayout, error) {
	r := &streamReader{Stream: s.of(*f)}
	defer r.close()
	if err := r.open(context.Background()); err != nil {
		return nil, err
	}
	l := r.cutter.layout
	if !r.source.plain || l.returns || l.quoted || l.format == JSON || l.unit == WholeFile {
		return nil, nil //nolint:nilnil // That is no fault.
	}
	return &knownLayout{l, r.cutter.body}, nil
}

// align returns the start of the first line after an offset or, where blank lines
// end the examples, that of the line after the next blank one. It gives up, at limit,
// once it is clear that aligning limit would find the same place.
func (l *layout) align(ctx context.Context, file *os.File, at, limit int64) (_ int64, found bool, _ error) {
	lines := bufio.NewReaderSize(io.NewSectionReader(file, at, 1<<62), 4<<10)
	for blank := false; ctx.Err() == nil; {
		line, err := lines.ReadSlice('\n')
		at += int64(len(line))
		blank = blank && isBlank(line)
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			if !blank && at > limit {
				return limit, false, nil
			}
		case errors.Is(err, io.EOF):
			return at, true, nil
		case err != nil || blank || !l.format.hasWordLines() && l.unit != Paragraph:
			return at, true, err
		case at > limit:
			return limit, false, nil
		default:
			blank = true
		}
	}
	return at, true, ctx.Err()
}

// countLines counts the lines of a file that end before an offset.
func countLines(ctx context.Context, file *os.File, end int64) (lines int, err error) {
	buffer := make([]byte, min(end, 1<<20))
	for at := int64(0); at < end && err == nil; at += int64(len(buffer)) {
		buffer = buffer[:min(int64(len(buffer)), end-at)]
		if _, err = file.ReadAt(buffer, at); err == nil {
			lines, err = lines+bytes.Count(buffer, []byte{'\n'}), ctx.Err()
		}
	}
	return lines, err
}
