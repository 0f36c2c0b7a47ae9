package tokenize

import (
	"bytes"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/normalize"
)

// sentencePieceNormalizer applies a model's rules and its handling of spaces.
type sentencePieceNormalizer struct {
	normalizerProto
	rules   *normalize.CharsMap
	symbols *tokenSet // user-defined, which no rule changes
	suffix  bool      // the dummy space goes last
	space   []byte    // what a space is written as

	prefixesOnce bool // the text after an added token gets no dummy space
}

func newSentencePieceNormalizer(spec normalizerProto, symbols *tokenSet, suffix bool) (*sentencePieceNormalizer, error) {
	rules, err := normalize.ParseCharsMap(spec.charsMap)
	if err != nil {
		return nil, err
	}
	n := &sentencePieceNormalizer{normalizerProto: spec, rules: rules, symbols: symbols, suffix: suffix, space: []byte{' '}}
	if spec.escapes {
		n.space = []byte(spaceMark)
	}
	return n, nil
}

// next returns what the start of b becomes, and how much of b that takes.
func (n *sentencePieceNormalizer) next(e *encoder, b []byte) (target []byte, size int) {
	size, userDefined := e.firstSymbol(n.symbols, b)
	if !userDefined {
		if target, size := n.rules.Longest(b); size > 0 {
			return target, size
		}
	}
	return b[:size], size
}

func (n *sentencePieceNormalizer) normalize(e *encoder, t *text) *text {
	src, out, i := t.bytes, e.spare(t), 0
	squeezing := n.squeezesSpaces && !t.continued
	for squeezing && i < len(src) {
		target, size := n.next(e, src[i:])
		if string(target) != " " {
			break
		}
		i += size
	}
	if i == len(src) {
		return out
	}
	if n.addsPrefix && !n.suffix && !t.continued && (e.atStart || !n.prefixesOnce) {
		out.put(t, i, n.space)
	}
	for plain := 0; i < len(src); {
		if plain <= i && n.symbols == nil {
			plain = i + n.rules.Span(src[i:])
		}
		if i < plain && src[i] != ' ' {
			end := plain
			if skip := bytes.IndexByte(src[i:plain], ' '); skip >= 0 {
				end = i + skip
			}
			out.keep(t, i, end)
			i, squeezing = end, false
			continue
		}
		target, size := n.next(e, src[i:])
		for squeezing && len(target) > 0 && target[0] == ' ' {
			target = target[1:]
		}
		for _, b := range target {
			if b == ' ' {
				out.bytes = append(out.bytes, n.space...)
			} else {
				out.bytes = append(out.bytes, b)
			}
			squeezing = b == ' ' && n.squeezesSpaces
		}
		out.align(t, i)
		i += size
	}
	n.finish(e, t, out)
	return out
}

// finish handles the spaces at the end. It also makes each byte's source reach
// to the next one's, since SentencePiece's offsets leave no gaps.
func (n *sentencePieceNormalizer) finish(e *encoder, t, out *text) {
	for n.squeezesSpaces && bytes.HasSuffix(out.bytes, n.space) {
		out.bytes, e.open = out.bytes[:len(out.bytes)-len(n.space)], true
	}
	var end int32
	if size := len(out.bytes); size < len(out.from) {
		end, out.from = out.from[size].start, out.from[:size]
	} else if len(t.from) > 0 {
		end = t.from[len(t.from)-1].end
	}
	if n.addsPrefix && n.suffix {
		out.bytes = append(out.bytes, n.space...)
		for len(t.from) > 0 && len(out.from) < len(out.bytes) {
			out.from = append(out.from, span{end, end})
		}
	}
	for k := len(out.from) - 1; k >= 0; k-- {
		out.from[k].end, end = end, out.from[k].start
	}
}

type sentencePieceDecoder struct {
	spec           normalizerProto
	unknownSurface string
	bytePieces     *[256]int32              // or nil
	denormalizer   *sentencePieceNormalizer // or nil
}

func (d *sentencePieceDecoder) decode(e *encoder, ids []int32) string {
	var out, run []byte
	flush := func() {
		for _, r := range string(run) {
			out = utf8.AppendRune(out, r)
		}
		run = run[:0]
	}
	dropsSpace := d.spec.addsPrefix || d.spec.squeezesSpaces
	for _, id := range ids {
		piece, _ := e.vocabulary.piece(id)
		if b, ok := pieceByte(mem.String(piece)); ok && d.bytePieces != nil && d.bytePieces[b] == id {
			run = append(run, b)
			continue
		}
		if flush(); id == e.unknown {
			out = append(out, d.unknownSurface...)
			continue
		}
		if rest, found := bytes.CutPrefix(piece, []byte(spaceMark)); found && dropsSpace && len(out) == 0 {
			piece, dropsSpace = rest, d.spec.squeezesSpaces
		}
		out = append(out, bytes.ReplaceAll(piece, []byte(spaceMark), []byte{' '})...)
	}
	if flush(); d.denormalizer != nil && len(out) > 0 {
		out = d.denormalizer.normalize(e, &text{bytes: out}).bytes
	}
	return string(out)
}
