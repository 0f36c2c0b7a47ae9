package tokenize

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/fault"
)

const (
	spaceMark         = "▁"
	xlmRobertaFraming = "xlm-roberta"
)

func (g *engine) readSentencePiece(data []byte, s *settings) error {
	m, err := readModelProto(data)
	if err != nil {
		return err
	}
	if s.Fairseq {
		if err := m.renumberForFairseq(); err != nil {
			return err
		}
	}
	symbols, err := g.addPieces(m)
	if err != nil {
		return err
	}
	n, err := newSentencePieceNormalizer(m.normalizer, symbols, m.suffix)
	if err != nil {
		return err
	}
	if err := g.amendSentencePiece(g.config, n); err != nil {
		return err
	}
	d := &sentencePieceDecoder{unknownSurface: m.unknownSurface, spec: n.normalizerProto}
	if len(m.denormalizer.charsMap) > 0 {
		if d.denormalizer, err = newSentencePieceNormalizer(m.denormalizer, nil, false); err != nil {
			return err
		}
	}
	g.normalizers, g.decoder, g.wordMark = append(g.normalizers, n), d, n.space
	if id := g.vocabulary.id([]byte(m.padPiece)); id >= 0 && g.vocabulary.control[id] {
		g.storedPad = m.padPiece
	}
	var unknowns fallback
	if m.byteFallback {
		unknowns.bytePieces = findBytes(g.vocabulary.id, bytePiece)
		if d.bytePieces = unknowns.bytePieces; slices.Contains(d.bytePieces[:], -1) {
			return damagedf("the model falls back on bytes but lacks pieces for some; download it again")
		}
	}
	switch m.kind {
	case unigramModel:
		g.model = newSentencePieceUnigram(m.pieces, unknowns, n.space)
	case bpeModel:
		g.model = newSentencePieceBPE(m.pieces, symbols, unknowns)
	case wordModel:
		g.model = sentencePieceWords{unknowns}
	case charModel:
		g.model = sentencePieceChars{unknowns, symbols}
	default:
		return unsupported("SentencePiece model type", strconv.FormatUint(m.kind, 10))
	}
	if err := g.addTokens(g.config.sentencePieceTokens(m, g.vocabulary), len(m.pieces)); err != nil {
		return err
	}
	return g.frameSentencePiece(s.Framing, m)
}

func (m *modelProto) renumberForFairseq() error {
	p := m.pieces
	if len(p) < 3 || p[0].kind != unknownPiece || p[1].kind != controlPiece || p[2].kind != controlPiece {
		return fault.Argumentf("fairseq's numbering needs a model that begins with <unk>, <s> and </s>; pass fairseq=False")
	}
	pad, mask := pieceProto{[]byte(m.padPiece), 0, controlPiece}, pieceProto{[]byte("<mask>"), 0, controlPiece}
	m.pieces = slices.Concat([]pieceProto{p[1], pad, p[2], p[0]}, p[3:], []pieceProto{mask})
	return nil
}

// addPieces fills the vocabulary, and returns the user-defined symbols.
func (g *engine) addPieces(m *modelProto) (*tokenSet, error) {
	v := g.vocabulary
	v.reserve(len(m.pieces), 8*len(m.pieces))
	var symbols []addedToken
	for id, p := range m.pieces {
		var err error
		switch score := float64(p.score); {
		case len(p.text) == 0 || !utf8.Valid(p.text) || math.IsNaN(score) || math.IsInf(score, 0):
			err = damagedf("piece %d is empty, is not UTF-8 or has no finite score; download the model again", id)
		case p.kind == normalPiece || p.kind == userPiece || p.kind == unusedPiece && m.kind == bpeModel:
			err = v.add(p.text, id)
		default:
			err = v.addOther(string(p.text), id, p.kind == controlPiece || p.kind == unknownPiece)
		}
		if err != nil {
			return nil, err
		}
		switch p.kind {
		case unknownPiece:
			g.unknown = int32(id)
		case userPiece:
			symbols = append(symbols, addedToken{Content: string(p.text), ID: int32(id)})
		}
	}
	if g.unknown < 0 {
		return nil, damagedf("the model has no unknown piece; download it again")
	}
	if err := v.index(); err != nil {
		return nil, err
	}
	return newTokenSet(symbols, func(addedToken) bool { return true })
}

func (g *engine) frameSentencePiece(framing string, m *modelProto) (err error) {
	id := func(piece string) int32 {
		id := g.vocabulary.id([]byte(piece))
		if id < 0 {
			err = fault.Argumentf("the framing %q needs the piece %s, which the model lacks; choose another", framing, fault.Quote(piece))
		} else {
			g.vocabulary.control[id] = true
		}
		return id
	}
	switch framing {
	case "", "none":
	case "albert", "deberta-v2":
		g.frameLikeBERT(id("[CLS]"), id("[SEP]"))
	case xlmRobertaFraming:
		g.frameLikeRoBERTa(id(m.beginPiece), id(m.endPiece))
	case "t5":
		end := []int32{id(m.endPiece)}
		g.single, g.pair = Frame{After: end}, Frame{Between: end, After: end}
	case "llama":
		var begin, end []int32
		c := g.config
		if c.AddBOS == nil && c.AddEOS == nil || c.AddBOS != nil && *c.AddBOS {
			begin = []int32{id(cmp.Or(c.Keys.token("bos_token").Content, m.beginPiece))}
		}
		if c.AddEOS != nil && *c.AddEOS {
			end = []int32{id(cmp.Or(c.Keys.token("eos_token").Content, m.endPiece))}
		}
		g.frameEach(begin, end)
	default:
		return fault.Argumentf(`the framing %s is not known; pass framing="albert", "deberta-v2", "xlm-roberta", "t5", "llama" or "none"`, fault.Quote(framing))
	}
	return err
}
