package dataset

import (
	"context"
	"slices"
	"strings"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/label"
	"github.com/batchloom/batchloom/core/tokenize"
	"github.com/batchloom/batchloom/core/work"
)

const blockBytes = 256 << 10

// A text is the pieces of one raw text, or a range of them.
type text struct {
	ids     []int32
	offsets []int32 // if the schema has them
	words   []int32 // per piece, the tokenizer's number for its word, if needed
}

func textOf(encoded *tokenize.Encoded, i int) text {
	return text{encoded.IDs, encoded.Offsets, encoded.WordIDs}.slice(int(encoded.Bounds[i]), int(encoded.Bounds[i+1]))
}

func (t text) slice(from, to int) text {
	t.ids = t.ids[from:to]
	if len(t.offsets) > 0 {
		t.offsets = t.offsets[2*from : 2*to]
	}
	if len(t.words) > 0 {
		t.words = t.words[from:to]
	}
	return t
}

func (t text) startsWord(piece int) bool { return piece == 0 || t.words[piece] != t.words[piece-1] }

// firstWords returns the text up to the start of word n, and how many words that has.
func (t text) firstWords(n int) (text, int) {
	words := 0
	for piece := range t.words {
		if t.startsWord(piece) {
			if words == n {
				return t.slice(0, piece), n
			}
			words++
		}
	}
	return t, words
}

func (t text) countWords() int {
	_, words := t.firstWords(len(t.words))
	return words
}

// units lists where the text may be cut, and then its end.
func (t text) units(mostPieces int) []unit {
	var units []unit
	words := 0
	for start, end := 0, 0; start < len(t.ids); start = end {
		for end++; end < len(t.ids) && !t.startsWord(end); {
			end++
		}
		units = append(units, unit{start, words})
		words++
		for piece := start + 1; end-start > mostPieces && piece < end; piece++ {
			units = append(units, unit{piece, words})
		}
	}
	return append(units, unit{len(t.ids), words})
}

// encodeTexts tokenizes raw text, or pairs of texts, a block at a time.
func (e *encoder) encodeTexts(ctx context.Context) ([]builder, error) {
	var fields [][]string
	for _, name := range e.Corpus.TextFields() {
		texts, err := e.Corpus.Texts(ctx, name, 0, e.Corpus.Len())
		if err != nil {
			return nil, err
		}
		fields = append(fields, texts)
	}
	size := func(example int) (bytes int) {
		for _, texts := range fields {
			bytes += len(texts[example])
		}
		return bytes
	}
	cuts := cut(e.Corpus.Len(), blockBytes, size)
	progress := work.Begin(ctx, blockBytes*int64(len(cuts)-1))
	defer progress.End()
	options := e.tokenizeOptions()
	options.WordIDs = e.Schema.Words || e.Options.MaxWords > 0
	end := e.endText()

	return e.build(ctx, cuts, func(b *builder, from, to int) (err error) {
		defer progress.Advance(blockBytes)
		var encoded [2]*tokenize.Encoded
		pieces := 0
		for i, texts := range fields {
			if encoded[i], err = e.tokenize(ctx, texts[from:to], options); err != nil {
				return err
			}
			pieces += len(encoded[i].IDs)
		}
		if err := b.reserve(from, to-from, pieces, pieces); err != nil {
			return err
		}
		if encoded[0], err = b.withWordsIfSplit(ctx, encoded[0], fields[0][from:to], options); err != nil {
			return err
		}
		for example := from; example < to && err == nil; example++ {
			var second text
			if e.Schema.Pairs {
				second = textOf(encoded[1], example-from)
			}
			if end != "" && slices.ContainsFunc(fields, func(texts []string) bool { return strings.Contains(texts[example], end) }) {
				b.note("spelled_out", example, "%s in the text stays text, and is not the end token; remove it, or pass parse_special=True", fault.Quote(end))
			}
			err = b.addExample(example, textOf(encoded[0], example-from), second)
		}
		if b.addLabels(); e.Schema.Chars && err == nil {
			b.addTextChars(fields[0])
		}
		return err
	})
}

func (e *encoder) tokenize(ctx context.Context, texts []string, options tokenize.Options) (*tokenize.Encoded, error) {
	if *e.Options.SplitWords {
		return e.Tokenizer.EncodeSplit(ctx, texts, options)
	}
	return e.Tokenizer.EncodeBatch(ctx, texts, options)
}

