package predict

import (
	"math"
	"slices"

	"github.com/batchloom/batchloom/core/dataset"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/label"
)

// An Array is a model's output in row-major order, held in one of three types.
type Array struct {
	Shape   []int
	Ints    []int64
	Singles []float32
	Doubles []float64
}

func (a *Array) isWhole() bool {
	size := 1
	for _, n := range a.Shape {
		size *= max(n, 0)
	}
	return size == max(len(a.Ints), len(a.Singles), len(a.Doubles))
}

// A Batch is a model's output for some rows of a dataset.
type Batch struct {
	Index   []int64          // the rows' numbers; -1 is a filler
	Mask    *Array           // the attention mask; without it, padding is taken to be on the right
	Left    bool             // without a mask: the padding may be on the left after all
	Outputs map[string]Array // by the name of their [label.Output]
}

// A row is a dataset's row in its place in a batch.
type row struct {
	dataset.Row
	place int
	shift int // the padding on its left
}

// rows lists the batch's rows, fillers aside.
func (b *Batch) rows(data *dataset.Dataset) ([]row, error) {
	if len(b.Outputs) == 0 {
		return nil, fault.Argumentf("the output is empty; give an array for each label set")
	}
	if m := b.Mask; m != nil && (len(m.Shape) != 2 || m.Shape[0] != len(b.Index) || len(m.Ints) != m.Shape[0]*m.Shape[1]) {
		return nil, fault.Argumentf("the attention mask must be integers, with a row for each of the %d indexes", len(b.Index))
	}
	rows := make([]row, 0, len(b.Index))
	for place, index := range b.Index {
		if index == -1 {
			continue
		}
		if index < 0 || index >= int64(data.Len()) {
			return nil, fault.Argumentf("there is no row %d among the dataset's %d; make the Predictions for the dataset that the batches come from", index, data.Len())
		}
		r := row{Row: data.Row(int(index)), place: place}
		if b.Mask != nil {
			mask := b.Mask.Ints[place*b.Mask.Shape[1]:][:b.Mask.Shape[1]]
			r.shift = max(0, slices.Index(mask, 1))
			if end := r.shift + r.Len(); end > len(mask) || r.Len() > 0 && mask[end-1] == 0 || end < len(mask) && mask[end] != 0 {
				return nil, fault.Argumentf("row %d has %d pieces, unlike its attention mask; make the Predictions for the dataset that the batches come from", index, r.Len())
			}
		}
		rows = append(rows, r)
	}
	return rows, nil
}

// CheckOrder tests that a trainer kept a dataset's rows in order and padded on the right, as
// whole outputs must be: one of the arrays of labels that it collected must be the dataset's first.
func CheckOrder(data *dataset.Dataset, labels []Array) error {
	if len(data.Schema.Keys) == 0 || len(labels) == 0 || slices.ContainsFunc(labels, func(a Array) bool { return holdsLabels(data, a) }) {
		return nil
	}
	return fault.Argumentf("the labels that came with the predictions are not this dataset's, in order and padded on the right; " +
		"use the evaluation dataset's own compute_metrics, and evaluate without grouping by length, padding on the left, dataloader_drop_last or eval_do_concat_batches=False")
}

func holdsLabels(data *dataset.Dataset, a Array) bool {
	if len(a.Shape) == 0 || a.Shape[0] != data.Len() {
		return false
	}
	layout := data.Schema.Keys[0].Layout
	for i := range data.Len() {
		r := data.Row(i)
		if layout == label.Number {
			if len(a.Singles) == data.Len() && a.Singles[i] != math.Float32frombits(uint32(r.Labels[0][r.At])) {
				return false
			}
			continue
		}
		width := len(a.Ints) / data.Len()
		first := r.At
		switch layout {
		case label.Piece:
			first = int(r.Bounds[r.At] + r.OwnFrom[r.At])
		case label.FirstPiece, label.Word:
			first, _ = r.OwnWords()
		}
		for k, cell := range cells(nil, row{Row: r}, layout) {
			if cell >= width || a.Ints[i*width+cell] != int64(r.Labels[0][first+k]) {
				return false
			}
		}
	}
	return true
}

// cells appends the place, in a padded row, of each value that the row predicts.
func cells(places []int, r row, layout label.Layout) []int {
	if layout == label.FirstPiece {
		from, to := r.OwnWords()
		for _, start := range r.WordStarts[from:to] {
			places = append(places, r.shift+int(start))
		}
		return places
	}
	first := 0
	if layout == label.Piece {
		first = r.shift + int(r.OwnFrom[r.At])
	}
	for i := range count(r.Row, layout) {
		places = append(places, first+i)
	}
	return places
}
