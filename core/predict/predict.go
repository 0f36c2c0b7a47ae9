// Package predict takes a model's output back to words, scores and files.
//
// [Predictions] collects the best guesses for each row, in any order. Once every
// row is there, [Predictions.Decode] joins windows into examples and gives a [Result].
package predict

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/batchloom/batchloom/core/dataset"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/label"
)

// Predictions is safe for concurrent use. It does not hold its dataset, and its size
// is that of the rows added, so that one rank's share is cheap to send to another.
type Predictions struct {
	sync.Mutex `snapshot:"-"`

	fingerprint dataset.Fingerprint
	classes     uint64 // a hash of the labels
	outputs     []label.Output
	logs        []log // by output
}

// A log holds one output's guesses in the order that they came.
type log struct {
	parts []part
	rows  int
	added rowSet
}

// A part is the guesses for some rows, one row after another, as [label.Guesses] has them.
type part struct {
	rows   []int64
	codes  []uint32
	scores []float32
}

type rowSet []uint64

func (s rowSet) has(row int64) bool { return s[row/64]>>(row%64)&1 != 0 }
func (s rowSet) flip(row int64)     { s[row/64] ^= 1 << (row % 64) }

// New starts collecting predictions for a dataset. Each method needs the same dataset again.
func New(ctx context.Context, data *dataset.Dataset) (*Predictions, error) {
	if data.Labels == nil {
		return nil, fault.Argumentf("the dataset has no labels, so class ids would mean nothing; for unlabelled input use Dataset(corpus, tokenizer, labels, annotated=False)")
	}
	if data.Corpus == nil {
		return nil, fault.Argumentf("a loaded dataset has no corpus to take predictions back to; use WithCorpus")
	}
	outputs, err := data.Labels.Outputs(ctx, data.Corpus)
	if err != nil {
		return nil, err
	}
	classes, err := data.Labels.MarshalBinary()
	if err != nil {
		return nil, err
	}
	p := &Predictions{fingerprint: data.Fingerprint(), classes: xxh3.Hash(classes), outputs: outputs, logs: make([]log, len(outputs))}
	for k, output := range outputs {
		p.logs[k].added = make(rowSet, data.Len()/64+1)
		if err := checkShape(data, output); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// checkShape refuses a corpus that cannot carry an output. Only unannotated input can have those.
func checkShape(data *dataset.Dataset, output label.Output) error {
	name, c := fault.Quote(output.Name), data.Corpus
	switch kind := data.Labels.Sets[output.Set].Spec.Kind; {
	case output.Layout == label.Example || output.Layout == label.Number:
	case kind == label.Spans && len(c.TextFields()) != 1:
		return fault.Argumentf("%s labels the characters of one raw text; read the corpus with text= naming that field", name)
	case c.WordField() == "" && (data.Schema.Pairs || kind != label.Tags && kind != label.Spans):
		return fault.Argumentf("%s labels words, but the corpus is raw text; split it into words, as in Corpus.from_words", name)
	}
	return nil
}

// Outputs lists the arrays that [Predictions.Add] takes.
func (p *Predictions) Outputs() []label.Output { return p.outputs }

// aligned returns the dataset with the words and offsets that the outputs need.
func (p *Predictions) aligned(ctx context.Context, data *dataset.Dataset) (*dataset.Dataset, error) {
	onPieces := func(o label.Output) bool { return o.Layout == label.FirstPiece || o.Layout == label.Piece }
	if data.Corpus.WordField() == "" && slices.ContainsFunc(p.outputs, onPieces) {
		return data.Aligned(ctx)
	}
	return data, nil
}

// count returns how many values a row predicts.
func count(row dataset.Row, layout label.Layout) int {
	switch layout {
	case label.Piece:
		return int(row.OwnTo[row.At] - row.OwnFrom[row.At])
	case label.FirstPiece, label.Word:
		from, to := row.OwnWords()
		return to - from
	}
	return 1
}

// Add takes a model's output for some rows. If it fails, nothing was added.
func (p *Predictions) Add(ctx context.Context, data *dataset.Dataset, batch Batch) error {
	var names []string
	for _, output := range p.outputs {
		names = append(names, output.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(batch.Outputs)) {
		if !slices.Contains(names, name) {
			return fault.Argumentf("there is no label set %s; name the outputs %s", fault.Quote(name), strings.Join(names, ", "))
		}
	}
	data, err := p.aligned(ctx, data)
	if err != nil {
		return err
	}
	rows, err := batch.rows(data)
	if err != nil {
		return err
	}
	index := make([]int64, len(rows))
	for i, row := range rows {
		index[i] = batch.Index[row.place]
	}
	logs := make([]log, len(p.outputs))
	for k, output := range p.outputs {
		if array, ok := batch.Outputs[output.Name]; ok {
			r := reader{Output: output, batch: &batch, rows: rows, classes: len(data.Labels.Sets[output.Set].Classes), data: data}
			if output.Layout == label.Word && !output.Arcs && logs[k-1].parts != nil {
				r.heads = logs[k-1].parts[0].codes
			}
			if err := r.read(ctx, array); err != nil {
				return err
			}
			logs[k] = log{parts: []part{{index, r.codes, r.scores}}, rows: len(index)}
		}
	}
	return p.append(data, logs)
}

// Merge adds the rows of other predictions for an equal dataset. If it fails, nothing was added.
func (p *Predictions) Merge(data *dataset.Dataset, other *Predictions) error {
	if !other.fingerprint.Matches(p.fingerprint) || other.classes != p.classes {
		return fault.Argumentf("these predictions are for different datasets; build each from the same corpus, tokenizer, labels and options")
	}
	return p.append(data, other.logsNow())
}

// logsNow returns what has been added so far. Later additions leave its parts alone.
func (p *Predictions) logsNow() []log {
	p.Lock()
	defer p.Unlock()
	return slices.Clone(p.logs)
}

func (p *Predictions) append(data *dataset.Dataset, logs []log) error {
	p.Lock()
	defer p.Unlock()
	marked := 0
	for k, row := range rowsOf(logs) {
		if p.logs[k].added.has(row) {
			for k, row := range rowsOf(logs) {
				if marked--; marked >= 0 {
					p.logs[k].added.flip(row)
				}
			}
			return data.Locate(int(row)).Errorf("row %d of the dataset is predicted twice for %s; add each row once, and start new Predictions for each pass",
				row, fault.Quote(p.outputs[k].Name))
		}
		p.logs[k].added.flip(row)
		marked++
	}
	for k, more := range logs {
		p.logs[k].parts = append(p.logs[k].parts, more.parts...)
		p.logs[k].rows += more.rows
	}
	return nil
}

// rowsOf yields each row in the logs, after the number of its output.
func rowsOf(logs []log) iter.Seq2[int, int64] {
	return func(yield func(int, int64) bool) {
		for k := range logs {
			for _, part := range logs[k].parts {
				for _, row := range part.rows {
					if !yield(k, row) {
						return
					}
				}
			}
		}
	}
}
