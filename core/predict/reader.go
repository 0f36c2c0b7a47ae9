package predict

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/batchloom/batchloom/core/dataset"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/label"
	"github.com/batchloom/batchloom/core/label/tree"
	"github.com/batchloom/batchloom/core/work"
)

// A reader picks the best guesses out of one array of a batch.
type reader struct {
	label.Output
	data    *dataset.Dataset
	batch   *Batch
	rows    []row
	classes int
	heads   []uint32 // for relations: those of the same rows, if they came too

	form   form
	width  int   // cells in a row
	size   int   // values in a cell
	starts []int // by row: its first value among the batch's; then their number

	codes  []uint32 // the result
	scores []float32
}

// A form is what an array's cells hold.
type form int

const (
	ids          form = iota
	numbers           // the value itself
	classScores       // a score per class
	arcScores         // a score per head
	perArcScores      // a score per head and class
)

// Fewer values than this are not worth a goroutine.
const chunkValues = 1 << 16

func (r *reader) read(ctx context.Context, a Array) error {
	if err := r.measure(a); err != nil {
		return err
	}
	if r.codes = mem.Make[uint32](r.starts[len(r.rows)] * r.Depth); r.Scored {
		r.scores = mem.Make[float32](len(r.codes))
	}
	switch {
	case len(a.Singles) > 0:
		return readAll(ctx, r, a.Singles)
	case len(a.Doubles) > 0:
		return readAll(ctx, r, a.Doubles)
	}
	return readAll(ctx, r, a.Ints)
}

// measure tells an array's form by its shape, and checks that the rows fit it.
func (r *reader) measure(a Array) error {
	r.starts, r.width, r.size = make([]int, len(r.rows)+1), 1, 1
	axes, needed, unit := 2, 0, "pieces"
	for i, row := range r.rows {
		n := count(row.Row, r.Layout)
		if r.starts[i+1] = r.starts[i] + n; r.Layout != label.Word {
			n = row.shift + row.Len()
		}
		needed = max(needed, n)
	}
	switch {
	case r.Layout == label.Example || r.Layout == label.Number:
		axes = 1
	case r.Layout == label.Word:
		unit = "words"
	case r.batch.Mask != nil:
		needed = r.batch.Mask.Shape[1]
	}

	fits := a.isWhole() && len(a.Shape) >= axes && a.Shape[0] == len(r.batch.Index) && (axes == 1 || a.Shape[1] >= needed)
	if fits {
		if axes == 2 {
			r.width = a.Shape[1]
		}
		switch inner := a.Shape[axes:]; {
		case r.Layout == label.Number:
			r.form, fits = numbers, len(inner) == 0 || len(inner) == 1 && inner[0] == 1
		case len(inner) == 0:
			r.form, fits = ids, len(a.Singles)+len(a.Doubles) == 0
		case r.Arcs:
			r.form, r.size, fits = arcScores, inner[0], len(inner) == 1 && inner[0] == 1+r.width
		case len(inner) == 1:
			r.form, r.size, fits = classScores, inner[0], r.scoresClasses(inner[0])
		default:
			r.form, r.size = perArcScores, inner[0]*inner[1]
			fits = r.Layout == label.Word && len(inner) == 2 && inner[0] == 1+r.width && r.scoresClasses(inner[1])
			if fits && len(r.heads) < r.starts[len(r.rows)] {
				return fault.Argumentf("%s has scores for every arc, so it needs the heads; add both at once", fault.Quote(r.Name))
			}
		}
	}
	if fits {
		return r.checkSide()
	}
	shape, last := fmt.Sprintf("%d rows", len(r.batch.Index)), fmt.Sprintf("%d classes", r.classes)
	if axes == 2 {
		shape += fmt.Sprintf(" × at least %d %s", needed, unit)
	}
	if r.Arcs {
		last = "1 + words, the root first"
	}
	wanted := fmt.Sprintf("integer ids of %s, or scores with a last axis of %s", shape, last)
	if r.Layout == label.Number {
		wanted = "a number for each of " + shape
	}
	return fault.Argumentf("the output for %s has the shape %v; give %s", fault.Quote(r.Name), a.Shape, wanted)
}

