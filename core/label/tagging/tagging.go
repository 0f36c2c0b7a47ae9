// Package tagging converts between spans and the tags that mark them, such as B-PER.
package tagging

import "strings"

// A Scheme is a convention for marking spans.
type Scheme string

// The schemes, each with its tags for a span of one word, and of three.
const (
	IOB1  Scheme = "IOB1"  // I, and I I I; B replaces the first I only after a span of the same type
	IOB2  Scheme = "IOB2"  // B, and B I I
	BIOES Scheme = "BIOES" // S, and B I E
	BILOU Scheme = "BILOU" // U, and B I L
)

// Schemes lists the schemes, the likelier first.
var Schemes = []Scheme{IOB2, IOB1, BIOES, BILOU}

// A Role is a word's place in a span.
type Role uint32

// The roles.
const (
	Outside Role = iota
	Begin
	Inside
	End
	Single
)

// A Tag is a role in a span of some type. The zero Tag is O, and the tags of n types are 0 to 4n.
type Tag = uint32

// TagOf returns the tag for a role other than [Outside].
func TagOf(role Role, spanType int32) Tag { return 4*Tag(spanType) + Tag(role) }

func split(tag Tag) (Role, int32) { return Role((tag-1)%4 + 1), int32((tag - 1) / 4) }

// A Span covers Start up to End.
type Span struct{ Start, End, Type int32 }

// Parse splits a tag's name, in any scheme. A lone letter has the empty type.
func Parse(name string) (role Role, spanType string, ok bool) {
	if name == "O" {
		return Outside, "", true
	}
	letter, spanType, dash := strings.Cut(name, "-")
	role, ok = roles[letter]
	return role, spanType, ok && dash == (spanType != "")
}

var roles = map[string]Role{"B": Begin, "I": Inside, "E": End, "L": End, "S": Single, "U": Single}

// Roles lists the roles that the scheme gives to words in a span.
func (s Scheme) Roles() []Role {
	if s == IOB1 || s == IOB2 {
		return []Role{Begin, Inside}
	}
	return []Role{Begin, Inside, End, Single}
}

// Name spells a tag.
func (s Scheme) Name(role Role, spanType string) string {
	letters := "OBIES"
	if s == BILOU {
		letters = "OBILU"
	}
	if role == Outside || spanType == "" {
		return letters[role : role+1]
	}
	return letters[role:role+1] + "-" + spanType
}

// Has reports whether name is a tag of the scheme.
func (s Scheme) Has(name string) bool {
	role, spanType, ok := Parse(name)
	return ok && int(role) <= len(s.Roles()) && s.Name(role, spanType) == name
}

// Names spells all the tags of some types, by [Tag].
func (s Scheme) Names(types []string) []string {
	names := []string{"O"}
	for _, spanType := range types {
		for role := Begin; role <= Single; role++ {
			names = append(names, s.Name(role, spanType))
		}
	}
	return names
}

// Read appends the spans of a sentence whose word i has the tag tags[codes[i]].
//
// It takes any scheme and any sequence, as conlleval does: a word continues a
// span only if it is an I or E that follows a B or I of the same type.
func Read(spans []Span, codes []uint32, tags []Tag) []Span {
	open := -1 // the word that may continue the last span
	for i, code := range codes {
		if tags[code] == 0 {
			continue
		}
		role, spanType := split(tags[code])
		if open == i && (role == Inside || role == End) && spans[len(spans)-1].Type == spanType {
			spans[len(spans)-1].End++
		} else {
			spans = append(spans, Span{int32(i), int32(i + 1), spanType})
		}
		if role <= Inside {
			open = i + 1
		}
	}
	return spans
}

// Write marks a sentence's spans, which are in order, and leaves its other words alone.
func (s Scheme) Write(sentence []Tag, spans []Span) {
	for i, span := range spans {
		for word := span.Start; word < span.End; word++ {
			sentence[word] = TagOf(Inside, span.Type)
		}
		sentence[span.Start], sentence[span.End-1] = s.ends(spans, i)
	}
}

// Fits reports whether span i, as [Read] found it, was marked as the scheme would mark it.
func (s Scheme) Fits(spans []Span, i int, codes []uint32, tags []Tag) bool {
	first, last := s.ends(spans, i)
	return tags[codes[spans[i].Start]] == first && tags[codes[spans[i].End-1]] == last
}

// ends returns the tags of span i's first and last word.
func (s Scheme) ends(spans []Span, i int) (Tag, Tag) {
	span := spans[i]
	first, last := Begin, Inside
	switch s {
	case IOB1:
		if i == 0 || spans[i-1].End != span.Start || spans[i-1].Type != span.Type {
			first = Inside
		}
	case BIOES, BILOU:
		if last = End; span.End-span.Start == 1 {
			first = Single
		}
	}
	if span.End-span.Start == 1 {
		last = first
	}
	return TagOf(first, span.Type), TagOf(last, span.Type)
}
