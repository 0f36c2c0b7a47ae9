package tokenize

import (
	"bytes"
	"context"
	"slices"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/internal/trie"
	"github.com/batchloom/batchloom/core/internal/ucd"
)

// An addedToken is matched in the text as a whole, before the model sees it.
type addedToken struct {
	Content    string `json:"content"`
	ID         int32  `json:"id"`
	SingleWord bool   `json:"single_word"` // only where no word character is next to it
	LStrip     bool   `json:"lstrip"`      // it takes the spaces before it
	RStrip     bool   `json:"rstrip"`      // and after it
	Normalized bool   `json:"normalized"`  // it is matched after normalizing
	Special    bool   `json:"special"`
}

// A tokenSet finds added tokens: the leftmost, and of those the longest.
type tokenSet struct {
	tokens  []addedToken
	trie    trie.Trie // to places in tokens
	begins  [256]bool
	initial int // the first byte of all the tokens, or -1 if they differ
	longest int
}

// newTokenSet returns the set of the tokens that keep selects, or nil if there are none.
func newTokenSet(tokens []addedToken, keep func(addedToken) bool) (*tokenSet, error) {
	s := new(tokenSet)
	var text []byte
	var keys []trie.Key
	for _, token := range tokens {
		if token.Content == "" || !keep(token) {
			continue
		}
		first := token.Content[0]
		if len(keys) == 0 {
			s.initial = int(first)
		} else if !s.begins[first] {
			s.initial = -1
		}
		s.begins[first], s.longest = true, max(s.longest, len(token.Content))
		keys = append(keys, trie.Key{Start: int32(len(text)), End: int32(len(text) + len(token.Content)), Value: int32(len(keys))})
		text, s.tokens = append(text, token.Content...), append(s.tokens, token)
	}
	if len(keys) == 0 {
		return nil, nil //nolint:nilnil // A nil set is the empty one.
	}
	var err error
	s.trie, err = trie.Build(text, keys)
	return s, err
}

// match returns the first token in b from byte i on, whatever its options.
func (s *tokenSet) match(b []byte, i int) (token *addedToken, start, end int) {
	for ; s != nil && i < len(b); i++ {
		if s.initial >= 0 {
			skip := bytes.IndexByte(b[i:], byte(s.initial))
			if skip < 0 {
				break
			}
			i += skip
		} else if !s.begins[b[i]] {
			continue
		}
		if k, size := s.trie.Longest(s.trie.Root(), b[i:]); size > 0 {
			return &s.tokens[k], i, i + size
		}
	}
	return nil, len(b), len(b)
}

// find returns the next token in b from byte i on, with the spaces that it
// takes. If there is none, the token is nil and both bounds are len(b).
func (s *tokenSet) find(g *engine, b []byte, i int) (token *addedToken, start, end int) {
	for end = i; ; {
		if token, start, end = s.match(b, end); token == nil {
			return nil, start, end
		}
		if token.SingleWord {
			before, _ := utf8.DecodeLastRune(b[:start])
			after, _ := utf8.DecodeRune(b[end:])
			if g.is(before, ucd.Word) || g.is(after, ucd.Word) {
				continue
			}
		}
		if token.LStrip {
			start -= g.spacesAtEnd(b[i:start])
		}
		if token.RStrip {
			end += g.spacesAtStart(b[end:])
		}
		return token, start, end
	}
}

// addedSplitter finds the tokens that are matched in normalized text.
type addedSplitter struct{ all, literal *tokenSet }

func (s addedSplitter) split(e *encoder, next int, t *text, i, j int) {
	set := s.all
	if e.options.Literal {
		set = s.literal
	}
	for step := 0; i < j && !e.stopped(step); step++ {
		token, start, end := set.find(e.engine, t.bytes[:j], i)
		e.split(next, t, i, start)
		if token != nil {
			var origin span
			if e.detailed {
				origin = t.origin(start, end)
			}
			e.emitAdded(token.ID, t.bytes[start:end], origin)
			e.open = e.open || end == j
		}
		i = end
	}
}

// addTokens numbers added tokens as Hugging Face does, whatever ids the file
// gives them. The normalizers must be in place, and the model must have modelSize pieces.
func (g *engine) addTokens(listed []addedToken, modelSize int) error {
	v, next := g.vocabulary, int32(modelSize)
	var tokens []addedToken
	places := map[string]int{}
	for _, token := range listed {
		if token.Content == "" {
			continue
		}
		if token.ID = v.id([]byte(token.Content)); token.ID < 0 {
			token.ID = next
			next++
		}
		if err := v.addOther(token.Content, int(token.ID), token.Special); err != nil {
			return err
		}
		if i, seen := places[token.Content]; seen {
			tokens[i] = token
		} else {
			places[token.Content], tokens = len(tokens), append(tokens, token)
		}
	}
	g.addedTokens, g.normalizedTokens = slices.Clone(tokens), map[int32]string{}
	for i, token := range tokens {
		if token.Normalized {
			tokens[i].Content = g.normalized(token.Content)
			g.normalizedTokens[token.ID] = tokens[i].Content
		}
	}

	var sets [2][2]*tokenSet // by normalized and literal
	for i := range 4 {
		normalized, literal := i/2, i%2
		set, err := newTokenSet(tokens, func(t addedToken) bool {
			return t.Normalized == (normalized == 1) && (literal == 0 && !g.config.SplitsSpecial || !v.control[t.ID])
		})
		if err != nil {
			return damagedf("%v; use fewer added tokens", err)
		}
		sets[normalized][literal] = set
	}
	early := sets[:]
	if late := sets[1]; late[0] != nil && len(g.normalizers) > 0 {
		early, g.splitters = sets[:1], slices.Insert(g.splitters, 0, splitter(addedSplitter{late[0], late[1]}))
	}
	for _, set := range early {
		if set[0] != nil {
			g.added = append(g.added, set[0])
		}
		if set[1] != nil {
			g.literalAdded = append(g.literalAdded, set[1])
		}
	}
	return nil
}

// normalized returns what the normalizers make of s on its own.
func (g *engine) normalized(s string) string {
	e := encoder{engine: g, ctx: context.Background()}
	return string(e.normalize(&text{bytes: []byte(s)}).bytes)
}

func hasToken(sets []*tokenSet, b []byte) bool {
	for _, set := range sets {
		if token, _, _ := set.match(b, 0); token != nil {
			return true
		}
	}
	return false
}
