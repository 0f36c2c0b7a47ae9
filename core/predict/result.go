package predict

import (
	"context"
	"slices"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/dataset"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/label"
	"github.com/batchloom/batchloom/core/work"
)

// A Result is a valid annotation of a whole corpus. It never changes.
type Result struct {
	corpus      *corpus.Corpus
	labels      *label.Labels
	annotations []*label.Annotation // by set; nil for one that was left out
}

// Decode needs every row for each output that has any. What the dataset skipped or cut off has no prediction.
func (p *Predictions) Decode(ctx context.Context, data *dataset.Dataset) (*Result, error) {
	data, err := p.aligned(ctx, data)
	if err != nil {
		return nil, err
	}
	logs := p.logsNow()
	if !slices.ContainsFunc(logs, func(l log) bool { return l.rows > 0 }) && data.Len() > 0 {
		return nil, missing(data, p.outputs[0], logs[0])
	}
	joined := make([]*label.Guesses, len(logs))
	err = work.Each(ctx, len(logs), func(_, k int) error {
		if n := logs[k].rows; n == data.Len() {
			joined[k] = join(data, p.outputs[k], logs[k])
		} else if n > 0 {
			return missing(data, p.outputs[k], logs[k])
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	guesses := map[string]*label.Guesses{}
	for k, output := range p.outputs {
		guesses[output.Name] = joined[k]
	}
	annotations, err := data.Labels.Decode(ctx, data.Corpus, guesses)
	return &Result{data.Corpus, data.Labels, annotations}, err
}

func missing(data *dataset.Dataset, output label.Output, l log) error {
	added := make([]bool, data.Len())
	for _, row := range rowsOf([]log{l}) {
		added[row] = true
	}
	first := slices.Index(added, false)
	return data.Locate(first).Errorf("predictions for %s are missing for %d of the dataset's %d rows, first for row %d; add every batch, without drop_last, and merge the ranks",
		fault.Quote(output.Name), data.Len()-l.rows, data.Len(), first)
}

// join puts the guesses of all rows in the corpus's order.
func join(data *dataset.Dataset, output label.Output, l log) *label.Guesses {
	c, g := data.Corpus, &label.Guesses{Depth: output.Depth}
	starts, total := make([]int, data.Len()), c.Len()
	perExample := output.Layout == label.Example || output.Layout == label.Number
	onText := !perExample && c.WordField() == ""
	if onText {
		g.Bounds, total = make([]int, c.Len()+1), 0
	} else if !perExample {
		total = c.WordBounds()[c.Len()]
	}
	for i := range starts {
		r := data.Row(i)
		switch example := int(r.Sources[r.At]); {
		case perExample:
			starts[i] = example
		case onText:
			starts[i], total = total, total+count(r, output.Layout)
			g.Bounds[example+1], g.Offsets = total, appendOffsets(g.Offsets, r, output.Layout)
		default:
			from, _ := r.OwnWords()
			starts[i] = c.WordBounds()[example] + int(r.FirstWords[r.At]) + from - int(r.WordBounds[r.At])
		}
	}
	for i := 1; i < len(g.Bounds); i++ {
		g.Bounds[i] = max(g.Bounds[i], g.Bounds[i-1])
	}

	if len(l.parts) == 1 && len(l.parts[0].codes) == total*g.Depth && slices.IsSorted(l.parts[0].rows) {
		g.Codes, g.Scores = l.parts[0].codes, l.parts[0].scores
		return g
	}
	if g.Codes = mem.Make[uint32](total * g.Depth); output.Scored {
		g.Scores = mem.Make[float32](total * g.Depth)
	}
	for _, part := range l.parts {
		at := 0
		for _, row := range part.rows {
			end := at + count(data.Row(int(row)), output.Layout)*g.Depth
			if copy(g.Codes[starts[row]*g.Depth:], part.codes[at:end]); output.Scored {
				copy(g.Scores[starts[row]*g.Depth:], part.scores[at:end])
			}
			at = end
		}
	}
	return g
}

// appendOffsets appends the start and end of the row's own pieces, or of its own words.
func appendOffsets(offsets []int32, r dataset.Row, layout label.Layout) []int32 {
	pieces, from, to := r.Offsets[2*r.Bounds[r.At]:], r.OwnFrom[r.At], r.OwnTo[r.At]
	if layout == label.Piece {
		return append(offsets, pieces[2*from:2*to]...)
	}
	first, end := r.OwnWords()
	starts := r.WordStarts[first:end]
	for piece := from; piece < to; piece++ {
		if len(starts) > 0 && starts[0] == piece {
			offsets, starts = append(offsets, pieces[2*piece], 0), starts[1:]
		}
		offsets[len(offsets)-1] = pieces[2*piece+1]
	}
	return offsets
}

// Repairs counts, for each set that was predicted, the changes that made it valid.
func (r *Result) Repairs() map[string]int {
	counts := map[string]int{}
	for k, a := range r.annotations {
		if a != nil {
			counts[r.labels.Sets[k].Name] = len(a.Repairs)
		}
	}
	return counts
}

// Notes lists the repairs, each with its line.
func (r *Result) Notes() []fault.Note {
	notes, locate := []fault.Note{}, r.corpus.LocateWord
	if r.corpus.WordField() == "" {
		locate = r.corpus.Locate
	}
	for k, a := range r.annotations {
		for i := 0; a != nil && i < len(a.Repairs); i++ {
			repair := a.Repairs[i]
			notes = append(notes, fault.Note{Kind: "repaired", Position: locate(repair.At), Detail: r.labels.Sets[k].Name + ": " + repair.Cause})
		}
	}
	return notes
}

// Edits says how the corpus changes to hold the predictions of the named sets, or of all
// if only is nil. It also names the sets whose values gave way to another's in the same field.
func (r *Result) Edits(ctx context.Context, only []string) (edits []corpus.Edit, overruled []string, err error) {
	if only != nil && len(only) == 0 {
		return nil, nil, fault.Argumentf("only= names no label set, so the file would hold no predictions; name one, or leave it out")
	}
	for _, name := range only {
		if !slices.ContainsFunc(r.labels.Sets, func(set label.Set) bool { return set.Name == name }) {
			return nil, nil, fault.Argumentf("there is no label set %s to write", fault.Quote(name))
		}
	}
	chosen := slices.Clone(r.annotations)
	for k, set := range r.labels.Sets {
		if only != nil && !slices.Contains(only, set.Name) {
			chosen[k] = nil
		} else if chosen[k] == nil {
			return nil, nil, fault.Argumentf("nothing was added for %s, so the file's own values would pose as predictions; add it, or name the sets to write with only=",
				fault.Quote(set.Name))
		}
	}
	return r.labels.Edits(ctx, r.corpus, chosen)
}

// Write copies the corpus to a file with the [Result.Edits].
func (r *Result) Write(ctx context.Context, path string, only []string, overwriteSource bool) (overruled []string, err error) {
	edits, overruled, err := r.Edits(ctx, only)
	if err != nil {
		return nil, err
	}
	return overruled, r.corpus.Write(ctx, path, edits, overwriteSource)
}
