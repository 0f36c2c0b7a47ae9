package corpus

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sort"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/internal/scan"
	"github.com/batchloom/batchloom/core/work"
)

const partSize = 256 << 10 // a part stays in a core's cache while it is checked and parsed

// A table is a list of files with a word on each line and a field in each
// column. It keeps their bytes, and an index of where each word's cells are.
type table struct {
	files []file
	parts []part
}

// A part is a run of whole sentences in one file: the unit of parallel work.
type part struct {
	file         int
	start, end   int // in the file's data
	firstLine    int // its number in the file
	firstWord    int // its number among all words
	firstExample int
	rows         []row
	sentences    []sentence
	milestones   []uint32 // the line of every milestoneRows-th row, which the others are counted from
}

const milestoneRows = 64

func (p *part) setMilestone(row int, line uint32) {
	p.milestones = append(p.milestones[:row/milestoneRows], line)
}

// A sentence's offsets, like a row's, count from the start of its part.
type sentence struct {
	start, end uint32 // from its first comment or row to just past its last line
	firstRow   uint32
}

// A row is a word's line.
type row = scan.Row

const far = scan.Far

func (t *table) data(p *part) []byte { return t.files[p.file].data[p.start:p.end:p.end] }

// addFile cuts a file into parts at blank lines.
func (t *table) addFile(index int) error {
	f := &t.files[index]
	for start := 0; start < len(f.data); {
		end := min(start+partSize, len(f.data))
		for line := range bytes.Lines(f.data[end:]) {
			whole := f.data[end-1] == '\n'
			if end += len(line); whole && isBlank(line) {
				break
			}
		}
		if end-start > partSize+MaxSentence { // which also keeps offsets within 32 bits
			whole, _, _ := f.cut(f.data[start:start+partSize], partSize, partSize, false)
			return f.endless(start + whole)
		}
		t.parts = append(t.parts, part{file: index, start: start, end: end})
		start = end
	}
	return nil
}

// parse validates and indexes every part, and returns the word bounds of the sentences.
func (t *table) parse(ctx context.Context, skipMalformed bool) (bounds []int, notes []fault.Note, err error) {
	for i := range t.files {
		if err := t.addFile(i); err != nil {
			return nil, nil, err
		}
	}
	if notes, err = t.parseParts(ctx, skipMalformed); err != nil {
		return nil, nil, err
	}

	words, sentences := 0, 0
	for _, p := range t.parts {
		sentences += len(p.sentences)
	}
	bounds = make([]int, 0, sentences+1)
	for i := range t.parts {
		p := &t.parts[i]
		p.firstWord, p.firstExample = words, len(bounds)
		for _, s := range p.sentences {
			bounds = append(bounds, words+int(s.firstRow))
		}
		words += len(p.rows)
	}
	return append(bounds, words), notes, nil
}

func (t *table) parseParts(ctx context.Context, skipMalformed bool) (notes []fault.Note, err error) {
	progress := work.Begin(ctx, textSize(t.files))
	defer progress.End()
	results := make([]struct {
		lines int
		notes []fault.Note
		err   error
	}, len(t.parts))
	parsers := make([]tableParser, work.Workers(len(t.parts)))
	err = work.Each(ctx, len(t.parts), func(worker, i int) error {
		p, r := &t.parts[i], &results[i]
		defer progress.Advance(p.end - p.start)
		if r.notes, r.err = parsers[worker].parse(t, p, skipMalformed); r.err == nil {
			r.lines = int(parsers[worker].line)
			parsers[worker].keepRows((len(t.parts) - i + len(parsers) - 1) / len(parsers))
		}
		return r.err
	})
	// Only now is it known on which line each part begins.
	for i, r := range results {
		p := &t.parts[i]
		if p.firstLine = t.files[p.file].linesBefore + 1; p.start > 0 {
			p.firstLine = t.parts[i-1].firstLine + results[i-1].lines
		}
		if bad, ok := errors.AsType[*fault.DataError](r.err); ok {
			bad.Line += p.firstLine
		}
		for _, note := range r.notes {
			note.Line += p.firstLine
			notes = append(notes, note)
		}
	}
	return notes, err
}

// keepRows moves the part's rows to a large array, with room for about so many parts like it.
func (c *tableParser) keepRows(parts int) {
	const most = 1 << 21
	n := len(c.rows)
	if len(c.spare) < n {
		c.spare = mem.Raw[row](max(n, min(n*parts, most)))
	}
	c.rows, c.spare = append(c.spare[:0:n], c.rows...), c.spare[n:]
}

func (p *part) rowsOf(sentence int) []row {
	if sentence+1 < len(p.sentences) {
		return p.rows[p.sentences[sentence].firstRow:p.sentences[sentence+1].firstRow]
	}
	return p.rows[p.sentences[sentence].firstRow:]
}

// find returns where column k of a row is.
func (l *layout) find(r *row, data []byte, k int) (start, end int) {
	at := int(r.Start)
	switch {
	case k >= scan.Cells || r.Ends[k] == far:
		start, end, _ = l.findCell(bytes.TrimRight(data[at:afterLine(data, at)], "\r\n"), k)
	case k == 0:
		end = int(r.Ends[0])
	default:
		start, end = int(r.Ends[k-1])+1, int(r.Ends[k])
	}
	return at + start, at + end
}

func (l *layout) cell(r *row, data []byte, k int) []byte {
	start, end := l.find(r, data, k)
	return data[start:end]
}

func (t *table) locate(word int) fault.Position {
	p := &t.parts[sort.Search(len(t.parts), func(i int) bool { return t.parts[i].firstWord > word })-1]
	row := word - p.firstWord
	between := t.data(p)[p.rows[row-row%milestoneRows].Start:p.rows[row].Start]
	line := int(p.milestones[row/milestoneRows]) + bytes.Count(between, []byte{'\n'})
	return fault.Position{Path: t.files[p.file].path, Line: p.firstLine + line}
}

// fields lists the columns that every file has.
func (t *table) fields() []string {
	names := slices.Clone(t.files[0].columns)
	for i := range t.files {
		if own := t.files[i].columns; !slices.Equal(own, names) {
			names = slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(own, name) })
		}
	}
	return names
}

func (t *table) hasColumn(name string) bool {
	return !slices.ContainsFunc(t.files, func(f file) bool { return !slices.Contains(f.columns, name) })
}

// has reports whether name is a column, the key of some comment, or the field of documents.
func (t *table) has(name string) bool {
	return t.hasColumn(name) || t.hasComment(name) || name == documentField && !t.files[0].partial
}
