package normalize

import (
	"strings"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/fault"
)

// Rules maps sources to the targets that replace them. An empty target deletes.
type Rules map[string]string

// Rules decompiles m.
func (m *CharsMap) Rules() Rules {
	rules := make(Rules, m.Len())
	if m.Len() == 0 {
		return rules
	}
	children := m.children()
	targets := map[uint32]string{}
	var visit func(base uint32, source []byte)
	visit = func(base uint32, source []byte) {
		for at := children.first[base]; at != 0; at = children.next[at] {
			child := m.trie[at]
			longer, below := append(source, byte(child.label())), at^child.offset()
			if child.endsSource() {
				if _, ok := targets[below]; !ok {
					targets[below] = string(m.target(below))
				}
				rules[string(longer)] = targets[below]
			}
			visit(below, longer)
		}
	}
	visit(m.trie[0].offset(), make([]byte, 0, m.size.depth))
	return rules
}

// checkRule refuses a rule that the compiled form cannot hold.
func checkRule(source, target string, where fault.Position) error {
	var cause string
	switch {
	case source == "":
		cause = "has an empty source"
	case strings.ContainsRune(source, 0) || strings.ContainsRune(target, 0):
		cause = "holds U+0000, which ends a string in SentencePiece's format"
	case !utf8.ValidString(source) || !utf8.ValidString(target):
		cause = "is not UTF-8"
	case max(len(source), len(target)) > maxSideLength:
		cause = "has a side of over 1024 bytes"
	default:
		return nil
	}
	return where.Errorf("the rule %s => %s %s; correct or remove it", fault.Quote(source), fault.Quote(target), cause)
}

// Prune deletes each rule whose source the shorter rules already turn into its
// target. Rules for one character stay.
func (r Rules) Prune() {
	var byLength [][]string
	for source := range r {
		length := utf8.RuneCountInString(source)
		for len(byLength) <= length {
			byLength = append(byLength, nil)
		}
		byLength[length] = append(byLength[length], source)
	}
	// A source can contain only shorter ones, and their fate is settled first.
	for _, sources := range byLength[min(2, len(byLength)):] {
		for _, source := range sources {
			if r.followsFromShorter(source) {
				delete(r, source)
			}
		}
	}
}

func (r Rules) followsFromShorter(source string) bool {
	expected := r[source]
	for rest := source; rest != ""; {
		target, n := r.longest(rest[:min(len(rest), len(source)-1)])
		var ok bool
		if expected, ok = strings.CutPrefix(expected, target); !ok {
			return false
		}
		rest = rest[n:]
	}
	return expected == ""
}

// longest returns what the start of text becomes, and how long that start is.
func (r Rules) longest(text string) (target string, n int) {
	for n = len(text); n > 0; n-- {
		if n == len(text) || utf8.RuneStart(text[n]) {
			if target, ok := r[text[:n]]; ok {
				return target, n
			}
		}
	}
	_, n = utf8.DecodeRuneInString(text)
	return text[:n], n
}

// FoldCase folds the case of every target, adds a rule that folds each other
// character, and prunes. The folding is simple: one character for one.
func (r Rules) FoldCase() {
	folded := make(map[rune]rune, len(foldings))
	for _, f := range &foldings {
		folded[f.from] = f.to
	}
	fold := func(c rune) rune {
		if to, ok := folded[c]; ok {
			return to
		}
		return c
	}
	for source, target := range r {
		r[source] = strings.Map(fold, target)
	}
	for from, to := range folded {
		if _, ok := r[string(from)]; !ok {
			r[string(from)] = string(to)
		}
	}
	r.Prune()
}
