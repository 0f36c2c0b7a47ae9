package tokenize

import (
	"bytes"

	"github.com/batchloom/batchloom/core/internal/ucd"
)

// A pattern appends its matches in b, from left to right and without overlap.
type pattern interface {
	find(e *encoder, b []byte, matches []span) []span
}

// literal matches a string, which is not empty.
type literal []byte

func (p literal) find(_ *encoder, b []byte, matches []span) []span {
	for i := 0; ; {
		skip := bytes.Index(b[i:], p)
		if skip < 0 {
			return matches
		}
		i += skip + len(p)
		matches = append(matches, span{int32(i - len(p)), int32(i)})
	}
}

// flagged matches each character that has one of its flags.
type flagged ucd.Properties

func (p flagged) find(e *encoder, b []byte, matches []span) []span {
	for i := 0; ; {
		start := e.unicode.Skip(b, i, ucd.Properties(p))
		if start == len(b) {
			return matches
		}
		i = start + charSize(b[start])
		matches = append(matches, span{int32(start), int32(i)})
	}
}

// spaceRun matches runs of U+0020, or of any white space.
type spaceRun struct {
	anySpace bool
	least    int // bytes
}

func (p spaceRun) find(e *encoder, b []byte, matches []span) []span {
	for i := 0; i < len(b); {
		size := len(b[i:]) - len(bytes.TrimLeft(b[i:], " "))
		if p.anySpace {
			size = e.spacesAtStart(b[i:])
		}
		if size >= p.least {
			matches = append(matches, span{int32(i), int32(i + size)})
		}
		i += max(size, charSize(b[i]))
	}
	return matches
}

// patternFile is a pattern in a tokenizer.json.
type patternFile struct {
	String string `json:"String"`
	Regex  string `json:"Regex"`
}

func (f patternFile) compile() (pattern, error) {
	switch {
	case f.String != "":
		return literal(f.String), nil
	case f.Regex == " {2,}":
		return spaceRun{least: 2}, nil
	case f.Regex == " +":
		return spaceRun{least: 1}, nil
	case f.Regex == `\s+`:
		return spaceRun{anySpace: true, least: 1}, nil
	}
	return compileRegex(f.Regex)
}
