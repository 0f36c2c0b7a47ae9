package tokenize

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/internal/ucd"
	"github.com/batchloom/batchloom/core/internal/wordcache"
	"github.com/batchloom/batchloom/core/normalize"
)

// A cutPlan says where a tokenizer's text can be cut into chunks whose ids,
// one after another, are those of the whole.
//
// The usual cut is before a run of spaces. It is sound if no normalizer looks
// across it and some splitter, or the vocabulary itself, ends a piece there.
// What only the text can tell, the pipeline reports as [encoder.open].
type cutPlan struct {
	rule *wordcache.Rule // nil if no cut is known to be sound
	// A chunk that ends in white space or in mark, at any stage, is open.
	watchesEnds bool
	mark        []byte
	// There are cuts inside words too; see innercuts.go.
	inner bool
	// The first chunk of a segment is encoded differently, so its key is marked.
	marksStarts bool
	// The model sees whole segments, so a cut does not begin a new word.
	withinWords bool
	// A splitter must know whether its piece is at the start of the source.
	needsOrigin bool
	shortcut    *shortcut             // or nil
	carrier     *sentencePieceUnigram // or nil
	slipper     *precompiled          // or nil
}

// A byteClass is what a cut rule knows of a byte.
type byteClass uint8

const (
	blank byteClass = iota
	lineBreak
	letter
	digit
	symbolByte
	apostrophe
	ideograph // begins a character that is sure to be one
	otherByte
)

func isLetter(b byte) bool { return b|0x20-'a' < 26 }

func classify(b byte) byteClass {
	switch {
	case b == ' ' || b == '\t':
		return blank
	case isNewline(b):
		return lineBreak
	case isLetter(b):
		return letter
	case b-'0' < 10:
		return digit
	case b == '\'':
		return apostrophe
	case '!' <= b && b <= '~':
		return symbolByte
	case 0xE5 <= b && b <= 0xE9:
		return ideograph
	}
	return otherByte
}

func (c byteClass) isSpace() bool        { return c <= lineBreak }
func (c byteClass) isAlphanumeric() bool { return c == letter || c == digit }
func (c byteClass) isPunctuation() bool  { return c == symbolByte || c == apostrophe }

func beforeSpaces(before, after byteClass) bool { return !before.isSpace() && after.isSpace() }

func gpt2Cuts(before, after byteClass) bool {
	return beforeSpaces(before, after) || llama3Cuts(before, after) || before == symbolByte && after == letter
}

func llama3Cuts(before, after byteClass) bool {
	return !before.isSpace() && after == blank ||
		before.isAlphanumeric() && after != before && after <= apostrophe ||
		before.isPunctuation() && after == digit
}

// bertCuts leaves a space with the word after it, which halves the number of chunks.
func bertCuts(ideographs bool) func(before, after byteClass) bool {
	return func(before, after byteClass) bool {
		return beforeSpaces(before, after) || before == lineBreak && !after.isSpace() || before.isPunctuation() ||
			!before.isSpace() && (after.isPunctuation() || ideographs && after == ideograph)
	}
}

// A survey is what the stages before the first sure split do to a cut.
type survey struct {
	mark          []byte // what a space has become
	ideographs    bool   // are set between spaces
	decomposes    bool   // some normalizer makes or removes characters beyond BERT's
	composes      bool   // NFC, which joins nothing to ASCII that changes its class
	divided       bool   // a splitter has isolated digits or punctuation
	prefixed      bool   // each piece gets a space in front
	onlyBlanks    bool   // a line break may belong to the piece before it
	joinsSpaces   bool   // something depends on a whole run of spaces
	rules         []*normalize.CharsMap
	rewritesASCII bool      // in ways that could join a letter and punctuation, or part them
	entangled     [256]bool // bytes whose fate depends on their neighbours
}

