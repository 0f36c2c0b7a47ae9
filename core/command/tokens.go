package command

import (
	"context"
	"io"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/tokenize"
	"github.com/batchloom/batchloom/core/work"
)

// TokenOptions says how to write tokens.
type TokenOptions struct {
	Pieces        bool `json:"pieces"` // in place of ids
	SpecialTokens bool `json:"special_tokens"`
}

// A TokenWriter writes a line of tokens, with a space between them, for each text.
type TokenWriter struct {
	w         io.Writer
	tokenizer *tokenize.Tokenizer
	options   TokenOptions

	numerals []numeral // by id
	buffers  [][]byte
}

// A numeral is an id's digits and a space, with their count in the last byte. One move copies it.
type numeral [8]byte

const mostNumerals = 1_000_000

// NewTokenWriter returns a writer that buffers nothing between calls.
func NewTokenWriter(w io.Writer, t *tokenize.Tokenizer, options TokenOptions) *TokenWriter {
	numerals := make([]numeral, min(t.Info().Size, mostNumerals))
	for id := range numerals {
		n := &numerals[id]
		n[len(n)-1] = byte(len(append(strconv.AppendInt(n[:0], int64(id), 10), ' ')))
	}
	return &TokenWriter{w: w, tokenizer: t, options: options, numerals: numerals}
}

// WriteLines tokenizes each line of some files.
func (t *TokenWriter) WriteLines(ctx context.Context, files Files) error {
	for lines, err := range files.runs(ctx) {
		if err != nil {
			return err
		}
		encoded, err := t.tokenizer.EncodeBatch(work.WithProgress(ctx, nil), lines.texts, t.encoding())
		if err != nil {
			return err
		}
		if err := t.write(ctx, encoded); err != nil {
			return err
		}
	}
	return nil
}

// WriteCorpus tokenizes each example.
func (t *TokenWriter) WriteCorpus(ctx context.Context, c *corpus.Corpus) error {
	const step = 1 << 15
	ctx = work.WithProgress(ctx, nil) // one step is no measure of them all
	for from := 0; from < c.Len(); from += step {
		encoded, err := t.encode(ctx, c, from, min(from+step, c.Len()))
		if err != nil {
			return err
		}
		if err := t.write(ctx, encoded); err != nil {
			return err
		}
	}
	return nil
}

func (t *TokenWriter) encoding() tokenize.Options {
	return tokenize.Options{SpecialTokens: t.options.SpecialTokens}
}

func (t *TokenWriter) encode(ctx context.Context, c *corpus.Corpus, from, to int) (*tokenize.Encoded, error) {
	if c.WordField() != "" {
		column, err := c.Column(ctx, c.WordField())
		if err != nil {
			return nil, err
		}
		all := c.WordBounds()
		words, bounds := make([]string, all[to]-all[from]), make([]int64, to-from+1)
		for i := range words {
			words[i] = column.Value(all[from] + i)
		}
		for i := range bounds {
			bounds[i] = int64(all[from+i] - all[from])
		}
		return t.tokenizer.EncodeWords(ctx, words, bounds, t.encoding())
	}
	var fields [][]string
	for _, name := range c.TextFields() {
		texts, err := c.Texts(ctx, name, from, to)
		if err != nil {
			return nil, err
		}
		fields = append(fields, texts)
	}
	if len(fields) == 2 {
		return t.tokenizer.EncodePairs(ctx, fields[0], fields[1], t.encoding())
	}
	return t.tokenizer.EncodeBatch(ctx, fields[0], t.encoding())
}

// write spells a share of the rows on each core.
func (t *TokenWriter) write(ctx context.Context, encoded *tokenize.Encoded) error {
	rows := len(encoded.Bounds) - 1
	shares := work.Workers(len(encoded.IDs) >> 14)
	t.buffers = append(t.buffers, make([][]byte, max(0, shares-len(t.buffers)))...)
	err := work.Each(ctx, shares, func(_, share int) error {
		out := t.buffers[share][:0]
		for row := rows * share / shares; row < rows*(share+1)/shares; row++ {
			out = t.appendRow(out, encoded.IDs[encoded.Bounds[row]:encoded.Bounds[row+1]])
		}
		t.buffers[share] = out
		return nil
	})
	for share := 0; share < shares && err == nil; share++ {
		_, err = t.w.Write(t.buffers[share])
	}
	return err
}

func (t *TokenWriter) appendRow(out []byte, ids []int32) []byte {
	if len(ids) == 0 {
		return append(out, '\n')
	}
	const widest = len("-2147483648 ")
	out = slices.Grow(out, widest*len(ids))
	for _, id := range ids {
		switch {
		case t.options.Pieces:
			piece, _ := t.tokenizer.Piece(id)
			out = append(appendPiece(out, piece), ' ')
		case uint(id) < uint(len(t.numerals)):
			n, end := &t.numerals[id], len(out)
			*(*numeral)(out[end : end+len(n)]) = *n
			out = out[:end+int(n[len(n)-1])]
		default:
			out = append(strconv.AppendInt(out, int64(id), 10), ' ')
		}
	}
	out[len(out)-1] = '\n'
	return out
}

// appendPiece escapes what would part a piece in two, end the line or command a terminal.
func appendPiece(out []byte, piece string) []byte {
	for _, r := range piece {
		switch {
		case r == ' ':
			out = append(out, `\x20`...)
		case ' ' < r && r <= '~', !unicode.IsSpace(r) && !unicode.IsControl(r):
			out = utf8.AppendRune(out, r)
		default:
			quoted := strconv.QuoteRuneToASCII(r)
			out = append(out, quoted[1:len(quoted)-1]...)
		}
	}
	return out
}
