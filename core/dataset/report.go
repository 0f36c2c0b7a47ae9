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

// newReport returns a report of nothing, whose lists are empty and not null in JSON.
func newReport() *Report { return &Report{Notes: []fault.Note{}, Unannotated: map[string]int{}} }

// Report counts the dataset.
func (d *Dataset) Report(ctx context.Context) (*Report, error) {
	r := newReport()
	if d.Corpus == nil {
		if err := json.Unmarshal(d.savedReport, r); err != nil {
			return nil, fault.Position{}.Errorf("the saved dataset's report is damaged (%v); save the dataset again", err)
		}
		return r, nil
	}
	notes, err := d.Corpus.Notes(ctx)
	r.Examples, r.Rows, r.Notes = d.Corpus.Len(), d.Len(), append(append(r.Notes, notes...), d.notes...)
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
				switch key.Layout {
				case label.FirstPiece, label.Word:
					r.Unannotated[key.Name] += count(b.Labels[k][from:to], label.Ignore)
				case label.Piece: // every piece has its word's label
					r.Unannotated[key.Name] += countAt(row.Pieces(b.Labels[k]), b.WordStarts[from:to], label.Ignore)
				}
			}
		}
	}
	return r, err
}

// add counts another part of the same data.
func (r *Report) add(part *Report) {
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

func countAt(values, places []int32, wanted int32) (n int) {
	for _, place := range places {
		n += count(values[place:place+1], wanted)
	}
	return n
}
