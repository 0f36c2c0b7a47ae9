// Package corpus reads and validates the data that users bring, and writes it back.
//
// A corpus is a list of examples, each made of pre-split words or of raw text,
// with named fields. A field is served as a dictionary-encoded [Column], so that
// later stages tokenize and number each distinct value once.
//
// Behind a corpus is one of three stores: a table (files with a word on each
// line), records (files with an example in each), or a frame (data in memory).
// The first two keep their files' bytes, so that writing changes only what it must.
package corpus

import (
	"context"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
)

// A Corpus never changes, and is safe for concurrent use.
type Corpus struct {
	contents

	// Fields are decoded and interned when they are first used.
	mu       sync.Mutex         `snapshot:"-"`
	interned map[string]*Column `snapshot:"-"`
	decoded  map[string]*values `snapshot:"-"`
}

type contents struct {
	examples int
	bounds   []int    // example i has words bounds[i] to bounds[i+1]; nil for raw text
	words    string   // the field of pre-split words, if any
	texts    []string // otherwise the field of raw text, or two for pairs
	notes    []fault.Note
	options  *Options // what its files were read with, unless it is part of a stream

	table   *table
	records *records
	frame   *frame
	kept    []int    // each example's row in the store; nil unless some were skipped
	added   []*field // by example; they hide the store's fields of the same name
}

// A store holds the fields of a corpus.
type store interface {
	fields() []string
	has(name string) bool
}

// A rowStore is a store with a row for each example.
type rowStore interface {
	store
	values(name string) *values
	locate(row int) fault.Position
}

func (c *Corpus) store() store {
	if c.table != nil {
		return c.table
	}
	return c.rows()
}

func (c *Corpus) rows() rowStore {
	if c.records != nil {
		return c.records
	}
	return c.frame
}

func (c *Corpus) files() []file {
	switch {
	case c.table != nil:
		return c.table.files
	case c.records != nil:
		return c.records.files
	}
	return nil
}

// Blocks is a corpus that can be visited a piece at a time.
type Blocks interface {
	Blocks(ctx context.Context) iter.Seq2[*Corpus, error]
}

// Blocks yields the corpus itself.
func (c *Corpus) Blocks(context.Context) iter.Seq2[*Corpus, error] {
	return func(yield func(*Corpus, error) bool) { yield(c, nil) }
}

// Len returns the number of examples.
func (c *Corpus) Len() int { return c.examples }

// WordBounds returns where each example's words start among all words, and then
// their total. It is nil for raw text.
func (c *Corpus) WordBounds() []int { return c.bounds }

// WordField names the field of pre-split words. It is empty for raw text.
func (c *Corpus) WordField() string { return c.words }

// TextFields names the field of raw text, or two for pairs. It is empty for words.
func (c *Corpus) TextFields() []string { return c.texts }

// Format returns the format of the files that were read. It is empty for data in memory.
func (c *Corpus) Format() Format {
	if files := c.files(); len(files) > 0 {
		return files[0].format
	}
	if origins, _ := c.Origins(); origins != nil {
		return origins[0].Format
	}
	return ""
}

// Fields lists the columns. Comments can serve as fields too, but are not listed.
func (c *Corpus) Fields() []string {
	names := c.store().fields()
	for _, f := range c.added {
		if !slices.Contains(names, f.name) {
			names = append(names, f.name)
		}
	}
	return names
}

// Has reports whether there is such a field.
func (c *Corpus) Has(name string) bool {
	_, found := c.find(name)
	return found
}

// find returns a field's own name. Letter case counts only where it tells two fields apart.
func (c *Corpus) find(name string) (own string, found bool) {
	if own, found = findName(c.Fields(), name); found {
		return own, true
	}
	return name, c.store().has(name)
}

func findName(names []string, name string) (own string, found bool) {
	if slices.Contains(names, name) {
		return name, true
	}
	alike := slices.DeleteFunc(slices.Clone(names), func(other string) bool { return !strings.EqualFold(other, name) })
	if len(alike) != 1 {
		return name, false
	}
	return alike[0], true
}

