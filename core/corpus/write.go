package corpus

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/safefile"
	"github.com/batchloom/batchloom/core/work"
)

// An Edit gives a field new values: a column, or else spans, of which
// example i has Spans[SpanBounds[i]:SpanBounds[i+1]].
type Edit struct {
	Field      string
	Column     *Column
	Spans      []Span
	SpanBounds []int
}

// Write writes the corpus with some fields edited, atomically.
//
// The files that were read come out as one, with every other byte kept. A field
// that they lack is added, and the edited cells of skipped examples are blanked.
// CSV and TSV keep their own columns, and gain one named "predicted_" and the field.
// Data in memory, plain text, and files that path's suffix gives another format,
// are written afresh in that format.
func (c *Corpus) Write(ctx context.Context, path string, edits []Edit, overwriteSource bool) error {
	if isArrowName(path) {
		return fault.Argumentf("%s names a Parquet or Arrow file, which takes pyarrow to write; name a .jsonl or .csv file", path)
	}
	edits, err := c.CheckWrite(ctx, path, edits, overwriteSource)
	if err != nil {
		return err
	}
	named := formatNamed(path)
	return WriteFile(path, func(w io.Writer) error {
		if !c.keepsFormat(named) {
			return c.export(ctx, w, named, edits)
		}
		return c.rewrite(ctx, w, edits)
	})
}

// WriteFile replaces a file with what write produces, atomically, and compressed if its name says so.
func WriteFile(path string, write func(io.Writer) error) error {
	return safefile.WriteCompressed(path, write)
}

// rewrite writes the files' own bytes, but for the edits.
func (c *Corpus) rewrite(ctx context.Context, w io.Writer, edits []Edit) error {
	return encode(w, &c.files()[0], func(w io.Writer) error {
		if c.table != nil {
			return c.table.write(ctx, w, edits)
		}
		return c.writeRecords(ctx, w, edits)
	})
}

// CheckWrite makes the checks of [Corpus.Write], for a caller that writes the file
// itself. It returns the edits with their fields' own names.
func (c *Corpus) CheckWrite(ctx context.Context, path string, edits []Edit, overwriteSource bool) ([]Edit, error) {
	target, _ := os.Stat(path)
	check := func(name, origin string, unchanged func(fs.FileInfo) (bool, error)) error {
		source, err := os.Stat(origin)
		switch {
		case errors.Is(err, fs.ErrNotExist): // nothing is left to disagree with
			return nil
		case err != nil:
			return err
		case target != nil && os.SameFile(source, target) && !overwriteSource:
			return fault.Argumentf("%s is the file that the corpus was read from; choose another path, or pass overwrite_source=True", path)
		}
		if same, err := unchanged(source); same || err != nil {
			return err
		}
		return fault.Position{Path: name}.Errorf("the file has changed since it was read; read it again, and predict on that")
	}
	for _, f := range c.files() {
		// Of a file that the caller opened, nobody knows how much was read, or how.
		unchanged := func(fs.FileInfo) (bool, error) {
			if f.origin == "" {
				return true, nil
			}
			return f.isUnchanged(ctx)
		}
		if err := check(f.path, cmp.Or(f.origin, f.opened), unchanged); err != nil {
			return nil, err
		}
	}
	origins, _ := c.Origins()
	for _, o := range origins {
		unchanged := func(now fs.FileInfo) (bool, error) {
			return o.Source == "" || now.Size() == o.Size && now.ModTime().UnixNano() == o.Modified, nil
		}
		if err := check(o.Path, cmp.Or(o.Source, o.Opened), unchanged); err != nil {
			return nil, err
		}
	}
	return c.checkEdits(edits)
}

// WriteJSON writes the examples as an array of objects.
func (c *Corpus) WriteJSON(ctx context.Context, w io.Writer) error {
	return c.export(ctx, w, JSON, nil)
}

// predictedName names the column that a table with such columns gains for an edited field.
func predictedName(columns []string, field string) string {
	if slices.Contains(columns, field) {
		return "predicted_" + field
	}
	return field
}

// keepsFormat reports whether a file with the suffix of named can hold the corpus's own bytes.
func (c *Corpus) keepsFormat(named Format) bool {
	switch own := c.Format(); {
	case c.files() == nil || own == Text, len(c.files()) > 1 && slices.ContainsFunc(c.files(), func(f file) bool { return f.array }):
		return false
	case named == "" || named == own || named == Text:
		return true
	case own.hasWordLines():
		return named == Columns || named == TSV
	default:
		return own == JSONLines && named == JSON
	}
}

func (c *Corpus) checkEdits(edits []Edit) ([]Edit, error) {
	edits = slices.Clone(edits)
	for i := range edits {
		e := &edits[i]
		e.Field, _ = c.find(e.Field)
		have, want := len(e.SpanBounds)-1, c.examples
		if e.Column != nil {
			if have = len(e.Column.Codes); e.Column.PerWord && c.bounds != nil {
				want = c.bounds[c.examples]
			}
		}
		switch {
		case have != want || e.Column != nil && e.Column.PerWord && c.bounds == nil:
			return nil, fault.Argumentf("the new values of %s do not fit the corpus: there are %d for %d", fault.Quote(e.Field), have, want)
		case slices.ContainsFunc(edits[:i], func(other Edit) bool { return other.Field == e.Field }):
			return nil, fault.Argumentf("%s has two sets of new values; write one of them", fault.Quote(e.Field))
		}
	}
	return edits, nil
}

// isUnchanged compares the file's text with what it was when it was read.
func (f *file) isUnchanged(ctx context.Context) (bool, error) {
	text, err := openText(f.path, f.origin, f.encoding)
	if err != nil {
		return false, err
	}
	defer text.Close()
	var lines io.Reader = text
	if f.returns {
		lines = returnsReader{f.path, text}
	}
	now := make([]byte, min(partSize, len(f.data)+1))
	for rest := f.data; ctx.Err() == nil; rest = rest[len(now):] {
		n, err := io.ReadFull(lines, now)
		if err != nil && !isEnd(err) {
			return false, err
		}
		if same := bytes.Equal(now[:n], rest[:min(len(rest), len(now))]); !same || err != nil {
			return same, nil
		}
	}
	return false, ctx.Err()
}

// writePieces renders n pieces of text in parallel, a few at a time, and writes them in order.
func writePieces(ctx context.Context, w io.Writer, n int, render func(out []byte, i int) ([]byte, error)) error {
	buffers := make([][]byte, 4*work.Workers(n))
	for first := 0; first < n; first += len(buffers) {
		round := buffers[:min(len(buffers), n-first)]
		err := work.Each(ctx, len(round), func(_, i int) (err error) {
			round[i], err = render(round[i][:0], first+i)
			return err
		})
		for i := 0; i < len(round) && err == nil; i++ {
			_, err = w.Write(round[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A splicer copies data with some ranges replaced, from left to right.
type splicer struct {
	out, data []byte
	done      int
}

// cut copies what comes before a range, and skips the range.
func (s *splicer) cut(start, end int) {
	s.out = append(s.out, s.data[s.done:start]...)
	s.done = end
}

func (s *splicer) replace(start, end int, text string) {
	s.cut(start, end)
	s.out = append(s.out, text...)
}

func (s *splicer) finish() []byte { return append(s.out, s.data[s.done:]...) }
