package tokenize

import (
	"context"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
)

// Decode turns ids back into text, as the reference library does.
func (t *Tokenizer) Decode(ctx context.Context, ids []int64, skipSpecial bool) (string, error) {
	g, err := t.built()
	if err != nil {
		return "", err
	}
	kept := make([]int32, 0, len(ids))
	for _, id := range ids {
		inner := g.vocabulary.inner(int32(id))
		if _, ok := g.vocabulary.piece(inner); !ok || id != int64(int32(id)) {
			return "", fault.Argumentf("the id %d is not in the vocabulary of %d ids; leave out labels' -100 and the like", id, t.info.Size)
		}
		if !skipSpecial || !g.skips(inner, t.recipe.Format) {
			kept = append(kept, inner)
		}
	}
	e := g.encoder(ctx, Options{})
	defer e.release()
	text := g.decoder.decode(e, kept)
	return text, e.err
}

// skips reports whether an id counts as special in decoding.
func (g *engine) skips(id int32, f format) bool {
	if f != huggingFaceFormat {
		return g.vocabulary.control[id] && id != g.unknown
	}
	id = g.vocabulary.id(mem.Bytes(g.token(id))) // Hugging Face goes by the text.
	return id >= 0 && g.vocabulary.control[id]
}

// token returns the text that an id decodes from.
func (g *engine) token(id int32) string {
	if token, ok := g.normalizedTokens[id]; ok {
		return token
	}
	piece, _ := g.vocabulary.piece(id)
	return mem.String(piece)
}

// A decoder spells out ids that are in the vocabulary.
type decoder interface {
	decode(e *encoder, ids []int32) string
}

// A chain is Hugging Face's decoders, each of which rewrites a list of tokens.
type chain []func(e *encoder, tokens []string) []string

func (c chain) decode(e *encoder, ids []int32) string {
	tokens := make([]string, len(ids))
	for i, id := range ids {
		tokens[i] = e.token(id)
	}
	for _, step := range c {
		tokens = step(e, tokens)
	}
	return strings.Join(tokens, "")
}

// each adds a step that rewrites token i of n on its own.
func (c *chain) each(rewrite func(e *encoder, token string, i, n int) string) {
	*c = append(*c, func(e *encoder, tokens []string) []string {
		for i, token := range tokens {
			tokens[i] = rewrite(e, token, i, len(tokens))
		}
		return tokens
	})
}

func (c *chain) add(f *component) error {
	switch f.Type {
	case "WordPiece":
		c.each(func(_ *encoder, token string, i, _ int) string { return decodeWordPiece(f, token, i) })
	case "Metaspace":
		m, err := f.metaspace()
		c.each(func(_ *encoder, token string, i, _ int) string {
			if i == 0 && m.scheme != prependNever {
				return strings.ReplaceAll(token, f.Replacement, "")
			}
			return strings.ReplaceAll(token, f.Replacement, " ")
		})
		return err
	case "BPEDecoder":
		c.each(func(_ *encoder, token string, i, n int) string {
			if i == n-1 {
				return strings.ReplaceAll(token, f.Suffix, "")
			}
			return strings.ReplaceAll(token, f.Suffix, " ")
		})
	case "Strip":
		c.each(func(_ *encoder, token string, _, _ int) string {
			for range min(f.Start, len(token)) {
				token = strings.TrimPrefix(token, f.Content)
			}
			for range min(f.Stop, len(token)) {
				token = strings.TrimSuffix(token, f.Content)
			}
			return token
		})
	case "Replace":
		p, err := f.Pattern.compile()
		step := replace{p, []byte(f.Content)}
		c.each(func(e *encoder, token string, _, _ int) string {
			return string(step.normalize(e, &text{bytes: mem.Bytes(token)}).bytes)
		})
		return err
	case "ByteLevel":
		*c = append(*c, decodeByteLevel)
	case "ByteFallback":
		*c = append(*c, decodeBytePieces)
	case "Fuse":
		*c = append(*c, func(_ *encoder, tokens []string) []string { return []string{strings.Join(tokens, "")} })
	default:
		return unsupported("decoder", f.Type)
	}
	return nil
}

func joinWithSpaces(_ *encoder, tokens []string) []string { return []string{strings.Join(tokens, " ")} }

func decodeWordPiece(f *component, token string, i int) string {
	if rest, continues := strings.CutPrefix(token, f.Prefix); i > 0 && continues {
		token = rest
	} else if i > 0 {
		token = " " + token
	}
	if !f.Cleanup {
		return token
	}
	for _, pair := range [...][2]string{
		{" .", "."}, {" ?", "?"}, {" !", "!"}, {" ,", ","}, {" ' ", "'"}, {" n't", "n't"},
		{" 'm", "'m"}, {" do not", " don't"}, {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"},
	} {
		token = strings.ReplaceAll(token, pair[0], pair[1])
	}
	return token
}

func decodeByteLevel(_ *encoder, tokens []string) []string {
	var raw []byte
	for _, token := range tokens {
		start := len(raw)
		for _, r := range token {
			b, ok := charByte(r)
			if !ok {
				raw = append(raw[:start], token...)
				break
			}
			raw = append(raw, b)
		}
	}
	return []string{lossyString(raw)}
}

// lossyString puts U+FFFD for each longest start of a character that is not finished.
func lossyString(raw []byte) string {
	var out strings.Builder
	for len(raw) > 0 {
		r, size := utf8.DecodeRune(raw)
		for r == utf8.RuneError && size < len(raw) && !utf8.FullRune(raw[:size+1]) {
			size++
		}
		out.WriteRune(r)
		raw = raw[size:]
	}
	return out.String()
}

// pieceByte reverses bytePiece.
func pieceByte(piece string) (byte, bool) {
	if len(piece) != 6 || piece[:3] != "<0x" || piece[5] != '>' {
		return 0, false
	}
	b, err := strconv.ParseUint(piece[3:5], 16, 8)
	return byte(b), err == nil
}

// decodeBytePieces joins each run of byte pieces. If it is not UTF-8, every byte is U+FFFD.
func decodeBytePieces(_ *encoder, tokens []string) (out []string) {
	var run []byte
	flush := func() {
		if len(run) > 0 && utf8.Valid(run) {
			out, run = append(out, string(run)), run[:0]
		}
		for ; len(run) > 0; run = run[:len(run)-1] {
			out = append(out, "\uFFFD")
		}
	}
	for _, token := range tokens {
		if b, ok := pieceByte(token); ok {
			run = append(run, b)
		} else {
			flush()
			out = append(out, token)
		}
	}
	flush()
	return out
}
