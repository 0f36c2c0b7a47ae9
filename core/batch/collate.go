package batch

import (
	"context"
	"reflect"
	"runtime"
	"slices"
	"sync"

	"github.com/batchloom/batchloom/core/dataset"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/label"
)

// Shape says which arrays a batch has, and how they are padded.
type Shape struct {
	Extras        []string `json:"extras"`
	PadToMultiple int      `json:"pad_to_multiple"`
	PadTo         int      `json:"pad_to"` // a fixed width
	PadLeft       bool     `json:"pad_left"`

	Objective Objective `json:"objective"`
	MaskRate  float64   `json:"mask_rate"` // the share of pieces or words that are hidden
	Seed      uint64    `json:"seed"`      // for that choice
}

// width returns the padded width for a longest row of n pieces.
func (s *Shape) width(n int) int {
	step := max(1, s.PadToMultiple)
	return (max(n, s.PadTo) + step - 1) / step * step
}

// A Collator pads a dataset's rows into batches. It is a [Source].
type Collator struct {
	data    *dataset.Dataset
	rows    *dataset.Ended // the data's, as the objective wants them
	shape   Shape
	columns []column
	masker  *masker
}

// An axis is what a column has a value for, in each row.
type axis int

const (
	perRow axis = iota
	perPiece
	perWord
	perChar
	perBound // of the sequences in a whole batch
	axes
)

// A column is one array of a batch.
type column struct {
	Key
	axis     axis
	pad      *padding
	isLabels bool
	fill     func(cells []int64, r *row) // cells is the row's, from its first piece or word

	fillWhole func(cells, bounds []int64) // instead, for a key of the whole batch; see [sequenceBounds]
}

// A row is a dataset's row in its place in a batch.
type row struct {
	dataset.EndedRow
	index              int64
	from, to           int32 // its pieces in the block
	firstWord, endWord int   // its own words in the block
	shift              int   // the padding on its left
}

// pieces counts those that come from the block, and size the end token too.
func (r *row) pieces() int { return int(r.to - r.from) }

func (r *row) size() int {
	if r.Ends {
		return r.pieces() + 1
	}
	return r.pieces()
}

// NewCollator checks that a shape suits a dataset.
func NewCollator(ctx context.Context, data *dataset.Dataset, shape Shape) (c *Collator, err error) {
	if shape.needsAlignment(&data.Schema) {
		if data, err = data.Aligned(ctx); err != nil {
			return nil, err
		}
	}
	if c, err = newCollator(data, shape); err != nil {
		return nil, err
	}
	return c, c.checkWidths(0)
}

const maxWidth = 1 << 24

func newCollator(data *dataset.Dataset, shape Shape) (c *Collator, err error) {
	if data.Schema.Tokens.Pad < 0 {
		return nil, fault.Argumentf(`the tokenizer has no pad token; choose one, as in Tokenizer.load(..., pad_token="<|endoftext|>")`)
	}
	if shape.PadTo > maxWidth || shape.PadToMultiple > maxWidth {
		return nil, fault.Argumentf("batches cannot be padded to more than %d pieces", maxWidth)
	}
	if err := data.CheckIsolation(slices.Contains(shape.Extras, "seq_idx")); err != nil {
		return nil, err
	}
	c = &Collator{shape: shape, masker: newMasker(&data.Schema, &shape)}
	if c.columns, err = columnsOf(&data.Schema, &shape); err != nil {
		return nil, err
	}
	return c.over(data)
}

// over returns the same collator for other rows with the same schema.
func (c *Collator) over(data *dataset.Dataset) (_ *Collator, err error) {
	other := *c
	if other.data, other.rows = data, data.AsTheyAre(); c.shape.Objective == Causal {
		other.rows, err = data.Ended()
	}
	return &other, err
}

// checkWidths refuses a row that is too long for a fixed width, or for a budget if there is one.
func (c *Collator) checkWidths(maxTokens int) error {
	option, most := "max_tokens", maxTokens
	if fixed := c.shape.width(0); c.shape.PadTo > 0 && (most == 0 || fixed <= most) {
		option, most = "pad_to", fixed
	}
	if most == 0 {
		return nil
	}
	for i, width := range c.Widths() {
		if int(width) > most {
			return c.data.Locate(c.rows.Row(i).Number).Errorf("a row is %d pieces wide, more than %s=%d; raise that, or lower the dataset's max_length", width, option, most)
		}
	}
	return nil
}

// Len returns the number of rows, which end tokens can make greater than the dataset's.
func (c *Collator) Len() int { return c.rows.Len() }

