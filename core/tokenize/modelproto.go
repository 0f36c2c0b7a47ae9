package tokenize

import (
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

// The types of a SentencePiece piece.
const (
	normalPiece = iota + 1
	unknownPiece
	controlPiece
	userPiece
	unusedPiece
	byteValuePiece
)

// The types of a SentencePiece model.
const (
	unigramModel = iota + 1
	bpeModel
	wordModel
	charModel
)

// modelProto is what encoding and decoding need of a .model file.
type modelProto struct {
	pieces         []pieceProto
	kind           uint64
	suffix         bool // spaces end words instead of beginning them
	byteFallback   bool
	unknownSurface string
	padPiece       string
	beginPiece     string
	endPiece       string

	normalizer, denormalizer normalizerProto
}

type pieceProto struct {
	text  []byte
	score float32
	kind  uint8
}

type normalizerProto struct {
	charsMap                            []byte
	addsPrefix, squeezesSpaces, escapes bool
}

// A field is one field of a protocol buffer: a number or some bytes.
type field struct {
	tag    protowire.Number
	number uint64
	bytes  []byte
}

// readFields calls visit for each field of a message, and reports whether all went well.
func readFields(message []byte, visit func(field) bool) bool {
	for len(message) > 0 {
		tag, kind, size := protowire.ConsumeTag(message)
		if size < 0 {
			return false
		}
		f, rest := field{tag: tag}, message[size:]
		switch kind {
		case protowire.VarintType:
			f.number, size = protowire.ConsumeVarint(rest)
		case protowire.Fixed32Type:
			var bits uint32
			bits, size = protowire.ConsumeFixed32(rest)
			f.number = uint64(bits)
		case protowire.BytesType:
			f.bytes, size = protowire.ConsumeBytes(rest)
		default:
			size = protowire.ConsumeFieldValue(tag, kind, rest)
		}
		if size < 0 || !visit(f) {
			return false
		}
		message = rest[size:]
	}
	return true
}

func readModelProto(data []byte) (*modelProto, error) {
	defaults := normalizerProto{addsPrefix: true, squeezesSpaces: true, escapes: true}
	m := &modelProto{
		kind: unigramModel, unknownSurface: " \u2047 ", padPiece: "<pad>", beginPiece: "<s>", endPiece: "</s>",
		normalizer: defaults, denormalizer: defaults,
	}
	ok := readFields(data, func(f field) bool {
		switch f.tag {
		case 1:
			m.pieces = append(m.pieces, pieceProto{kind: normalPiece})
			return len(m.pieces) <= MaxPieces && readFields(f.bytes, m.pieces[len(m.pieces)-1].set)
		case 2:
			return readFields(f.bytes, m.setTrainerField)
		case 3:
			return readFields(f.bytes, m.normalizer.set)
		case 5:
			return readFields(f.bytes, m.denormalizer.set)
		}
		return true
	})
	if !ok || len(m.pieces) == 0 {
		return nil, damagedf("the file is not a SentencePiece model, a tokenizer.json or a vocab.txt; check the path, or download it again")
	}
	return m, nil
}

func (p *pieceProto) set(f field) bool {
	switch f.tag {
	case 1:
		p.text = f.bytes
	case 2:
		p.score = math.Float32frombits(uint32(f.number))
	case 3:
		p.kind = uint8(f.number)
		return normalPiece <= f.number && f.number <= byteValuePiece
	}
	return true
}

func (m *modelProto) setTrainerField(f field) bool {
	switch f.tag {
	case 3:
		m.kind = f.number
	case 24:
		m.suffix = f.number != 0
	case 35:
		m.byteFallback = f.number != 0
	case 44:
		m.unknownSurface = string(f.bytes)
	case 46:
		m.beginPiece = string(f.bytes)
	case 47:
		m.endPiece = string(f.bytes)
	case 48:
		m.padPiece = string(f.bytes)
	}
	return true
}

func (n *normalizerProto) set(f field) bool {
	switch f.tag {
	case 2:
		n.charsMap = f.bytes
	case 3:
		n.addsPrefix = f.number != 0
	case 4:
		n.squeezesSpaces = f.number != 0
	case 5:
		n.escapes = f.number != 0
	}
	return true
}
