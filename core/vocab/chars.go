package vocab

import (
	"math"
	"slices"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/fault"
)

// Chars turns text into character ids, as SyntaxNet's character features do.
// It holds plain data, and is immutable.
type Chars struct {
	Break   int32 // the id of spaces, tabs and line feeds: one past the vocabulary's last
	Unknown int32 // the id of characters outside the vocabulary: Break + 1

	pages  []page   // the first is ASCII
	pageOf []uint16 // by code point / pageSize; absent characters share one page
}

const pageSize = utf8.RuneSelf

type page [pageSize]int32

// breaks override the vocabulary. As in SyntaxNet, CR, VT, FF and U+0085 are not among them.
const breaks = "\t\n \u00A0\u1680\u180E\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200A" +
	"\u2028\u2029\u202F\u205F\u3000\uE5E5"

// NewChars makes the dictionary for a vocabulary of single characters.
func NewChars(v *Vocab) (*Chars, error) {
	c := new(Chars)
	for _, e := range v.entries {
		if utf8.RuneCountInString(e.Term) != 1 {
			return nil, fault.Argumentf(`the term %s (id %d) is not one character; count the vocabulary with unit="char"`,
				fault.Quote(e.Term), e.ID)
		}
		if e.ID < 0 || e.ID > math.MaxInt32-2 {
			return nil, fault.Argumentf("the character %s has id %d; number characters from 0", fault.Quote(e.Term), e.ID)
		}
		c.Break = e.ID + 1
	}
	c.Unknown = c.Break + 1

	const absent = 1
	blank := page(slices.Repeat([]int32{c.Unknown}, pageSize))
	c.pages = []page{blank, absent: blank}
	c.pageOf = slices.Repeat([]uint16{absent}, utf8.MaxRune/pageSize+1)
	c.pageOf[0] = 0
	set := func(r rune, id int32) {
		if c.pageOf[r/pageSize] == absent {
			c.pageOf[r/pageSize] = uint16(len(c.pages))
			c.pages = append(c.pages, blank)
		}
		c.pages[c.pageOf[r/pageSize]][r%pageSize] = id
	}
	for _, e := range v.entries {
		r, _ := utf8.DecodeRuneInString(e.Term)
		set(r, e.ID)
	}
	for _, r := range breaks {
		set(r, c.Break)
	}
	return c, nil
}

// Append appends an id for each code point of text, without normalizing it.
// A byte that is not UTF-8 is unknown.
func (c *Chars) Append(dst []int32, text []byte) []int32 {
	ascii := &c.pages[0]
	for at := 0; at < len(text); {
		if b := text[at]; b < utf8.RuneSelf {
			dst = append(dst, ascii[b])
			at++
			continue
		}
		id := c.Unknown
		r, size := utf8.DecodeRune(text[at:])
		if size > 1 {
			id = c.pages[c.pageOf[r/pageSize]][r%pageSize]
		}
		dst = append(dst, id)
		at += size
	}
	return dst
}
