package summary

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/batchloom/batchloom/core/dataset"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/label"
)

const mostPieces = 256

// An Example is one row of a dataset, as far as its first few hundred pieces.
type Example struct {
	Place  fault.Position `json:"place"` // empty if the dataset was loaded or packed
	Pieces int            `json:"pieces"`
	Words  []Word         `json:"words"`
	Tracks []Track        `json:"tracks"`
	Whole  [][2]string    `json:"whole"` // the name and value of each label on the whole example
}

// A Word is a run of pieces. A special token is one too, as is each piece where words are not known.
type Word struct {
	Text    string   `json:"text"`    // empty if the dataset was loaded
	Number  int      `json:"number"`  // from 1 in the row, or 0 for what is no word
	Context bool     `json:"context"` // it is a special token, or belongs to a neighbouring window
	IDs     []int32  `json:"ids"`
	Pieces  []string `json:"pieces"`
}

// A Track has one key's label for each piece, or nothing.
type Track struct {
	Name   string   `json:"name"`
	Heads  bool     `json:"heads"` // its labels are numbers of words, and the next track has the relations
	Labels []string `json:"labels"`
}

// A start is the piece at which a word starts.
type start struct {
	piece int
	text  string
}

// OfExample describes row i.
func OfExample(ctx context.Context, d *dataset.Dataset, i int) (*Example, error) {
	if i < 0 || i >= d.Len() {
		return nil, fault.Argumentf("there is no row %d among %d", i, d.Len())
	}
	r := d.Row(i)
	e := &Example{Pieces: r.Len(), Words: []Word{}, Tracks: []Track{}, Whole: [][2]string{}}
	if d.Corpus != nil && d.Schema.Pack == "" {
		e.Place = d.Locate(i)
	}
	starts, err := startsOf(ctx, d, i)
	if err != nil {
		return nil, err
	}
	shown := min(r.Len(), mostPieces)
	e.addWords(d, r, starts, shown)
	for k, key := range d.Schema.Keys {
		e.addLabels(r, k, key, classesOf(d.Labels, key), shown)
	}
	return e, nil
}

func (e *Example) addWords(d *dataset.Dataset, r dataset.Row, starts []start, shown int) {
	number, open := 0, false
	for piece, id := range r.Pieces(r.IDs)[:shown] {
		framing := isFraming(d, r, piece)
		word := Word{Context: framing || piece < int(r.OwnFrom[r.At]) || piece >= int(r.OwnTo[r.At])}
		begins := number < len(starts) && starts[number].piece == piece
		if begins {
			word.Text, word.Number = clip(starts[number].text), number+1
			number++
		}
		if begins || framing || !open {
			e.Words, open = append(e.Words, word), begins
		}
		last := &e.Words[len(e.Words)-1]
		text, _ := d.Tokenizer.Piece(id)
		last.IDs, last.Pieces = append(last.IDs, id), append(last.Pieces, clip(text))
	}
}

func isFraming(d *dataset.Dataset, r dataset.Row, piece int) bool {
	frame := d.Schema.Frame()
	if d.Schema.Pack != "" {
		return false
	}
	if d.Schema.Pairs && piece < int(r.Seconds[r.At]) && piece >= int(r.Seconds[r.At])-len(frame.Between) {
		return true
	}
	return piece < len(frame.Before) || piece >= r.Len()-len(frame.After)
}

func (e *Example) addLabels(r dataset.Row, k int, key label.Key, classes []string, shown int) {
	name := func(id int32) string {
		switch {
		case key.Layout == label.Number:
			return fmt.Sprint(math.Float32frombits(uint32(id)))
		case id == label.Ignore:
			return ""
		case classes == nil:
			return strconv.Itoa(int(id))
		}
		return clip(classes[id])
	}
	track := Track{key.Name, key.Layout == label.Word && classes == nil, make([]string, shown)}
	switch key.Layout {
	case label.Example, label.Number:
		e.Whole = append(e.Whole, [2]string{key.Name, name(r.Labels[k][r.At])})
		return
	case label.Piece:
		for piece := int(r.OwnFrom[r.At]); piece < min(int(r.OwnTo[r.At]), shown); piece++ {
			track.Labels[piece] = name(r.Pieces(r.Labels[k])[piece])
		}
	default:
		from, to := r.OwnWords()
		for word := from; word < to && int(r.WordStarts[word]) < shown; word++ {
			track.Labels[r.WordStarts[word]] = name(r.Labels[k][word])
		}
	}
	e.Tracks = append(e.Tracks, track)
}

// startsOf lists the words of row i, as far as the dataset knows them.
func startsOf(ctx context.Context, d *dataset.Dataset, i int) (starts []start, err error) {
	r, hasText := d.Row(i), d.Corpus != nil
	switch {
	case d.Schema.Pack != "":
		return nil, nil
	case hasText && d.Corpus.WordField() == "":
		return textStarts(ctx, d, i)
	case !d.Schema.Words:
		return nil, nil
	}
	for _, piece := range r.WordStarts[r.WordBounds[r.At]:r.WordBounds[r.At+1]] {
		starts = append(starts, start{piece: int(piece)})
	}
	if !hasText {
		return starts, nil
	}
	words, err := d.Corpus.Column(ctx, d.Corpus.WordField())
	for n := 0; n < len(starts) && err == nil; n++ {
		starts[n].text = words.Value(firstWord(d.Corpus, r) + n)
	}
	return starts, err
}

// textStarts tokenizes one example again, since offsets for all would cost a pass over the corpus.
func textStarts(ctx context.Context, d *dataset.Dataset, i int) (starts []start, err error) {
	r, frame := d.Row(i), d.Schema.Frame()
	example := r.Sources[r.At]
	skip := len(frame.Before) - int(r.OwnFrom[r.At]) // the example's pieces that come before the row's
	for j := i - 1; j >= 0; j-- {
		earlier := d.Row(j)
		if earlier.Sources[earlier.At] != example {
			break
		}
		skip += int(earlier.OwnTo[earlier.At] - earlier.OwnFrom[earlier.At])
	}
	ranges := [][2]int{{len(frame.Before), r.Len() - len(frame.After)}}
	if d.Schema.Pairs {
		second := int(r.Seconds[r.At])
		ranges = [][2]int{{ranges[0][0], second - len(frame.Between)}, {second, ranges[0][1]}}
	}
	for k, field := range d.Corpus.TextFields() {
		text, encoded, err := encodeExample(ctx, d, field, int(example))
		if err != nil {
			return nil, err
		}
		first, end := ranges[k][0], ranges[k][1]
		ids := encoded.IDs[min(max(skip, 0), len(encoded.IDs)):]
		if !slices.Equal(ids[:min(len(ids), end-first)], r.Pieces(r.IDs)[first:end]) {
			continue // an empty text has a stand-in piece
		}
		for piece, stop := skip, skip+min(end-first, mostPieces); piece < stop; {
			from := piece
			for piece++; piece < stop && encoded.WordIDs[piece] == encoded.WordIDs[from]; {
				piece++
			}
			word := text[encoded.Offsets[2*from]:max(encoded.Offsets[2*from], encoded.Offsets[2*piece-1])]
			starts = append(starts, start{first + from - skip, strings.TrimSpace(string(word))})
		}
	}
	return starts, nil
}
