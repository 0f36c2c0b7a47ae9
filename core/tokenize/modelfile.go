package tokenize

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/merges"
)

// modelFile is the model in a tokenizer.json. Its two large parts are read
// piece by piece, with no Go value for each.
type modelFile struct {
	Type   string         `json:"type"`
	Vocab  jsontext.Value `json:"vocab"`
	Merges jsontext.Value `json:"merges"`

	UnknownToken *string `json:"unk_token"`
	UnknownID    *int32  `json:"unk_id"`
	Prefix       string  `json:"continuing_subword_prefix"`
	Suffix       string  `json:"end_of_word_suffix"`
	MaxChars     *int    `json:"max_input_chars_per_word"`
	Dropout      float64 `json:"dropout"`
	FuseUnknown  bool    `json:"fuse_unk"`
	ByteFallback bool    `json:"byte_fallback"`
	IgnoreMerges bool    `json:"ignore_merges"`
}

// kind is the model's type, which older files leave to be told from its fields.
func (f *modelFile) kind() string {
	switch {
	case f.Type != "":
		return f.Type
	case f.Merges != nil:
		return "BPE"
	case f.Vocab.Kind() == '[':
		return "Unigram"
	case f.MaxChars != nil:
		return "WordPiece"
	}
	return "WordLevel"
}

// readModel sets the vocabulary and the model, and returns the number of pieces.
func (g *engine) readModel(f *modelFile, exactScores bool) (size int, err error) {
	v, kind := g.vocabulary, f.kind()
	switch kind {
	case "Unigram":
		return g.readUnigram(f, exactScores)
	case "WordPiece", "WordLevel", "BPE":
	default:
		return 0, unsupported("model", kind)
	}
	v.reserve(bytes.Count(f.Vocab, []byte{','}), len(f.Vocab)*2/3)
	if err := readMapping(f.Vocab, v.add); err != nil {
		return 0, err
	}
	size = len(v.keys)
	if err := v.index(); err != nil {
		return 0, err
	}
	if f.UnknownToken != nil {
		g.unknown = v.trie.Find([]byte(*f.UnknownToken))
	}
	switch kind {
	case "WordLevel":
		g.model = wordLevel{}
	case "WordPiece":
		m := &wordPiece{v.trie, v.trie.Walk(v.trie.Root(), []byte(f.Prefix)), 100}
		if g.model = m; f.MaxChars != nil {
			m.maxChars = *f.MaxChars
		}
	default:
		err = g.readBPE(f)
	}
	return size, err
}

// A valueReader reads JSON that is known to be well formed. After a value of
// the wrong kind it gives zeros, and err is set.
type valueReader struct {
	*jsontext.Decoder
	what string
	err  error
}

func newValueReader(value []byte, what string) *valueReader {
	return &valueReader{Decoder: jsontext.NewDecoder(bytes.NewBuffer(value), jsontext.AllowDuplicateNames(true)), what: what}
}

func (r *valueReader) fail() {
	if r.err == nil {
		r.err = damagedf("the %s is malformed at %s; download or save the file again", r.what, fault.Quote(string(r.StackPointer())))
	}
}

// expect reads a bracket or brace.
func (r *valueReader) expect(kind jsontext.Kind) {
	if token, err := r.ReadToken(); err != nil || token.Kind() != kind {
		r.fail()
	}
}

func (r *valueReader) more() bool {
	kind := r.PeekKind()
	return r.err == nil && kind != ']' && kind != '}'
}

func (r *valueReader) value(kind jsontext.Kind) []byte {
	value, err := r.ReadValue()
	if err != nil || value.Kind() != kind {
		r.fail()
		return nil
	}
	return value
}

func (r *valueReader) appendString(dst []byte) []byte {
	dst, err := jsontext.AppendUnquote(dst, r.value('"'))
	if err != nil {
		r.fail()
	}
	return dst
}

// readMapping reads a JSON object of pieces and their ids.
func readMapping(value []byte, add func(piece []byte, id int) error) error {
	r := newValueReader(value, "vocabulary")
	var piece []byte
	for r.expect('{'); r.more(); {
		piece = r.appendString(piece[:0])
		id, err := strconv.Atoi(string(r.value('0')))
		if err != nil {
			r.fail()
		} else {
			r.err = add(piece, id)
		}
	}
	return r.err
}

