package corpus

import (
	"bytes"
	"context"
	"slices"
	"sort"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/internal/scan"
	"github.com/batchloom/batchloom/core/work"
)

const (
	partSize    = 256 << 10 // a part stays in a core's cache while it is checked and parsed
	maxPartSize = 1 << 30   // keeps offsets within 32 bits
)

// A table is a list of files with a word on each line and a field in each
// column. It keeps their bytes, and an index of where each word's cells are.
type table struct {
	files []file
	parts []part
}

type file struct {
	path    string
	data    []byte
	columns []string
}

// A part is a run of whole sentences in one file: the unit of parallel work.
type part struct {
	file       int
	start, end int // in the file's data
	firstLine  int // its number in the file
	firstWord  int // its number among all words
	rows       []row
	sentences  []sentence
}

// A sentence's offsets, like a row's, count from the start of its part.
type sentence struct {
	start    uint32 // of its first comment or row
	firstRow uint32
}

// A row is a word's line.
type row struct {
	start, line uint32
	ends        [scan.Cells]uint8 // each cell's end, from start; far if it does not fit
}

const far = 255

func (t *table) data(p *part) []byte { return t.files[p.file].data[p.start:p.end:p.end] }

// addFile cuts a file into parts at blank lines.
func (t *table) addFile(f file) error {
	for start := 0; start < len(f.data); {
		end := min(start+partSize, len(f.data))
		for line := range bytes.Lines(f.data[end:]) {
			whole := f.data[end-1] == '\n'
			if end += len(line); whole && isBlank(line) {
				break
			}
		}
		if end-start > maxPartSize {
			return fault.Position{Path: f.path}.Errorf("a sentence is longer than %d MiB; end each with a blank line", maxPartSize>>20)
		}
		t.parts = append(t.parts, part{file: len(t.files), start: start, end: end})
		start = end
	}
	t.files = append(t.files, f)
	return nil
}

func isBlank(line []byte) bool { return len(bytes.TrimLeft(line, " \t\r\n")) == 0 }

// parse validates and indexes every part, and returns the word bounds of the sentences.
func (t *table) parse(ctx context.Context, skipMalformed bool) (bounds []int, notes []fault.Note, err error) {
	if err := t.reserveRows(ctx); err != nil {
		return nil, nil, err
	}
	progress := work.ProgressOf(ctx)
	for _, f := range t.files {
		progress.Expect(len(f.data))
	}
	skipped := make([][]fault.Note, len(t.parts))
	parsers := make([]conlluParser, work.Workers(len(t.parts)))
	err = work.Each(ctx, len(t.parts), func(worker, i int) (err error) {
		p := &t.parts[i]
		defer progress.Advance(p.end - p.start)
		skipped[i], err = parsers[worker].parse(t, p, skipMalformed)
		return err
	})
	if err != nil {
		return nil, nil, err
	}

	words, sentences := 0, 0
	for _, p := range t.parts {
		sentences += len(p.sentences)
	}
	bounds = make([]int, 0, sentences+1)
	for i := range t.parts {
		p := &t.parts[i]
		p.firstWord = words
		for _, s := range p.sentences {
			bounds = append(bounds, words+int(s.firstRow))
		}
		words += len(p.rows)
	}
	return append(bounds, words), slices.Concat(skipped...), nil
}

// reserveRows numbers the lines, and gives each part room for all its words in one allocation.
func (t *table) reserveRows(ctx context.Context) error {
	feeds := make([]int, len(t.parts))
	err := work.Each(ctx, len(t.parts), func(_, i int) error {
		feeds[i] = bytes.Count(t.data(&t.parts[i]), []byte{'\n'})
		return nil
	})
	// A word takes two bytes a column, which bounds the room for a file of blank lines.
	room := func(i int) int {
		p := &t.parts[i]
		return 1 + min(feeds[i], (p.end-p.start)/(2*len(t.files[p.file].columns)))
	}
	total := 0
	for i := range t.parts {
		total += room(i)
	}
	rows := mem.Make[row](total)
	for i := range t.parts {
		p := &t.parts[i]
		p.rows, rows = rows[:0:room(i)], rows[room(i):]
		if p.firstLine = 1; p.start > 0 {
			p.firstLine = t.parts[i-1].firstLine + feeds[i-1]
		}
	}
	return err
}

// cell returns column k of a row.
func (r *row) cell(data []byte, k int) []byte {
	if uint(k-1) < scan.Cells-1 && r.ends[k] != far {
		return data[r.start+uint32(r.ends[k-1])+1 : r.start+uint32(r.ends[k])]
	}
	return searchCell(data[r.start:], k)
}

// searchCell returns column k of the line that rest starts with.
func searchCell(rest []byte, k int) []byte {
	for range k {
		rest = rest[bytes.IndexByte(rest, '\t')+1:]
	}
	for i, b := range rest {
		if b == '\t' || b == '\n' || b == '\r' {
			return rest[:i]
		}
	}
	return rest
}

func (t *table) locate(word int) fault.Position {
	p := &t.parts[sort.Search(len(t.parts), func(i int) bool { return t.parts[i].firstWord > word })-1]
	return fault.Position{Path: t.files[p.file].path, Line: p.firstLine + int(p.rows[word-p.firstWord].line)}
}

// fields lists the columns that every file has.
func (t *table) fields() []string {
	return slices.DeleteFunc(slices.Clone(t.files[0].columns), func(name string) bool { return !t.hasColumn(name) })
}

func (t *table) hasColumn(name string) bool { return t.fileWithoutColumn(name) < 0 }

func (t *table) fileWithoutColumn(name string) int {
	return slices.IndexFunc(t.files, func(f file) bool { return !slices.Contains(f.columns, name) })
}

func (t *table) fileWithout(name string) string {
	return t.files[max(0, t.fileWithoutColumn(name))].path
}

// has reports whether name is a column, or the key of some comment.
func (t *table) has(name string) bool { return t.hasColumn(name) || t.hasComment(name) }