// endText returns how the end token is written, if a language model's text would have it spelled out.
func (e *encoder) endText() string {
	s := &e.Schema.Tokens
	if e.Labels != nil || e.Options.ParseSpecial || !slices.Contains(s.Special, s.End) {
		return ""
	}
	text, _ := e.Tokenizer.Piece(s.End)
	return text
}

// withWordsIfSplit tokenizes a block again if it turns out to need the places where words start.
func (b *builder) withWordsIfSplit(ctx context.Context, encoded *tokenize.Encoded, texts []string, options tokenize.Options) (*tokenize.Encoded, error) {
	if !options.WordIDs && b.Options.Overflow == Split {
		for i := range texts {
			if int(encoded.Bounds[i+1]-encoded.Bounds[i]) > b.pieces {
				options.WordIDs = true
				return b.tokenize(ctx, texts, options)
			}
		}
	}
	return encoded, nil
}

// addExample adds the rows for a text. The second is empty unless it is a pair.
func (b *builder) addExample(example int, first, second text) error {
	size := unit{piece: len(first.ids) + len(second.ids)}
	if b.Options.MaxWords > 0 {
		size.word = first.countWords() + second.countWords()
	}
	choice := Overflow("")
	if !b.fit(unit{}, size) {
		var err error
		if choice, err = b.overflow(example, size.piece, size.word); err != nil || choice == Skip {
			return err
		}
	}
	placed, err := b.place(example, first)
	if err != nil {
		return err
	}

	if choice == Split {
		units := first.units(b.pieces)
		windows := b.windows(units)
		if err := b.checkWindows(example, units, windows); err != nil {
			return err
		}
		b.note("split", example, "the example has %d pieces, and became %d rows", size.piece, len(windows))
		for _, w := range windows {
			from := units[w.from].piece
			b.addSpecials(b.frame.Before)
			b.addText(first, from, units[w.to].piece, placed)
			b.endRow(example, units[w.from].word, units[w.ownFrom].piece-from, units[w.ownTo].piece-from)
		}
	} else {
		if choice == Truncate {
			first, second = b.truncate(first, second)
			b.note("truncated", example, "the example lost %d of its %d pieces", size.piece-len(first.ids)-len(second.ids), size.piece)
		}
		b.addSpecials(b.frame.Before)
		b.addText(first, 0, len(first.ids), placed)
		if b.Schema.Pairs {
			b.addSpecials(b.frame.Between)
			b.Seconds = append(b.Seconds, b.at())
			b.addText(second, 0, len(second.ids), nil)
		}
		b.endRow(example, 0, 0, int(b.at())-len(b.frame.Before))
	}
	b.padPlaced(placed)
	return nil
}

func (b *builder) truncate(first, second text) (text, text) {
	if b.Options.MaxWords > 0 {
		m, n := shareOut(first.countWords(), second.countWords(), b.words)
		first, _ = first.firstWords(m)
		second, _ = second.firstWords(n)
	}
	m, n := shareOut(len(first.ids), len(second.ids), b.pieces)
	return first.slice(0, m), second.slice(0, n)
}

// place returns, for each target that labels raw text, a label for each of the text's pieces.
func (b *builder) place(example int, t text) (placed [][]int32, err error) {
	for k, target := range b.targets {
		if target.Layout != label.Piece {
			continue
		}
		if placed == nil {
			placed = make([][]int32, len(b.targets))
		}
		placed[k] = make([]int32, len(t.ids))
		notes, err := target.Place(example, t.offsets, placed[k])
		if err != nil {
			return nil, err
		}
		b.notes = append(b.notes, notes...)
	}
	return placed, nil
}

// addText adds pieces from to to of a text to the open row.
func (b *builder) addText(t text, from, to int, placed [][]int32) {
	if b.Schema.Words {
		for piece, at := from, b.at(); piece < to; piece++ {
			if t.startsWord(piece) {
				b.WordStarts = append(b.WordStarts, at+int32(piece-from))
			}
		}
	}
	b.padPlaced(placed)
	for k, labels := range placed {
		if labels != nil {
			b.Labels[k] = append(b.Labels[k], labels[from:to]...)
		}
	}
	t = t.slice(from, to)
	b.IDs, b.Offsets = append(b.IDs, t.ids...), append(b.Offsets, t.offsets...)
}

// padPlaced gives no label to the special tokens that were added last.
func (b *builder) padPlaced(placed [][]int32) {
	for k, labels := range placed {
		if labels != nil {
			missing := len(b.IDs) - len(b.Labels[k])
			b.Labels[k] = append(b.Labels[k], slices.Repeat([]int32{label.Ignore}, missing)...)
		}
	}
}
