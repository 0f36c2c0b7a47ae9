package dataset

import (
	"cmp"
	"context"
	"slices"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/tokenize"
)

// Packing fills rows of MaxLength with several examples, for language models.
type Packing string

// The empty Packing leaves each example in a row of its own.
const (
	// Joined runs the examples together, each ending with the end token, and
	// cuts the result into full rows. Examples in a row see each other.
	Joined Packing = "joined"

	// Isolated fits whole examples into rows, each ending with the end token. Positions
	// restart at each, which keeps them apart in a causal model.
	Isolated Packing = "isolated"
)

const blockPieces = 64 << 10

func (e *encoder) checkPacking() error {
	switch pack := e.Options.Pack; {
	case pack == "":
	case pack != Joined && pack != Isolated:
		return fault.Argumentf(`pack must be "joined" or "isolated", not %s`, fault.Quote(string(pack)))
	case e.Options.MaxLength == NoLimit:
		return fault.Argumentf("packing needs the length of a row; give max_length")
	case e.Labels != nil || e.Schema.Pairs || e.Options.Chars != nil || e.overlap > 0:
		return fault.Argumentf("packed rows are for language models, and have no labels, pairs, characters or overlap")
	case pack == Joined && e.Options.wantsEnds() && e.Schema.Tokens.End < 0:
		return errNoEndToken
	}
	return e.CheckIsolation(true)
}

// CheckIsolation refuses isolated rows for a model that would let their examples see each other.
func (d *Dataset) CheckIsolation(numbersSequences bool) error {
	const remedy = `leave the rows unpacked, or use pack="joined", where examples see each other by design`
	switch traits := d.Tokenizer.Traits(); {
	case d.Options.Pack != Isolated:
	case traits.Boundaries == tokenize.ByNothing:
		return fault.Argumentf("a %s model does not keep packed examples apart by position_ids, so they cannot be isolated; %s", traits.Model, remedy)
	case traits.Boundaries == tokenize.BySequence && !numbersSequences:
		return fault.Argumentf(`a %s model has layers that carry a state from one packed example to the next; `+
			`ask for extras=["seq_idx"] if its kernels take that key, or else %s`, traits.Model, remedy)
	}
	return nil
}

// A packer appends packed rows to blocks.
type packer struct {
	schema *Schema
	blocks []Block
	open   *Block // the last block, while its last row is not full
}

// pack replaces the dataset's rows with packed ones.
func (d *Dataset) pack(ctx context.Context) error {
	p := &packer{schema: &d.Schema}
	length := d.Options.MaxLength
	if d.Options.Pack == Joined {
		for i := 0; i < d.Len() && ctx.Err() == nil; i++ {
			p.join(d.Row(i), length, d.Options.wantsEnds())
		}
	} else {
		rows, err := d.Ended()
		if err != nil {
			return err
		}
		for _, bin := range bestFit(rows.Lengths(), length) {
			for _, i := range bin {
				p.isolate(rows.Row(i))
			}
			p.endRow()
		}
	}
	p.endRow()
	d.Schema.Pack, d.Schema.Offsets = d.Options.Pack, false
	d.setBlocks(p.blocks)
	return ctx.Err()
}

func (p *packer) isolate(row EndedRow) {
	pieces := row.Size()
	if row.Ends {
		pieces--
	}
	if p.add(row.Row, 0, pieces); row.Ends {
		p.open.IDs = append(p.open.IDs, p.schema.Tokens.End)
	}
	for position := range int32(row.Size()) {
		p.open.Positions = append(p.open.Positions, position)
	}
}

func (p *packer) join(row Row, length int, ends bool) {
	ids := row.Pieces(row.IDs)
	size := len(ids)
	if ends && (size == 0 || ids[size-1] != p.schema.Tokens.End) {
		size++
	}
	for from := 0; from < size; {
		to := min(size, from+length-p.used())
		if p.add(row, min(from, len(ids)), min(to, len(ids))); to > len(ids) {
			p.open.IDs = append(p.open.IDs, p.schema.Tokens.End)
		}
		if from = to; p.used() == length {
			p.endRow()
		}
	}
}

// used returns the length of the open row.
func (p *packer) used() int {
	if p.open == nil {
		return 0
	}
	return len(p.open.IDs) - int(p.open.Bounds[len(p.open.Bounds)-1])
}

// add appends pieces from to to of a row. A packed row's source is that of its first piece.
func (p *packer) add(row Row, from, to int) {
	if p.open == nil {
		if n := len(p.blocks); n == 0 || len(p.blocks[n-1].IDs) >= blockPieces {
			p.blocks = append(p.blocks, Block{Bounds: []int32{0}})
		}
		p.open = &p.blocks[len(p.blocks)-1]
		p.open.Sources = append(p.open.Sources, row.Sources[row.At])
	}
	if p.schema.Words {
		starts := row.WordStarts[row.WordBounds[row.At]:row.WordBounds[row.At+1]]
		first, _ := slices.BinarySearch(starts, int32(from))
		for shift := int32(p.used() - from); first < len(starts) && int(starts[first]) < to; first++ {
			p.open.WordStarts = append(p.open.WordStarts, starts[first]+shift)
		}
	}
	p.open.IDs = append(p.open.IDs, row.Pieces(row.IDs)[from:to]...)
}

func (p *packer) endRow() {
	b := p.open
	if b == nil {
		return
	}
	b.FirstWords, b.OwnFrom, b.OwnTo = append(b.FirstWords, 0), append(b.OwnFrom, 0), append(b.OwnTo, int32(p.used()))
	b.Bounds = append(b.Bounds, int32(len(b.IDs)))
	if p.schema.Words {
		if b.WordBounds == nil {
			b.WordBounds = []int32{0}
		}
		b.WordBounds = append(b.WordBounds, int32(len(b.WordStarts)))
	}
	p.open = nil
}

// bestFit puts each row, longest first, into the fullest bin that has room.
func bestFit(lengths []int32, capacity int) (bins [][]int) {
	rows := make([]int, len(lengths))
	for i := range rows {
		rows[i] = i
	}
	slices.SortFunc(rows, func(a, b int) int { return cmp.Or(cmp.Compare(lengths[b], lengths[a]), cmp.Compare(a, b)) })

	withRoom := map[int][]int{} // bins, by the room that they have left
	var rooms []int             // its keys, sorted
	for _, row := range rows {
		bin, room := len(bins), capacity
		if at, _ := slices.BinarySearch(rooms, int(lengths[row])); at < len(rooms) {
			room = rooms[at]
			stack := withRoom[room]
			if bin, withRoom[room] = stack[len(stack)-1], stack[:len(stack)-1]; len(stack) == 1 {
				rooms = slices.Delete(rooms, at, at+1)
			}
		} else {
			bins = append(bins, nil)
		}
		bins[bin] = append(bins[bin], row)
		room -= int(lengths[row])
		if at, found := slices.BinarySearch(rooms, room); !found {
			rooms = slices.Insert(rooms, at, room)
		}
		withRoom[room] = append(withRoom[room], bin)
	}
	return bins
}
