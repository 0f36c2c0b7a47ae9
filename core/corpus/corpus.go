// Package corpus reads and validates the data that users bring.
//
// A corpus is a list of examples, each made of pre-split words or of raw text,
// with named fields. A field is served as a dictionary-encoded [Column], so that
// later stages tokenize and number each distinct value once.
package corpus

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/batchloom/batchloom/core/fault"
)

// A Corpus never changes, and is safe for concurrent use.
type Corpus struct {
	examples int
	bounds   []int    // example i has words bounds[i] to bounds[i+1]; nil for raw text
	words    string   // the field of pre-split words, if any
	texts    []string // otherwise the field of raw text, or two for pairs
	table    *table   // the files that the corpus came from, if any
	columns  []*Column
	notes    []fault.Note

	// A table's columns are interned when they are first used.
	mu       sync.Mutex `snapshot:"-"`
	interned []*Column  `snapshot:"-"`
}

// A Column is one field's value for every word, or for every example.
type Column struct {
	Name    string
	PerWord bool
	Codes   []uint32 // indexes into Values
	Values  []string // all in use, in no particular order, and distinct but for the blank

	blank uint32 // one more than the code that means "not annotated", or 0 if none does
}

// IsBlank reports whether a code means that nobody annotated the word. Its value is "_".
func (c *Column) IsBlank(code uint32) bool { return code+1 == c.blank }

// Value returns the column's value for word or example i.
func (c *Column) Value(i int) string { return c.Values[c.Codes[i]] }

// Len returns the number of examples.
func (c *Corpus) Len() int { return c.examples }

// WordBounds returns where each example's words start among all words, and then
// their total. It is nil for raw text.
func (c *Corpus) WordBounds() []int { return c.bounds }

// WordField names the field of pre-split words. It is empty for raw text.
func (c *Corpus) WordField() string { return c.words }

// TextFields names the field of raw text, or two for pairs. It is empty for words.
func (c *Corpus) TextFields() []string { return c.texts }

// Fields lists the columns. Comments can serve as fields too, but are not listed.
func (c *Corpus) Fields() []string {
	var names []string
	if c.table != nil {
		names = c.table.fields()
	}
	for _, column := range c.columns {
		if !slices.Contains(names, column.Name) {
			names = append(names, column.Name)
		}
	}
	return names
}

// Column returns one field.
func (c *Corpus) Column(ctx context.Context, name string) (*Column, error) {
	columns, err := c.Columns(ctx, name)
	if err != nil {
		return nil, err
	}
	return columns[0], nil
}

// Columns returns several fields, in one pass over the data.
func (c *Corpus) Columns(ctx context.Context, names ...string) ([]*Column, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var wanted []string
	for _, name := range names {
		if c.known(name) == nil && !slices.Contains(wanted, name) {
			if c.table == nil || !c.table.has(name) {
				return nil, c.noSuchField(name)
			}
			wanted = append(wanted, name)
		}
	}
	if len(wanted) > 0 {
		columns, err := c.table.columns(ctx, wanted, c.words)
		if err != nil {
			return nil, err
		}
		c.interned = append(c.interned, columns...)
	}
	columns := make([]*Column, len(names))
	for i, name := range names {
		columns[i] = c.known(name)
	}
	return columns, nil
}

func (c *Corpus) known(name string) *Column {
	for _, column := range slices.Concat(c.columns, c.interned) {
		if column.Name == name {
			return column
		}
	}
	return nil
}

func (c *Corpus) noSuchField(name string) error {
	var where fault.Position
	if c.table != nil {
		where.Path = c.table.fileWithout(name)
	}
	return where.Errorf("there is no field %s; name one of %s, or pass annotated=False for input without labels",
		fault.Quote(name), quoteAll(c.Fields()))
}

// Texts returns the raw text in a field for examples from to to.
func (c *Corpus) Texts(ctx context.Context, name string, from, to int) ([]string, error) {
	column, err := c.Column(ctx, name)
	if err != nil {
		return nil, err
	}
	texts := make([]string, to-from)
	for i := range texts {
		texts[i] = column.Value(from + i)
	}
	return texts, nil
}

// Locate returns where an example starts.
func (c *Corpus) Locate(example int) fault.Position {
	if c.table == nil {
		return fault.Position{Line: example + 1}
	}
	return c.table.locate(c.bounds[example])
}

// LocateWord returns where a word is, given its number among all words.
func (c *Corpus) LocateWord(word int) fault.Position {
	if c.table == nil {
		after, _ := slices.BinarySearch(c.bounds, word+1)
		return c.Locate(after - 1)
	}
	return c.table.locate(word)
}

// LocateValue returns where a column's value for word or example i is.
func (c *Corpus) LocateValue(column *Column, i int) fault.Position {
	if column.PerWord {
		return c.LocateWord(i)
	}
	return c.Locate(i)
}

// Notes lists the sentences that were skipped as malformed, and those whose heads form a cycle.
func (c *Corpus) Notes(ctx context.Context) ([]fault.Note, error) {
	cycles, err := c.cycles(ctx)
	return slices.Concat(c.notes, cycles), err
}

func quoteAll(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = fault.Quote(name)
	}
	return strings.Join(quoted, ", ")
}
