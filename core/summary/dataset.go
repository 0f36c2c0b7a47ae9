package summary

import (
	"context"
	"slices"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/dataset"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/label"
	"github.com/batchloom/batchloom/core/tokenize"
)

const (
	mostClasses = 1000
	mostUnknown = 20
)

// A Dataset is what a dataset's report leaves out.
type Dataset struct {
	MaxLength int           `json:"max_length"` // 0 for no limit
	Lengths   Histogram     `json:"lengths"`    // of the rows, in pieces
	Labels    []Frequencies `json:"labels"`
	Unknown   []Count       `json:"unknown"` // the commonest words or texts that have the unknown piece
}

// Frequencies counts the labels of one key.
type Frequencies struct {
	Name      string  `json:"name"`
	Classes   int     `json:"classes"`
	Total     int     `json:"total"`
	Commonest []Count `json:"commonest"`
}

// OfDataset measures a dataset. Labels in the overlap of two windows count once.
func OfDataset(ctx context.Context, d *dataset.Dataset) (s *Dataset, err error) {
	s = &Dataset{MaxLength: max(d.Options.MaxLength, 0), Lengths: newHistogram(d.Lengths()), Labels: []Frequencies{}}
	for k, key := range d.Schema.Keys {
		if classes := classesOf(d.Labels, key); classes != nil {
			s.Labels = append(s.Labels, frequencies(d, k, classes))
		}
	}
	s.Unknown, err = unknownTexts(ctx, d)
	return s, err
}

// classesOf names a key's ids. It returns nil for heads and numbers.
func classesOf(labels *label.Labels, key label.Key) []string {
	for i := range labels.Sets {
		set := &labels.Sets[i]
		name := set.Name
		if set.Spec.Kind == label.Heads {
			name = set.RelationsName()
		}
		if name == key.Name && key.Layout != label.Number {
			return set.Classes
		}
	}
	return nil
}

func frequencies(d *dataset.Dataset, k int, classes []string) Frequencies {
	key, counts := d.Schema.Keys[k], make([]Count, len(classes))
	for id, class := range classes {
		counts[id].Name = class
	}
	f := Frequencies{Name: key.Name, Classes: len(classes)}
	for i := range d.Len() {
		for _, id := range ownLabels(d.Row(i), k, key.Layout) {
			if id != label.Ignore {
				counts[id].Count++
				f.Total++
			}
		}
	}
	f.Commonest = commonest(counts, mostClasses)
	return f
}

func ownLabels(r dataset.Row, k int, layout label.Layout) []int32 {
	switch layout {
	case label.Piece:
		return r.Pieces(r.Labels[k])[r.OwnFrom[r.At]:r.OwnTo[r.At]]
	case label.FirstPiece, label.Word:
		from, to := r.OwnWords()
		return r.Labels[k][from:to]
	}
	return r.Labels[k][r.At : r.At+1]
}

// A tally counts texts, and keeps the place of each one's first use.
type tally struct {
	counts []Count
	places map[string]int
}

func (t *tally) add(text string, locate func() fault.Position) {
	at, seen := t.places[text]
	if !seen {
		at, t.places[text] = len(t.counts), len(t.counts)
		t.counts = append(t.counts, Count{Name: text, Position: locate()})
	}
	t.counts[at].Count++
}

// unknownTexts finds nothing in a loaded dataset, which has no text.
func unknownTexts(ctx context.Context, d *dataset.Dataset) (_ []Count, err error) {
	t := &tally{places: map[string]int{}}
	switch {
	case d.Corpus == nil || d.Schema.Tokens.Unknown < 0 || d.Schema.Pack != "":
	case d.Corpus.WordField() != "":
		err = t.addWords(ctx, d)
	default:
		err = t.addTexts(ctx, d)
	}
	return commonest(t.counts, mostUnknown), err
}

func (t *tally) addWords(ctx context.Context, d *dataset.Dataset) error {
	words, err := d.Corpus.Column(ctx, d.Corpus.WordField())
	for i := 0; i < d.Len() && err == nil; i++ {
		r := d.Row(i)
		ids, starts := r.Pieces(r.IDs), r.WordStarts[r.WordBounds[r.At]:r.WordBounds[r.At+1]]
		last := -1
		for piece := r.OwnFrom[r.At]; piece < r.OwnTo[r.At]; piece++ {
			if ids[piece] != d.Schema.Tokens.Unknown {
				continue
			}
			after, _ := slices.BinarySearch(starts, piece+1)
			if word := firstWord(d.Corpus, r) + after - 1; word != last {
				t.add(words.Value(word), func() fault.Position { return d.Corpus.LocateWord(word) })
				last = word
			}
		}
	}
	return err
}

// firstWord returns the number of a row's first word among all the corpus's.
func firstWord(c *corpus.Corpus, r dataset.Row) int {
	return c.WordBounds()[r.Sources[r.At]] + int(r.FirstWords[r.At])
}

// addTexts tokenizes again, with offsets, the examples that have an unknown piece.
func (t *tally) addTexts(ctx context.Context, d *dataset.Dataset) error {
	unknown, last := d.Schema.Tokens.Unknown, -1
	for i := range d.Len() {
		r := d.Row(i)
		example := int(r.Sources[r.At])
		if example == last || !slices.Contains(r.Pieces(r.IDs), unknown) {
			continue
		}
		last = example
		for _, name := range d.Corpus.TextFields() {
			text, encoded, err := encodeExample(ctx, d, name, example)
			if err != nil {
				return err
			}
			for piece, id := range encoded.IDs {
				if id == unknown {
					t.add(string(text[encoded.Offsets[2*piece]:encoded.Offsets[2*piece+1]]), func() fault.Position { return d.Corpus.Locate(example) })
				}
			}
		}
	}
	return nil
}

func encodeExample(ctx context.Context, d *dataset.Dataset, field string, example int) ([]rune, *tokenize.Encoded, error) {
	texts, err := d.Corpus.Texts(ctx, field, example, example+1)
	if err != nil {
		return nil, nil, err
	}
	encoded, err := d.Tokenizer.EncodeBatch(ctx, texts, tokenize.Options{Literal: !d.Options.ParseSpecial, Offsets: true, WordIDs: true})
	return []rune(texts[0]), encoded, err
}