// need is find for a field that must be there.
func (c *Corpus) need(name string) (own string, err error) {
	own, found := c.find(name)
	if found {
		return own, nil
	}
	where := c.whole()
	if files := c.files(); len(files) > 0 {
		without := slices.IndexFunc(files, func(f file) bool { return !slices.Contains(f.columns, name) })
		where.Path = files[max(0, without)].path
	}
	return "", where.Errorf("there is no field %s; name one of %s, or give a Dataset annotated=False if the input has no labels",
		fault.Quote(name), quoteAll(c.Fields()))
}

func (c *Corpus) isInput(name string) bool { return name == c.words || slices.Contains(c.texts, name) }

// Column returns one field.
func (c *Corpus) Column(ctx context.Context, name string) (*Column, error) {
	columns, err := c.Columns(ctx, name)
	if err != nil {
		return nil, err
	}
	return columns[0], nil
}

// Columns returns several fields, in one pass over the data.
func (c *Corpus) Columns(ctx context.Context, names ...string) (columns []*Column, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	names = slices.Clone(names)
	var inTable []string
	for i := range names {
		if c.interned[names[i]] == nil {
			if names[i], err = c.need(names[i]); err != nil {
				return nil, err
			}
		}
		switch name := names[i]; {
		case c.interned[name] != nil || slices.Contains(inTable, name):
		case c.table != nil && findField(c.added, name) == nil:
			inTable = append(inTable, name)
		default:
			column, err := c.intern(ctx, name)
			if err != nil {
				return nil, err
			}
			c.remember(column)
		}
	}
	if inTable != nil {
		// The words are sure to be wanted, and cost less in this pass than in their own.
		if c.interned[c.words] == nil && !slices.Contains(inTable, c.words) && findField(c.added, c.words) == nil {
			inTable = append(inTable, c.words)
		}
		if columns, err = c.table.columns(ctx, inTable, c.words); err != nil {
			return nil, err
		}
		c.remember(columns...)
	}
	columns = make([]*Column, len(names))
	for i, name := range names {
		columns[i] = c.interned[name]
	}
	return columns, nil
}

func (c *Corpus) remember(columns ...*Column) {
	if c.interned == nil {
		c.interned = map[string]*Column{}
	}
	for _, column := range columns {
		c.interned[column.Name] = column
	}
}

// Texts returns the raw text in a field for examples from to to. The strings
// share the corpus's memory.
func (c *Corpus) Texts(ctx context.Context, name string, from, to int) ([]string, error) {
	name, err := c.need(name)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	v, err := c.checked(ctx, name)
	if err != nil {
		return nil, err
	}
	texts := make([]string, to-from)
	for i := range texts {
		texts[i] = mem.String(v.at(from + i))
	}
	return texts, nil
}

// Locate returns where an example starts.
func (c *Corpus) Locate(example int) fault.Position {
	switch {
	case c.table != nil:
		return c.table.locate(c.bounds[example])
	case c.kept != nil:
		example = c.kept[example]
	}
	return c.rows().locate(example)
}

// LocateWord returns where a word is, given its number among all words.
func (c *Corpus) LocateWord(word int) fault.Position {
	if c.table == nil {
		after, _ := slices.BinarySearch(c.bounds, word+1)
		return c.Locate(after - 1)
	}
	return c.table.locate(word)
}

// Notes lists what was skipped, and the sentences whose heads form a cycle.
func (c *Corpus) Notes(ctx context.Context) ([]fault.Note, error) {
	cycles, err := c.cycles(ctx)
	return slices.Concat(c.notes, cycles), err
}

func quoteAll(names []string) string {
	const most = 30
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, fault.Quote(name))
	}
	if len(names) > most {
		quoted = append(quoted, "...")
	}
	return strings.Join(quoted, ", ")
}
