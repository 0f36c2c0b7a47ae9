package predict

import (
	"context"
	"fmt"
	"math"

	"github.com/batchloom/batchloom/core/dataset"
	"github.com/batchloom/batchloom/core/fault"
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
	heads   []label.Guess // for relations: those of the same rows, if they came too

	form   form
	width  int   // cells in a row
	size   int   // values in a cell
	starts []int // by row: its first value among the batch's; then their number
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

func (r *reader) read(ctx context.Context, a Array) ([]label.Guess, error) {
	if err := r.measure(a); err != nil {
		return nil, err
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
			r.form, r.size, fits = classScores, inner[0], inner[0] == r.classes
		default:
			r.form, r.size = perArcScores, inner[0]*inner[1]
			fits = r.Layout == label.Word && len(inner) == 2 && inner[0] == 1+r.width && inner[1] == r.classes
			if fits && len(r.heads) < r.starts[len(r.rows)] {
				return fault.Argumentf("%s has scores for every arc, so it needs the heads; add both at once", fault.Quote(r.Name))
			}
		}
	}
	if fits {
		return nil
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

func readAll[T tree.Score](ctx context.Context, r *reader, values []T) ([]label.Guess, error) {
	guesses := make([]label.Guess, r.starts[len(r.rows)]*r.Depth)
	step := max(1, chunkValues/max(1, r.width*r.size))
	chunks := (len(r.rows) + step - 1) / step
	workers := make([]rowReader[T], work.Workers(chunks))
	return guesses, work.Each(ctx, chunks, func(worker, chunk int) error {
		w := workers[worker]
		w.reader = r
		for i := chunk * step; i < min((chunk+1)*step, len(r.rows)); i++ {
			rowValues := values[r.rows[i].place*r.width*r.size:][:r.width*r.size]
			if cause := w.readRow(i, rowValues, guesses[r.starts[i]*r.Depth:r.starts[i+1]*r.Depth]); cause != "" {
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
	decoder tree.Decoder[T]
	tree    []int32
	cells   []int
}

const notANumber = "NaN for this example; check that the model has not diverged"

// readRow fills row i's guesses, or says what is wrong with its values.
func (r *rowReader[T]) readRow(i int, values []T, guesses []label.Guess) (cause string) {
	if r.form == arcScores {
		r.tree = append(r.tree[:0], make([]int32, len(guesses))...)
		if !r.decoder.Decode(r.tree, values, r.size) {
			return notANumber
		}
		for word, head := range r.tree {
			guesses[word].ID = head
		}
		return ""
	}
	for k := range guesses {
		guesses[k].ID = label.Ignore
	}
	r.cells = cells(r.cells[:0], r.rows[i], r.Layout)
	if r.form == ids {
		return r.readIDs(values, guesses)
	}
	for k, cell := range r.cells {
		scores := values[cell*r.size:][:r.size]
		if r.form == perArcScores {
			head := int(r.heads[r.starts[i]+k].ID)
			if head < 0 {
				continue
			}
			scores = scores[min(head, r.width)*r.classes:][:r.classes]
		}
		if !pickBest(guesses[k*r.Depth:][:r.Depth], scores) {
			return notANumber
		}
	}
	return ""
}

func (r *rowReader[T]) readIDs(values []T, guesses []label.Guess) (cause string) {
	limit := int64(r.classes)
	if r.Arcs {
		limit = math.MaxInt32 // a head past the sentence's end is repaired
	}
	for k, cell := range r.cells {
		id := int64(values[cell])
		if uint64(id) >= uint64(limit) && id != label.Ignore {
			if r.Arcs {
				return fmt.Sprintf("the head %d; give a word's number, 0 for the root, or %d for no prediction", id, label.Ignore)
			}
			return fmt.Sprintf("the id %d, and there are %d classes; give an id from 0, or %d for no prediction", id, r.classes, label.Ignore)
		}
		guesses[k*r.Depth].ID = int32(id)
	}
	return ""
}

// pickBest fills guesses with the highest scores, the first on ties. It reports whether all are numbers.
func pickBest[T tree.Score](guesses []label.Guess, scores []T) bool {
	var top [label.MaxDepth]T
	var least T // that a score must beat, once the guesses are full
	n := 0
	for id, score := range scores {
		if score <= least && n == len(guesses) {
			continue
		}
		if math.IsNaN(float64(score)) {
			return false
		}
		n = min(n+1, len(guesses))
		at := n - 1
		for ; at > 0 && top[at-1] < score; at-- {
			top[at], guesses[at] = top[at-1], guesses[at-1]
		}
		top[at], guesses[at] = score, label.Guess{ID: int32(id), Score: float32(score)}
		least = top[n-1]
	}
	return true
}