// Keys describes the arrays of a batch.
func (c *Collator) Keys() []Key {
	keys := make([]Key, len(c.columns))
	for k, column := range c.columns {
		keys[k] = column.Key
	}
	return keys
}

// Widths returns the width that each row would be padded to by itself.
func (c *Collator) Widths() []int32 {
	widths := c.rows.Lengths()
	for i, length := range widths {
		widths[i] = int32(c.shape.width(int(length)))
	}
	return widths
}

// Fingerprint identifies the dataset.
func (c *Collator) Fingerprint() dataset.Fingerprint { return c.data.Fingerprint() }

// Collate makes a batch of the given rows.
func (c *Collator) Collate(_ context.Context, index []int64, epoch int) (*Batch, error) {
	return c.collateRows(index, epoch, c.rows.Peek)
}

// collateRows makes a batch of the rows that find gives for an index.
func (c *Collator) collateRows(index []int64, epoch int, find func(int) dataset.EndedRow) (*Batch, error) {
	rows := scratchRows.Get().(*[]row)
	for _, n := range index {
		// A filler borrows the first row's pieces, since models cannot take an empty row.
		r := row{EndedRow: find(max(int(n), 0)), index: Filler}
		if n != Filler {
			r.index = int64(r.Number)
		}
		*rows = append(*rows, r)
	}
	b, err := c.collateIntact(*rows, epoch)
	clear(*rows)
	*rows = (*rows)[:0]
	scratchRows.Put(rows)
	return b, err
}

var scratchRows = sync.Pool{New: func() any { return new([]row) }}

// Single makes a batch of one row. That needs no padding, and so no pad token.
func Single(data *dataset.Dataset, index int) ([]Key, *Batch, error) {
	columns, err := columnsOf(&data.Schema, &Shape{})
	if err != nil {
		return nil, nil, err
	}
	c := &Collator{data: data, rows: data.AsTheyAre(), columns: columns}
	b, err := Gather([]*Collator{c}, []int64{int64(index)}, 0)
	return c.Keys(), b, err
}

// Gather makes a batch of rows from several datasets: row index[i] of from[i]'s.
func Gather(from []*Collator, index []int64, epoch int) (*Batch, error) {
	if len(index) == 0 || len(from) != len(index) {
		return nil, fault.Argumentf("a batch needs at least one row, and a dataset for each")
	}
	rows := make([]row, 0, len(index))
	for i, c := range from {
		switch {
		case index[i] < 0 || index[i] >= int64(c.data.Len()):
			return nil, fault.Argumentf("there is no row %d among %d", index[i], c.data.Len())
		case i > 0 && c != from[i-1] && !c.isLike(from[0]):
			return nil, fault.Argumentf("these examples come from datasets with different tokenizers or labels, and cannot share a batch")
		}
		for at, end := c.rows.Find(int(index[i])); at < end; at++ {
			rows = append(rows, row{EndedRow: c.rows.Row(at), index: index[i]})
		}
	}
	return from[0].collateIntact(rows, epoch)
}

func (c *Collator) isLike(other *Collator) bool {
	a, b := c.data, other.data
	return reflect.DeepEqual(a.Schema, b.Schema) && reflect.DeepEqual(a.Labels, b.Labels) && reflect.DeepEqual(c.shape, other.shape)
}

// locate finds the rows' pieces and words. Shuffled rows miss the cache in every
// array, so each loop only loads, and the misses of all rows overlap.
func (c *Collator) locate(rows []row) {
	schema := &c.data.Schema
	var touched int32
	for i := range rows {
		r := &rows[i]
		r.from, r.to = r.Bounds[r.At], r.Bounds[r.At+1]
		if schema.Words {
			r.firstWord, r.endWord = int(r.WordBounds[r.At]), int(r.WordBounds[r.At+1])
		}
		if schema.Words || c.shape.Objective == Causal {
			touched += r.OwnFrom[r.At] + r.OwnTo[r.At]
		}
		if c.rows.AddsEnds() {
			touched += int32(r.Sources[r.At])
		}
	}
	for i := range rows {
		r := &rows[i]
		touched += touch(r.IDs[r.from:r.to]) + touch(r.WordStarts[r.firstWord:r.endWord])
		for k, key := range schema.Keys {
			if key.Layout == label.FirstPiece {
				touched += touch(r.Labels[k][r.firstWord:r.endWord])
			}
		}
	}
	runtime.KeepAlive(touched)
	for i := range rows {
		r := &rows[i]
		if r.Settle(); r.Cut {
			r.to--
		}
		if r.index == Filler {
			r.endWord = r.firstWord
		} else if schema.Words {
			r.firstWord, r.endWord = r.OwnWords()
			if r.Cut && r.endWord > r.firstWord && r.WordStarts[r.endWord-1] == r.to-r.from {
				r.endWord--
			}
		}
	}
}