// checkSide refuses output on pieces if nothing says where its padding is.
func (r *reader) checkSide() error {
	isPadded := func(row row) bool { return row.Len() < r.width }
	if r.batch.Left && r.batch.Mask == nil && (r.Layout == label.FirstPiece || r.Layout == label.Piece) && slices.ContainsFunc(r.rows, isPadded) {
		return fault.Argumentf("these rows were padded on the left, and the output does not show by how much; " +
			"give add the batch itself, whose attention_mask does, or predict without pad_left")
	}
	return nil
}

// scoresClasses reports whether n scores are one for each class that the model can know.
func (r *reader) scoresClasses(n int) bool {
	return n == r.classes || n == r.classes-1 && r.data.Labels.Sets[r.Set].Spare
}

func readAll[T tree.Score](ctx context.Context, r *reader, values []T) error {
	step := max(1, chunkValues/max(1, r.width*r.size))
	chunks := (len(r.rows) + step - 1) / step
	workers := make([]rowReader[T], work.Workers(chunks))
	return work.Each(ctx, chunks, func(worker, chunk int) error {
		w := workers[worker]
		w.reader = r
		for i := chunk * step; i < min((chunk+1)*step, len(r.rows)); i++ {
			rowValues := values[r.rows[i].place*r.width*r.size:][:r.width*r.size]
			if cause := w.readRow(i, rowValues); cause != "" {
				return r.data.Locate(int(r.batch.Index[r.rows[i].place])).Errorf("the output for %s has %s", fault.Quote(r.Name), cause)
			}
		}
		workers[worker] = w
		return nil
	})
}

// A rowReader is a reader with one worker's scratch space.
type rowReader[T tree.Score] struct {
	*reader
	cells []int
}

const notANumber = "NaN for this example; check that the model has not diverged"

// readRow fills row i's guesses, or says what is wrong with its values.
func (r *rowReader[T]) readRow(i int, values []T) (cause string) {
	first := r.starts[i]
	codes := r.codes[first*r.Depth : r.starts[i+1]*r.Depth]
	if r.form == arcScores {
		if !tree.Best(mem.Cast[int32](codes), values, r.size) {
			return notANumber
		}
		for word := range codes {
			codes[word]++
		}
		return ""
	}
	r.cells = cells(r.cells[:0], r.rows[i], r.Layout)
	if r.form == ids {
		return r.readIDs(values, codes)
	}
	for k, cell := range r.cells {
		scores := values[cell*r.size:][:r.size]
		if r.form == perArcScores {
			head := int(r.heads[first+k]) - 1
			if head < 0 {
				continue
			}
			classes := r.size / (1 + r.width)
			scores = scores[min(head, r.width)*classes:][:classes]
		}
		best, ok := pickBest(codes[k*r.Depth:][:r.Depth], scores)
		if !ok {
			return notANumber
		}
		if r.form == numbers && math.Abs(float64(best[0])) > math.MaxFloat32 {
			return "an infinite number for this example; check that the model has not diverged"
		}
		for rank := 0; r.Scored && rank < r.Depth; rank++ {
			r.scores[(first+k)*r.Depth+rank] = float32(best[rank])
		}
	}
	return ""
}

func (r *rowReader[T]) readIDs(values []T, codes []uint32) (cause string) {
	limit, depth := uint64(r.classes), r.Depth
	if r.Arcs {
		limit = math.MaxInt32 // a head past the sentence's end is repaired
	}
	for k, cell := range r.cells {
		switch id := int64(values[cell]); {
		case uint64(id) < limit:
			codes[k*depth] = uint32(id + 1)
		case id == label.Ignore:
		case r.Arcs:
			return fmt.Sprintf("the head %d; give a word's number, 0 for the root, or %d for no prediction", id, label.Ignore)
		default:
			return fmt.Sprintf("the id %d, and there are %d classes; give an id from 0, or %d for no prediction", id, r.classes, label.Ignore)
		}
	}
	return ""
}

// pickBest fills codes with the classes that score highest, the first on ties.
// It returns their scores, and whether all scores are numbers.
func pickBest[T tree.Score](codes []uint32, scores []T) (best [label.MaxDepth]T, ok bool) {
	var least T // that a score must beat, once the codes are full
	n := 0
	for id, score := range scores {
		if score <= least && n == len(codes) {
			continue
		}
		if math.IsNaN(float64(score)) {
			return best, false
		}
		n = min(n+1, len(codes))
		at := n - 1
		for ; at > 0 && best[at-1] < score; at-- {
			best[at], codes[at] = best[at-1], codes[at-1]
		}
		best[at], codes[at] = score, uint32(id+1)
		least = best[n-1]
	}
	return best, true
}
