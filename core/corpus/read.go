package corpus

import (
	"context"
	"slices"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/work"
)

// Options says how to read. What is left out is settled by names and contents.
type Options struct {
	Format   Format   `json:"format"`
	Words    string   `json:"words"`    // the field of pre-split words
	Text     []string `json:"text"`     // or the field of raw text, or two for pairs
	Columns  []string `json:"columns"`  // the names of a headerless file's columns
	Encoding string   `json:"encoding"` // UTF-8 if empty
	Unit     Unit     `json:"unit"`     // what an example of plain text is

	// Comments says whether "# a" is a comment where it could also be a row of a column file.
	Comments *bool `json:"comments"`

	// SkipMalformed leaves out bad examples, each with a note, instead of failing.
	SkipMalformed bool `json:"skip_malformed"`

	// LeftOut is what [Expand] passed over, to be listed among the corpus's notes.
	LeftOut []fault.Note `json:"left_out,omitzero"`
}

// A Unit is the extent of an example in plain text.
type Unit string

// The units.
const (
	Line      Unit = "line"
	Paragraph Unit = "paragraph"
	WholeFile Unit = "file"
)

// check refuses what cannot be right for any data, and puts the rest in its usual spelling.
func (o *Options) check() (err error) {
	if format := suffixes["."+string(o.Format)]; format != "" {
		o.Format = format
	}
	switch {
	case !slices.Contains([]Format{"", CoNLLU, Columns, JSONLines, JSON, CSV, TSV, Text}, o.Format):
		return fault.Argumentf(`unknown format %s; use "conllu", "columns", "jsonl", "json", "csv", "tsv", "text", "parquet" or "arrow"`,
			fault.Quote(string(o.Format)))
	case !slices.Contains([]Unit{"", Line, Paragraph, WholeFile}, o.Unit):
		return fault.Argumentf(`unit must be "line", "paragraph" or "file", not %s`, fault.Quote(string(o.Unit)))
	case o.Unit != "" && o.Format != "" && o.Format != Text:
		return fault.Argumentf("unit= is for plain text, not for %s", o.Format)
	case o.Words != "" && o.Text != nil:
		return fault.Argumentf("pass words= or text=, not both: one field gets tokenized")
	case o.Text != nil && len(o.Text) != 1 && len(o.Text) != 2:
		return fault.Argumentf("text= names one field, or two for pairs, not %d", len(o.Text))
	case slices.Contains(o.Text, ""):
		return fault.Argumentf("text= has an empty name; name one field, or two for pairs")
	case o.Columns != nil && (len(o.Columns) == 0 || slices.Contains(o.Columns, "") || repeated(o.Columns) != ""):
		return fault.Argumentf("columns= must give each column a name of its own")
	}
	o.Encoding, err = encodingName(o.Encoding)
	return err
}

// repeated returns a name that is given twice, if there is one.
func repeated(names []string) string {
	sorted := slices.Sorted(slices.Values(names))
	for i := 1; i < len(sorted); i++ {
		if sorted[i] == sorted[i-1] && sorted[i] != "" {
			return sorted[i]
		}
	}
	return ""
}

var errNoSources = fault.Argumentf("there is nothing to read; name at least one file")

// Read reads and validates sources, in order, as one corpus.
func Read(ctx context.Context, sources []Source, options Options) (*Corpus, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	if len(sources) == 0 {
		return nil, errNoSources
	}
	files, err := loadFiles(ctx, sources, &options)
	if err != nil {
		return nil, err
	}
	c, err := parse(ctx, files, &options, nil)
	if err != nil {
		return nil, err
	}
	c.notes, options.LeftOut = slices.Concat(options.LeftOut, c.notes), nil
	c.options = &options
	return c, nil
}

func loadFiles(ctx context.Context, sources []Source, options *Options) (files []file, err error) {
	progress := work.Begin(ctx, sizeOf(sources...))
	defer progress.End()
	for i, source := range sources {
		f, err := source.load(ctx, options, progress)
		if err != nil {
			return nil, err
		}
		if isBlank(trimMark(f.data)) && (files != nil || i < len(sources)-1) {
			continue // it has no format to agree with the others in
		}
		f.origin, f.opened = source.origin(), source.Opened
		files = append(files, f)
	}
	return files, nil
}

// parse makes a corpus of files. known names fields that other parts of a stream have.
func parse(ctx context.Context, files []file, o *Options, known []string) (c *Corpus, err error) {
	for _, f := range files {
		if f.format.family() != files[0].format.family() {
			return nil, mixedFormats(&f, files[0].format)
		}
	}
	c = &Corpus{}
	if !files[0].format.hasWordLines() {
		c.records = &records{files: files, keys: slices.Clone(known)}
		flaws, err := c.records.parse(ctx, o.SkipMalformed)
		if err != nil {
			return nil, err
		}
		c.examples, c.notes = len(c.records.rows), titleNotes(files)
		return c, c.admit(ctx, o, flaws)
	}

	c.table = &table{files: files}
	if c.words, err = c.table.chooseWords(o); err != nil {
		return nil, err
	}
	if c.bounds, c.notes, err = c.table.parse(ctx, o.SkipMalformed); err != nil {
		return nil, err
	}
	c.examples = len(c.bounds) - 1
	return c, nil
}

func mixedFormats(f *file, first Format) error {
	return fault.Position{Path: f.path}.Errorf("this file is %s, but the first is %s; "+
		"read each kind by itself, with a pattern such as *.jsonl, or pass format=", f.format, first)
}

// FromFields makes a corpus of a table in memory. origins, which may be nil, says where its rows came from.
func FromFields(ctx context.Context, fields []Field, origins []Origin, options Options) (*Corpus, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	c := &Corpus{contents: contents{frame: &frame{origins: origins}, notes: options.LeftOut}}
	if options.LeftOut = nil; origins != nil {
		c.options = &options
	}
	if len(fields) > MaxFields {
		return nil, c.whole().Errorf("the table has more than %d columns; select those that you need", MaxFields)
	}
	for i, given := range fields {
		f, err := pack(ctx, given)
		switch {
		case err != nil:
			return nil, err
		case c.frame.has(f.name):
			return nil, c.whole().Errorf("two fields are named %s; rename one", fault.Quote(f.name))
		case i > 0 && f.rows != c.examples:
			return nil, fault.Position{Line: min(f.rows, c.examples) + 1}.Errorf("%s has %d rows, but %s has %d; give every field a value for each example",
				fault.Quote(f.name), f.rows, fault.Quote(fields[0].Name), c.examples)
		}
		c.frame.columns, c.examples = append(c.frame.columns, f), f.rows
	}
	return c, c.admit(ctx, &options, nil)
}
