package corpus

import (
	"context"
	"maps"
	"slices"

	"github.com/batchloom/batchloom/core/fault"
)

// A frame is a store of fields in memory.
type frame struct {
	columns []*field
	origins []Origin
}

// An Origin is a Parquet or Arrow file that the caller took a run of rows from.
type Origin struct {
	Path   string `json:"path"`
	Format Format `json:"format"`
	Rows   int    `json:"rows"`

	// If the file can be read again: its absolute path, and its state before it was read.
	Source   string `json:"source"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"` // in nanoseconds

	Opened string `json:"opened"` // or else, as in [Source]
}

// Origins returns the files that a corpus from [FromFields] came from, and each
// example's place among their rows. That is nil if no row was skipped.
func (c *Corpus) Origins() (origins []Origin, rows []int) {
	if c.frame == nil {
		return nil, nil
	}
	return c.frame.origins, c.kept
}

func findField(fields []*field, name string) *field {
	if at := slices.IndexFunc(fields, func(f *field) bool { return f.name == name }); at >= 0 {
		return fields[at]
	}
	return nil
}

func (f *frame) fields() (names []string) {
	for _, column := range f.columns {
		names = append(names, column.name)
	}
	return names
}

func (f *frame) has(name string) bool       { return findField(f.columns, name) != nil }
func (f *frame) values(name string) *values { return findField(f.columns, name).values() }

func (f *frame) locate(row int) fault.Position {
	for _, origin := range f.origins {
		if row < origin.Rows {
			return fault.Position{Path: origin.Path, Line: row + 1}
		}
		row -= origin.Rows
	}
	return fault.Position{Line: row + 1}
}

// FromWords makes a corpus of sentences, with the field "form". Sentence i has
// the next counts[i] of the words.
func FromWords(words []string, counts []int) (*Corpus, error) {
	f, err := pack(context.Background(), Field{Name: "form", Values: words, Counts: append([]int{}, counts...)})
	if err != nil {
		return nil, err
	}
	return &Corpus{contents: contents{examples: f.rows, bounds: slices.Clone(f.bounds), words: f.name, frame: &frame{columns: []*field{f}}}}, nil
}

// FromTexts makes a corpus of raw texts, with the field "text".
func FromTexts(texts []string) (*Corpus, error) {
	f, err := pack(context.Background(), Field{Name: "text", Values: texts})
	if err != nil {
		return nil, err
	}
	return &Corpus{contents: contents{examples: f.rows, texts: []string{f.name}, frame: &frame{columns: []*field{f}}}}, nil
}

// WithColumn returns a corpus with one field added or replaced. There is a value
// for each example if counts is nil, and otherwise counts[i] for the words of example i.
func (c *Corpus) WithColumn(name string, values []string, counts []int) (*Corpus, error) {
	return c.WithField(context.Background(), Field{Name: name, Values: values, Counts: counts})
}

// WithField is [Corpus.WithColumn] for any field, such as one of spans.
func (c *Corpus) WithField(ctx context.Context, given Field) (*Corpus, error) {
	name := given.Name
	f, err := pack(ctx, given)
	if err != nil {
		return nil, err
	}
	if f.rows != c.examples {
		return nil, fault.Position{}.Errorf("%s has %d rows for %d examples; give one for each", fault.Quote(name), f.rows, c.examples)
	}
	c.mu.Lock()
	with := &Corpus{contents: c.contents, interned: maps.Clone(c.interned)}
	c.mu.Unlock()
	delete(with.interned, name)
	with.added = append(slices.DeleteFunc(slices.Clone(c.added), func(old *field) bool { return old.name == name }), f)

	if !c.isInput(name) && with.IsSpans(name) {
		_, _, err = with.Spans(ctx, name)
		return with, err
	}
	v, err := with.decode(ctx, name)
	if err != nil {
		return nil, err
	}
	if c.isInput(name) && (v.bounds != nil) != (name == c.words) {
		return nil, fault.Argumentf("%s is what gets tokenized, so it must keep its shape", fault.Quote(name))
	}
	_, err = with.checked(ctx, name)
	return with, err
}