func touch(values []int32) int32 {
	if len(values) == 0 {
		return 0
	}
	return values[0] + values[len(values)/2] + values[len(values)-1]
}

// collateIntact refuses rows whose saved file was damaged, before or while they were read.
func (c *Collator) collateIntact(rows []row, epoch int) (*Batch, error) {
	intact := func() (err error) {
		for i := 0; i < len(rows) && err == nil; i++ {
			err = rows[i].Intact()
		}
		return err
	}
	if err := intact(); err != nil {
		return nil, err
	}
	return c.collate(rows, epoch), intact()
}

func (c *Collator) collate(rows []row, epoch int) *Batch {
	c.locate(rows)
	widths := [axes]int{perRow: 1}
	for i := range rows {
		r := &rows[i]
		widths[perPiece] = max(widths[perPiece], r.size())
		widths[perWord] = max(widths[perWord], r.endWord-r.firstWord)
		if c.data.Schema.Chars {
			widths[perChar] = max(widths[perChar], int(r.CharBounds[r.At+1]-r.CharBounds[r.At]))
		}
	}
	widths[perPiece] = c.shape.width(widths[perPiece])
	if c.shape.PadLeft {
		for i := range rows {
			rows[i].shift = widths[perPiece] - rows[i].size()
		}
	}

	var bounds []int64
	if c.data.Schema.Pack == dataset.Isolated {
		bounds = sequenceBounds(rows, widths[perPiece])
		widths[perBound] = len(bounds)
	}

	b := newBatch(len(rows), len(c.columns), func(k int) (width, bytes int) {
		column := &c.columns[k]
		return widths[column.axis], 8 * column.cells(len(rows), widths[column.axis])
	})
	index := b.Index()
	for i := range rows {
		index[i] = rows[i].index
	}
	for k := range c.columns {
		column := &c.columns[k]
		cells := b.Int64s(k)[:column.cells(len(rows), widths[column.axis])]
		if column.pad.fill(cells); column.PerBatch {
			column.fillWhole(cells, bounds)
		} else {
			column.fillRows(cells, rows)
		}
		if column.DType == "float32" || column.DType == "int32" {
			narrow(cells)
		}
	}
	if c.masker != nil {
		var units []span
		for i := range rows {
			if r := &rows[i]; r.index != Filler {
				start := i*widths[perPiece] + r.shift
				units = c.masker.hide(b.Int64s(0)[start:], b.Int64s(len(c.columns) - 1)[start:], r, epoch, units)
			}
		}
	}
	for k := range c.columns {
		if column := &c.columns[k]; column.isLabels {
			if b.Unlabelled = column.countLabels(b, k, 1) == 0; !b.Unlabelled {
				break
			}
		}
	}
	return b
}

// cells returns the column's number of values in a batch.
func (c *column) cells(rows, width int) int {
	if c.PerBatch {
		return width
	}
	return rows * width * c.depth()
}

func (c *column) fillRows(cells []int64, rows []row) {
	depth, stride := c.depth(), len(cells)/len(rows)
	for i := range rows {
		start := i * stride
		if c.axis == perPiece {
			start += rows[i].shift * depth
		}
		c.fill(cells[start:(i+1)*stride], &rows[i])
	}
}

// countLabels counts the labelled cells of the batch's array k, up to enough.
func (c *column) countLabels(b *Batch, k, enough int) (n int) {
	if c.DType == "float32" {
		return b.Rows
	}
	for _, cell := range b.Int64s(k)[:b.Rows*b.Arrays[k].Width] {
		if cell != label.Ignore {
			if n++; n == enough {
				break
			}
		}
	}
	return n
}

// depth returns how many values the column has for each piece, word or row.
func (c *column) depth() int {
	if len(c.Shape) == 2 {
		return c.Shape[1]
	}
	return 1
}

// narrow packs the low halves of the cells together, in place.
func narrow(cells []int64) {
	halves := mem.Cast[int32](cells)
	for i, cell := range cells {
		halves[i] = int32(cell)
	}
}

// padding is a run of one value, to be copied from. nil is zeros.
type padding [512]int64

func padWith(value int) *padding {
	if value == 0 {
		return nil
	}
	return (*padding)(slices.Repeat([]int64{int64(value)}, len(padding{})))
}

func (p *padding) fill(cells []int64) {
	if p == nil {
		clear(cells)
		return
	}
	for len(cells) > 0 {
		cells = cells[copy(cells, p[:]):]
	}
}

var unlabelled = sync.OnceValue(func() *padding { return padWith(label.Ignore) })