func (g *engine) planCuts() {
	p, s := &g.cuts, survey{mark: []byte{' '}}
	for i, stage := range g.splitters {
		if m, ok := stage.(*metaspace); ok && m.scheme == prependFirst {
			p.needsOrigin = i > 0 || len(g.normalizers) > 0
			p.marksStarts = true
		}
	}
	p.marksStarts = p.marksStarts || slices.Contains(g.trims, true)
	for _, n := range g.normalizers {
		if !g.surveyNormalizer(&s, n) {
			return
		}
	}
	cut, dropsSpaces := g.surveySplitters(&s)
	if cut == nil || !g.keepsApart(&s, ' ', false) {
		return
	}
	p.watchesEnds = !dropsSpaces || s.joinsSpaces
	p.mark = s.mark
	classOf := func(b byte) byteClass {
		class := classify(b)
		if class.isSpace() && b != ' ' && !g.keepsApart(&s, b, !p.withinWords && string(s.mark) == " ") {
			return otherByte
		}
		return class
	}
	p.rule = wordcache.NewRule(classOf, cut)
	s.entangle(s.mark[:1])
	s.rewritesASCII = s.rewritesASCII || len(s.rules) > 1
	for b := range byte(utf8.RuneSelf) {
		for _, rules := range s.rules {
			s.entangled[b] = s.entangled[b] || rules.Span([]byte{b}) == 0
		}
	}
	p.shortcut = g.learnShortcut(&s.entangled)
	g.planInnerCuts(&s, classOf)
}

func (s *survey) entangle(text []byte) {
	for _, b := range text {
		s.entangled[b] = true
	}
}

// entangleTokens entangles a byte of each token, so that no plain word contains one.
func (s *survey) entangleTokens(set *tokenSet) {
	for i := 0; set != nil && i < len(set.tokens); i++ {
		token := []byte(set.tokens[i].Content)
		if k := bytes.LastIndexFunc(token, func(r rune) bool { return '!' <= r && r <= '~' }); k >= 0 {
			s.entangle(token[k : k+1])
		}
	}
}

// surveyNormalizer reports whether a normalizer can work chunk by chunk.
func (g *engine) surveyNormalizer(s *survey, n normalizer) bool {
	switch n := n.(type) {
	case byCharacter:
		s.ideographs = s.ideographs || ucd.Properties(n).Is(ucd.Ideograph)
		s.decomposes = s.decomposes || len(g.splitters) == 0 || g.splitters[0] != spaceSplitter(ucd.Punctuation)
		return true
	case unicodeForm:
		s.rewritesASCII = true
		s.composes = s.composes || n.Form == normalize.NFC.Unicode9()
		s.decomposes = s.decomposes || n.Form != normalize.NFC.Unicode9() && n.Form != normalize.NFD.Unicode9()
		return true
	case nmt:
	case charsMap:
		s.rules = append(s.rules, n.rules)
	case *precompiled:
		s.rules, g.cuts.slipper = append(s.rules, n.rules), n
	case strip, prepend:
		s.joinsSpaces, g.cuts.marksStarts = true, true
	case *sentencePieceNormalizer:
		s.rules, s.mark, s.joinsSpaces, g.cuts.marksStarts = append(s.rules, n.rules), n.space, true, true
		if s.entangleTokens(n.symbols); n.suffix || n.symbols != nil && slices.ContainsFunc(n.symbols.tokens, func(t addedToken) bool {
			return strings.ContainsAny(t.Content[1:], " \t\r\n")
		}) {
			return false
		}
	case replace:
		if !s.replace(n) {
			return false
		}
	default:
		return false
	}
	s.decomposes = true
	return true
}

func (s *survey) replace(n replace) bool {
	switch p := n.pattern.(type) {
	case spaceRun:
		s.joinsSpaces = true
		return bytes.Equal(n.content, s.mark) && string(s.mark) == " "
	case literal:
		if string(p) == " " && string(s.mark) == " " && utf8.RuneCount(n.content) == 1 {
			s.mark = n.content
			return true
		}
		s.entangle(p)
		s.rewritesASCII = true
		return !bytes.ContainsAny(p, " \t\r\n"+string(s.mark))
	}
	return false
}

