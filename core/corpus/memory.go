package corpus

import (
	"context"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	fastutf8 "github.com/segmentio/asm/utf8"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
)

// A Field is data in the caller's memory. The corpus keeps a copy.
type Field struct {
	Name    string
	Syntax  Syntax
	Values  []string
	Codes   []uint32 // if not nil, Values is a dictionary that these index
	Counts  []int    // if not nil, row i is a list of the next Counts[i] values
	Nulls   []int    // the rows that are null or hold a null, in rising order
	Classes []string // see [Column]; beside them, "_" means not annotated
}

// A field is a [Field] with its text in one array.
type field struct {
	name    string
	syntax  Syntax
	rows    int
	text    []byte
	starts  []int // of each value in text, and then its end
	codes   []uint32
	bounds  []int
	nulls   []int
	classes []string
}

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

func (f *field) values() *values {
	v := &values{syntax: f.syntax, rows: f.rows, bounds: f.bounds, classes: f.classes, at: f.at}
	for _, row := range f.nulls {
		v.flaws = append(v.flaws, nullFlaw(row, f.name))
	}
	return v
}

func (f *field) at(i int) []byte {
	if f.codes != nil {
		i = int(f.codes[i])
	}
	return f.text[f.starts[i]:f.starts[i+1]]
}

func pack(given Field) (*field, error) {
	f := &field{
		name: given.Name, syntax: given.Syntax, rows: len(given.Values), starts: mem.Make[int](len(given.Values) + 1),
		codes: slices.Clone(given.Codes), nulls: slices.Clone(given.Nulls), classes: given.Classes,
	}
	for i, value := range given.Values {
		f.starts[i+1] = f.starts[i] + len(value)
	}
	f.text = mem.Make[byte](f.starts[len(given.Values)])
	whole := true // no value starts inside a character
	for i, value := range given.Values {
		copy(f.text[f.starts[i]:], value)
		whole = whole && (value == "" || utf8.RuneStart(value[0]))
		if f.syntax == Encoded && value != "" && !jsontext.Value(mem.Bytes(value)).IsValid() {
			return nil, fault.Position{Line: i + 1}.Errorf("%s is not valid JSON; give strings, numbers and lists", fault.Quote(f.name))
		}
	}
	if !whole || !fastutf8.Valid(f.text) {
		return nil, fault.Position{}.Errorf("%s is not valid UTF-8; decode the text strictly", fault.Quote(f.name))
	}
	if f.codes != nil {
		if f.rows = len(f.codes); f.rows > 0 && int(slices.Max(f.codes)) >= len(given.Values) {
			return nil, fault.Argumentf("%s has a code with no value", fault.Quote(f.name))
		}
	}
	if given.Counts != nil {
		f.bounds = make([]int, len(given.Counts)+1)
		for i, count := range given.Counts {
			if count < 0 {
				return nil, fault.Argumentf("row %d of %s has a negative length", i+1, fault.Quote(f.name))
			}
			f.bounds[i+1] = f.bounds[i] + count
		}
		if total := f.bounds[len(given.Counts)]; total != f.rows {
			return nil, fault.Argumentf("the counts add up to %d, but there are %d values", total, f.rows)
		}
		f.rows = len(given.Counts)
	}
	return f, nil
}

// FromWords makes a corpus of sentences, with the field "form". Sentence i has
// the next counts[i] of the words.
func FromWords(words []string, counts []int) (*Corpus, error) {
	f, err := pack(Field{Name: "form", Values: words, Counts: append([]int{}, counts...)})
	if err != nil {
		return nil, err
	}
	return &Corpus{contents: contents{examples: f.rows, bounds: slices.Clone(f.bounds), words: f.name, frame: &frame{columns: []*field{f}}}}, nil
}

// FromTexts makes a corpus of raw texts, with the field "text".
func FromTexts(texts []string) (*Corpus, error) {
	f, err := pack(Field{Name: "text", Values: texts})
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
	f, err := pack(given)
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
