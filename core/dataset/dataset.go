// Package dataset encodes a corpus as rows of piece ids with aligned labels.
//
// Rows are unpadded and unordered; package batch gives them order and shape.
package dataset

import (
	"context"
	"slices"
	"sync"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/label"
	"github.com/batchloom/batchloom/core/tokenize"
)

// A Dataset never changes, and is safe for concurrent use.
type Dataset struct {
	Corpus    *corpus.Corpus // nil if the dataset was loaded
	Tokenizer *tokenize.Tokenizer
	Labels    *label.Labels // nil if there are none
	Options   Options
	Schema    Schema
	Saved     *Saved // nil unless the dataset was loaded

	blocks      []Block
	firstRows   []int // of each block, and then the number of rows
	notes       []fault.Note
	recipe      *corpus.Recipe // for reading the corpus again; may be nil
	savedReport []byte         // JSON

	mu          sync.Mutex  `snapshot:"-"`
	aligned     *Dataset    `snapshot:"-"`
	fingerprint Fingerprint `snapshot:"-"`
}

// A Schema is what all rows share, and all that batching needs beside them.
type Schema struct {
	Tokens  tokenize.Info `json:"tokens"`
	Keys    []label.Key   `json:"keys"` // of each block's Labels
	Pairs   bool          `json:"pairs"`
	Words   bool          `json:"words"`   // whether rows have WordStarts
	Offsets bool          `json:"offsets"` // whether rows have Offsets
	Pack    Packing       `json:"pack"`

	Chars     bool  `json:"chars"` // whether rows have CharIDs
	CharBreak int32 `json:"char_break"`

	TokenTypes bool `json:"-"` // whether a batch has them unasked
	Loose      bool `json:"-"` // whether rows have Lasts, since they may be parted from their neighbours
}

// Frame returns the special tokens around each row's text.
func (s *Schema) Frame() *tokenize.Frame {
	if s.Pairs {
		return &s.Tokens.Pair
	}
	return &s.Tokens.Single
}

// A Block is a run of rows, laid out as the columns of an Arrow record batch.
type Block struct {
	Bounds  []int32 // row i has pieces Bounds[i] to Bounds[i+1], special tokens included
	IDs     []int32 // per piece
	Offsets []int32 // per piece, a start and an end: code points of its text or word

	WordBounds []int32 // row i has words WordBounds[i] to WordBounds[i+1]
	WordStarts []int32 // per word: the place of its first piece in its row

	// Per row.
	Sources    []int64 // its example in the corpus
	FirstWords []int32 // its first word's number in that example
	OwnFrom    []int32 // it labels and predicts the pieces OwnFrom to OwnTo, and the words that
	OwnTo      []int32 // start there; the rest is special tokens, or overlap that other rows own
	Seconds    []int32 // where its second text starts; only for pairs
	Lasts      []int32 // 1 if it is its example's last; only for loose rows

	Labels [][]int32 // by key: a value per word, piece or row, as its layout says

	Positions []int32 // per piece, its place in its example; only for isolated packing

	CharBounds          []int32 // row i has characters CharBounds[i] to CharBounds[i+1]
	CharIDs             []int32
	CharFirst, CharLast []int32 // per word: the places of those characters in its row

	firstExample int64    // what Sources counts from
	mapping      *mapping // keeps a loaded block's memory mapped
}

// A Row is one training example, or one window of it.
type Row struct {
	*Block
	At int // in the block
}

// Len returns the number of rows.
func (d *Dataset) Len() int { return d.firstRows[len(d.blocks)] }

// Row returns row i.
func (d *Dataset) Row(i int) Row {
	// A binary search with no branch to mispredict, since shuffled rows come at random.
	block := 0
	for n := len(d.blocks); n > 1; n -= n / 2 {
		block += n / 2 & ((d.firstRows[block+n/2] - i - 1) >> 63)
	}
	return Row{&d.blocks[block], i - d.firstRows[block]}
}

// Locate returns where row i's example is.
func (d *Dataset) Locate(i int) fault.Position {
	if d.Corpus == nil {
		return fault.Position{Line: i + 1}
	}
	r := d.Row(i)
	return d.Corpus.Locate(int(r.Sources[r.At]))
}

// Lengths returns each row's number of pieces.
func (d *Dataset) Lengths() []int32 {
	lengths := make([]int32, 0, d.Len())
	for _, b := range d.blocks {
		for i := range b.Sources {
			lengths = append(lengths, b.Bounds[i+1]-b.Bounds[i])
		}
	}
	return lengths
}

// Sources returns each row's example in the corpus.
func (d *Dataset) Sources() []int64 {
	sources := make([]int64, 0, d.Len())
	for _, b := range d.blocks {
		sources = b.appendSources(sources)
	}
	return sources
}

func (b *Block) appendSources(sources []int64) []int64 {
	for _, source := range b.Sources {
		sources = append(sources, b.firstExample+source)
	}
	return sources
}

func (d *Dataset) setBlocks(blocks []Block) {
	d.blocks = slices.DeleteFunc(blocks, func(b Block) bool { return len(b.Sources) == 0 })
	d.firstRows = make([]int, len(d.blocks)+1)
	for i, b := range d.blocks {
		d.firstRows[i+1] = d.firstRows[i] + len(b.Sources)
	}
}

// Aligned returns the same rows with words and offsets. Few jobs need those for
// raw text, or offsets at all, so they are encoded at first request.
func (d *Dataset) Aligned(ctx context.Context) (*Dataset, error) {
	if d.Schema.Words && (d.Schema.Offsets || d.Schema.Pack != "") {
		return d, nil
	}
	if d.Corpus == nil {
		return nil, fault.Argumentf("the dataset was saved without offsets, or the words of raw text; save it with aligned=True")
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.aligned == nil {
		options := d.Options
		options.Aligned = true
		aligned, err := New(ctx, d.Corpus, d.Tokenizer, d.Labels, options)
		if err != nil {
			return nil, err
		}
		d.aligned = aligned
	}
	return d.aligned, nil
}

// withBlocks returns a dataset with d's schema, other rows and no corpus.
func (d *Dataset) withBlocks(blocks []Block) *Dataset {
	other := &Dataset{Tokenizer: d.Tokenizer, Labels: d.Labels, Options: d.Options, Schema: d.Schema}
	other.setBlocks(blocks)
	return other
}

// Len returns the row's number of pieces.
func (r Row) Len() int { return int(r.Bounds[r.At+1] - r.Bounds[r.At]) }

// IsLast reports whether the row's example ends in it.
func (r Row) IsLast() bool {
	if r.Lasts != nil {
		return r.Lasts[r.At] != 0
	}
	return r.At+1 == len(r.Sources) || r.Sources[r.At+1] != r.Sources[r.At]
}

// Pieces cuts the row's share out of an array of its block with a value per piece.
func (r Row) Pieces(values []int32) []int32 { return values[r.Bounds[r.At]:r.Bounds[r.At+1]] }

// OwnWords returns the range of the block's words that the row labels and predicts.
func (r Row) OwnWords() (from, to int) {
	from, to = int(r.WordBounds[r.At]), int(r.WordBounds[r.At+1])
	for from < to && r.WordStarts[from] < r.OwnFrom[r.At] {
		from++
	}
	for from < to && r.WordStarts[to-1] >= r.OwnTo[r.At] {
		to--
	}
	return from, to
}