// surveySplitters returns the cuts that the splitters allow, or nil, and
// whether white space is dropped there.
func (g *engine) surveySplitters(s *survey) (cut func(before, after byteClass) bool, dropsSpaces bool) {
	fine := !s.decomposes // Whether cuts other than at spaces can be sound.
	for _, stage := range g.splitters {
		spaced := string(s.mark) == " "
		switch stage := stage.(type) {
		case addedSplitter:
			if fine = false; !s.addTokens(stage.all) {
				return nil, false
			}
		case *prefixSpace:
			stage.spansCuts = true
			g.cuts.marksStarts = g.cuts.marksStarts || stage.always
			s.prefixed = s.prefixed || stage.always
		case patternSplitter:
			if _, ok := stage.pattern.(flagged); !ok || stage.invert {
				return nil, false
			}
			fine = fine && stage.behavior == isolated && stage.pattern == flagged(ucd.Numeric)
			s.divided = true
		case spaceSplitter, wordSplitter, termSplitter:
			switch {
			case !spaced:
				return nil, false
			case fine && !s.composes && stage == spaceSplitter(ucd.Punctuation):
				return bertCuts(s.ideographs), true
			}
			return beforeSpaces, true
		case scanner:
			switch {
			case !spaced:
				return nil, false
			case !fine || s.divided && s.prefixed:
				s.onlyBlanks = true
				return beforeSpaces, false
			case stage == gpt2Scanner:
				return gpt2Cuts, false
			}
			return llama3Cuts, false
		case *metaspace:
			if !spaced && !bytes.Equal(s.mark, stage.mark) {
				return nil, false
			}
			s.mark, g.cuts.marksStarts = stage.mark, true
			if stage.splits {
				return beforeSpaces, false
			}
		default:
			return nil, false
		}
	}
	if !g.modelEndsAtMarks(s.mark) {
		return nil, false
	}
	g.cuts.withinWords, g.cuts.marksStarts = true, true
	return beforeSpaces, false
}

// addTokens reports whether no token that is matched after normalizing can span a cut.
func (s *survey) addTokens(set *tokenSet) bool {
	const spaces = " \t\r\n"
	s.entangleTokens(set)
	for _, token := range set.tokens {
		s.joinsSpaces = s.joinsSpaces || token.LStrip
		rest := strings.TrimLeft(token.Content, spaces+string(s.mark))
		if leads := len(rest) < len(token.Content); leads {
			s.joinsSpaces = true
			if token.SingleWord {
				return false
			}
		}
		if strings.ContainsAny(rest, spaces+string(s.mark)) {
			return false
		}
	}
	return true
}

// keepsApart reports whether a cut before the white-space byte b survives the
// normalizers: b becomes a space or, if that will do, stays itself.
func (g *engine) keepsApart(s *survey, b byte, mayStay bool) bool {
	for _, rules := range s.rules {
		if target, size := rules.Longest([]byte{b}); rules.Joins(b) || size > 0 && string(target) != " " {
			return false
		}
	}
	spaced, probed := g.normalized("a a"), g.normalized("a"+string(b)+"a")
	return probed == spaced || mayStay && !s.onlyBlanks && probed == strings.Replace(spaced, " ", string(b), 1)
}

// modelEndsAtMarks reports whether the model, given a whole segment, would end
// a piece before each run of marks and start afresh there.
func (g *engine) modelEndsAtMarks(mark []byte) bool {
	v := g.vocabulary
	switch m := g.model.(type) {
	case *bpe:
		if m.wholeWords || m.byteIDs != nil || len(m.prefix)+len(m.suffix) > 0 || g.unknown < 0 && m.bytePieces == nil {
			return false
		}
	case *sentencePieceUnigram:
		if m.reach > largestReach || m.quick == nil {
			return false
		}
		g.cuts.carrier = m
	case *sentencePieceBPE, sentencePieceChars:
	default:
		return false
	}
	for id := range int32(len(v.pieces)) {
		piece, _ := v.piece(id)
		for bytes.HasPrefix(piece, mark) {
			piece = piece[len(mark):]
		}
		if bytes.Contains(piece, mark) {
			return false
		}
	}
	id := v.trie.Find(mark)
	return id >= 0 && !v.control[id]
}