func (g *engine) readUnigram(f *modelFile, exactScores bool) (int, error) {
	v, m := g.vocabulary, new(huggingFaceUnigram)
	n := bytes.Count(f.Vocab, []byte{']'})
	v.reserve(n, len(f.Vocab)/3)
	m.scores = make([]float64, 0, n)
	r := newValueReader(f.Vocab, "vocabulary")
	var piece []byte
	for r.expect('['); r.more(); r.expect(']') {
		r.expect('[')
		piece = r.appendString(piece[:0])
		score, err := parseScore(r.value('0'), exactScores)
		if err != nil || math.Abs(score) > math.MaxFloat32 {
			r.fail()
		} else if r.err == nil {
			r.err = v.add(piece, len(m.scores))
		}
		m.scores = append(m.scores, score)
	}
	if f.UnknownID != nil {
		g.unknown = *f.UnknownID
	}
	if r.err != nil {
		return 0, r.err
	}
	if len(m.scores) == 0 || g.unknown < -1 || int(g.unknown) >= len(m.scores) {
		return 0, damagedf("the unk_id %d is not among the %d pieces; download or save the file again", g.unknown, len(m.scores))
	}
	if err := v.index(); err != nil {
		return 0, err
	}
	if m.unknownScore = slices.Min(m.scores) - unknownPenalty; f.ByteFallback {
		m.bytePieces = findBytes(v.trie.Find, bytePiece)
	}
	g.model = m
	return len(m.scores), nil
}

// parseScore reads a number. Unless exact, it rounds twice as Hugging Face's
// JSON library does, for the last bit of a score decides ties: the digits
// become a float, which is then divided by a power of ten.
func parseScore(number []byte, exact bool) (float64, error) {
	var digits uint64
	places, inFraction := 0, false
	for _, b := range bytes.TrimPrefix(number, []byte{'-'}) {
		switch {
		case b == '.':
			inFraction = true
		case b-'0' > 9 || digits > (math.MaxUint64-9)/10:
			exact = true
		case inFraction:
			places++
			fallthrough
		default:
			digits = 10*digits + uint64(b-'0')
		}
	}
	if exact || len(number) == 0 || places > 22 {
		return strconv.ParseFloat(string(number), 64)
	}
	value := float64(digits) / math.Pow10(places)
	if number[0] == '-' {
		value = -value
	}
	return value, nil
}

func (g *engine) readBPE(f *modelFile) error {
	pieces := g.vocabulary.trie
	if f.Dropout != 0 {
		return unsupported("BPE option", "dropout")
	}
	m := &bpe{prefix: []byte(f.Prefix), suffix: []byte(f.Suffix), fusesUnknown: f.FuseUnknown, wholeWords: f.IgnoreMerges}
	m.dropsUnknown = f.UnknownToken == nil
	if g.model = m; f.ByteFallback {
		m.bytePieces = findBytes(pieces.Find, bytePiece)
	}
	var list []merges.Merge
	r := newValueReader(f.Merges, "list of merges")
	var buffer []byte
	for r.expect('['); r.more(); {
		var left, right []byte
		if r.PeekKind() == '[' {
			r.expect('[')
			buffer = r.appendString(buffer[:0])
			size := len(buffer)
			buffer = r.appendString(buffer)
			left, right = buffer[:size], buffer[size:]
			r.expect(']')
		} else if buffer = r.appendString(buffer[:0]); bytes.HasPrefix(buffer, []byte("#version")) {
			continue
		} else {
			left, right, _ = bytes.Cut(buffer, []byte{' '})
		}
		node := pieces.Walk(pieces.Root(), left)
		next := merges.Merge{Left: node.Value(), Right: pieces.Find(right), Result: pieces.Walk(node, right[min(len(right), len(m.prefix)):]).Value()}
		switch {
		case r.err != nil:
		case min(next.Left, next.Right, next.Result) < 0:
			return damagedf("the merge of %s and %s needs a piece that the vocabulary lacks; download or save the file again", fault.Quote(left), fault.Quote(right))
		case len(list) == MaxMerges:
			return damagedf("there are more than %d merges; use a smaller model", MaxMerges)
		}
		list = append(list, next)
	}
	if r.err != nil {
		return r.err
	}
	m.merges = merges.NewTable(list)
	return nil
}

// lineOf returns the position of a byte in a file.
func lineOf(data []byte, offset int) fault.Position {
	return fault.Position{Line: 1 + bytes.Count(data[:min(max(offset, 0), len(data))], []byte{'\n'})}
}
