// Package edittree describes how a form becomes its lemma, in a way that carries over to other words.
//
// A tree keeps a stretch that the two share, and has a subtree for what comes
// before it and one for what comes after. Where they share nothing, it replaces
// one with the other. Trees are written as text, with - for a missing subtree:
//
//	walked → walk   match(0,2,-,replace("ed",""))
//	was → be        replace("was","be")
//
// The numbers count the form's code points before and after the stretch.
package edittree

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// MaxLength is the most code points that are aligned. A longer word is replaced whole.
const MaxLength = 200

// A Builder makes trees. Its zero value is ready, and it is not safe for concurrent use.
type Builder struct {
	form, lemma []rune
	costs       []uint16
}

// Append appends the text of the tree that turns form into lemma.
func (b *Builder) Append(text []byte, form, lemma string) []byte {
	if form == lemma && form != "" {
		return append(text, "match(0,0,-,-)"...)
	}
	b.form, b.lemma = appendRunes(b.form[:0], form), appendRunes(b.lemma[:0], lemma)
	return b.node(text, b.form, b.lemma)
}

func appendRunes(runes []rune, s string) []rune {
	for _, r := range s {
		runes = append(runes, r)
	}
	return runes
}

func (b *Builder) node(text []byte, form, lemma []rune) []byte {
	if len(form)+len(lemma) == 0 {
		return append(text, '-')
	}
	i, j, n := b.longestRun(form, lemma)
	if n == 0 {
		text = strconv.AppendQuote(append(text, "replace("...), string(form))
		text = strconv.AppendQuote(append(text, ','), string(lemma))
		return append(text, ')')
	}
	text = strconv.AppendInt(append(text, "match("...), int64(i), 10)
	text = strconv.AppendInt(append(text, ','), int64(len(form)-i-n), 10)
	text = b.node(append(text, ','), form[:i], lemma[:j])
	text = b.node(append(text, ','), form[i+n:], lemma[j+n:])
	return append(text, ')')
}

// longestRun aligns two words with the fewest insertions and deletions, and
// returns the first of that alignment's longest runs of matches.
func (b *Builder) longestRun(form, lemma []rune) (inForm, inLemma, length int) {
	if min(len(form), len(lemma)) == 0 || max(len(form), len(lemma)) > MaxLength {
		return 0, 0, 0
	}
	if len(lemma) <= len(form) && slices.Equal(form[:len(lemma)], lemma) {
		return 0, 0, len(lemma)
	}
	width := len(lemma) + 1
	b.costs = slices.Grow(b.costs[:0], (len(form)+1)*width)
	costs := b.costs[:(len(form)+1)*width]
	for j := range width {
		costs[j] = uint16(j)
	}
	for i, r := range form {
		above, row := costs[i*width:][:width], costs[(i+1)*width:][:width]
		row[0] = uint16(i + 1)
		for j, other := range lemma {
			if row[j+1] = min(row[j], above[j+1]) + 1; r == other {
				row[j+1] = above[j]
			}
		}
	}
	for i, j, run := len(form), len(lemma), 0; i > 0 && j > 0; {
		switch at := i*width + j; costs[at] {
		case costs[at-1] + 1:
			j, run = j-1, 0
		case costs[at-width] + 1:
			i, run = i-1, 0
		default:
			if i, j, run = i-1, j-1, run+1; run >= length {
				inForm, inLemma, length = i, j, run
			}
		}
	}
	return inForm, inLemma, length
}

// A Tree is ready to apply. The nil Tree gives nothing.
type Tree struct {
	match         bool
	before, after int
	left, right   *Tree
	from, to      string
}

// Parse reads the text of a tree.
func Parse(text string) (tree *Tree, ok bool) {
	p := parser{rest: text}
	tree = p.node(0)
	return tree, !p.failed && p.rest == ""
}

type parser struct {
	rest   string
	failed bool
}

func (p *parser) accept(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *parser) require(ok bool) { p.failed = p.failed || !ok }

func (p *parser) node(depth int) *Tree {
	if p.require(depth <= MaxLength+1); p.failed || p.accept("-") {
		return nil
	}
	t := &Tree{match: p.accept("match(")}
	if t.match {
		t.before, t.after, t.left = p.count(), p.count(), p.node(depth+1)
		p.require(p.accept(","))
		t.right = p.node(depth + 1)
	} else {
		p.require(p.accept("replace("))
		t.from = p.quoted()
		p.require(p.accept(","))
		t.to = p.quoted()
	}
	p.require(p.accept(")"))
	return t
}

// count reads a number and the comma after it.
func (p *parser) count() int {
	digits, rest, _ := strings.Cut(p.rest, ",")
	n, err := strconv.ParseUint(digits, 10, 16)
	p.rest = rest
	p.require(err == nil)
	return int(n)
}

func (p *parser) quoted() string {
	literal, _ := strconv.QuotedPrefix(p.rest)
	text, err := strconv.Unquote(literal)
	p.rest = p.rest[len(literal):]
	p.require(err == nil && utf8.ValidString(text))
	return text
}

// Apply appends the lemma that the tree gives a form, or reports that it does not suit the form.
func (t *Tree) Apply(lemma []byte, form string) (_ []byte, ok bool) {
	if t == nil {
		return lemma, true
	}
	if !t.match {
		return append(lemma, t.to...), t.from == "" || t.from == form
	}
	start, end := 0, len(form)
	for n := t.before; n > 0 && start < end; n-- {
		_, size := utf8.DecodeRuneInString(form[start:])
		start += size
	}
	for n := t.after; n > 0 && start < end; n-- {
		_, size := utf8.DecodeLastRuneInString(form[:end])
		end -= size
	}
	if lemma, ok = t.left.Apply(lemma, form[:start]); !ok || start >= end {
		return lemma, false
	}
	return t.right.Apply(append(lemma, form[start:end]...), form[end:])
}
