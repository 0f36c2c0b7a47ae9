package dataset

import (
	"context"
	"encoding/json"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/label"
)

// A Report says what a dataset holds, and what was skipped, cut or replaced on the way.
type Report struct {
	Examples      int          `json:"examples"`
	Rows          int          `json:"rows"`
	Words         int          `json:"words"`  // pre-split words that the rows own
	Pieces        int          `json:"pieces"` // special tokens included
	UnknownPieces int          `json:"unknown_pieces"`
	Notes         []fault.Note `json:"notes"`

	// Unannotated counts, for each key with a label per word, the words that have none.
	Unannotated map[string]int `json:"unannotated"`
}

// Report counts the dataset.
func (d *Dataset) Report(ctx context.Context) (*Report, error) {
	if d.Corpus == nil {
		r := new(Report)
		return r, json.Unmarshal(d.savedReport, r)
	}
	notes, err := d.Corpus.Notes(ctx)
	r := &Report{Examples: d.Corpus.Len(), Rows: d.Len(), Notes: append(append([]fault.Note{}, notes...), d.notes...), Unannotated: map[string]int{}}
	for i := range d.blocks {
		b := &d.blocks[i]
		r.Pieces += len(b.IDs)
		for at := range b.Sources {
			row := Row{b, at}
			r.UnknownPieces += count(row.Pieces(b.IDs)[b.OwnFrom[at]:b.OwnTo[at]], d.Schema.Tokens.Unknown)
			if d.Corpus.WordField() == "" {
				continue
			}
			from, to := row.OwnWords()
			r.Words += to - from
			for k, key := range d.Schema.Keys {
				if key.Layout == label.FirstPiece || key.Layout == label.Word {
					r.Unannotated[key.Name] += count(b.Labels[k][from:to], label.Ignore)
				}
			}
		}
	}
	return r, err
}

// add counts another part of the same data.
func (r *Report) add(part *Report) {
	if r.Unannotated == nil {
		r.Notes, r.Unannotated = []fault.Note{}, map[string]int{}
	}
	r.Examples += part.Examples
	r.Rows += part.Rows
	r.Words += part.Words
	r.Pieces += part.Pieces
	r.UnknownPieces += part.UnknownPieces
	r.Notes = append(r.Notes, part.Notes...)
	for key, words := range part.Unannotated {
		r.Unannotated[key] += words
	}
}

func count(values []int32, wanted int32) (n int) {
	for _, value := range values {
		if value == wanted {
			n++
		}
	}
	return n
}
