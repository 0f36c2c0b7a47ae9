package tokenize

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/ucd"
)

const (
	maxPatternSize = 1 << 13
	// How long one match may backtrack.
	matchTimeout = 10 * time.Second
)

// regex matches a regular expression in Oniguruma's syntax, by backtracking.
type regex struct {
	*regexp2.Regexp
	source string
}

func compileRegex(source string) (pattern, error) {
	translated, ok := translate(source)
	if !ok || source == "" || len(source) > maxPatternSize {
		return nil, unsupported("pattern", source)
	}
	compiled, err := regexp2.Compile(translated, regexp2.Multiline)
	if err != nil {
		return nil, unsupported("pattern", source)
	}
	compiled.MatchTimeout = matchTimeout
	return regex{compiled, source}, nil
}

func (p regex) find(e *encoder, b []byte, matches []span) []span {
	chars := []rune(string(b))
	char, at := 0, 0
	advance := func(to int) int32 {
		for ; char < to; char++ {
			at += utf8.RuneLen(chars[char])
		}
		return int32(at)
	}
	m, err := p.FindRunesMatch(chars)
	for step, last := 0, -1; m != nil && !e.stopped(step); step++ {
		// Oniguruma's iterator passes over an empty match where the last one ended.
		if end := m.RuneIndex + m.RuneLength; end != last {
			matches, last = append(matches, span{advance(m.RuneIndex), advance(end)}), end
		}
		m, err = p.FindNextMatch(m)
	}
	if err != nil {
		e.fail(damagedf("the tokenizer's pattern %s needs too much backtracking for this text; split the text", fault.Quote(p.source)))
	}
	return matches
}

// translate rewrites an Oniguruma pattern for regexp2. Character classes are
// spelled out from the pinned tables, and possessive quantifiers become atomic
// groups. It fails on what it does not know to mean the same in both.
func translate(source string) (string, bool) {
	var out []byte
	var groups []int
	atom, inClass := 0, false // where the last thing that a quantifier can follow began
	for rest := source; rest != ""; {
		_, size := utf8.DecodeRuneInString(rest)
		token, start := rest[:size], len(out)
		switch {
		case token == `\`:
			var ok bool
			if token, size, ok = translateEscape(rest, inClass); !ok {
				return "", false
			}
			if !inClass {
				atom = start
			}
		case inClass:
			if token == "[" || strings.HasPrefix(rest, "&&") {
				return "", false
			}
			inClass = token != "]"
		case token == "[":
			atom, inClass = start, true
		case token == "(":
			if groups = append(groups, start); strings.HasPrefix(rest, "(?") {
				if len(rest) < 4 || !strings.Contains(":=!<>", rest[2:3]) && rest[2:4] != "i:" && rest[2:4] != "i)" {
					return "", false
				}
				token, size = "(?", 2
			}
		case token == ")":
			if len(groups) == 0 {
				return "", false
			}
			atom, groups = groups[len(groups)-1], groups[:len(groups)-1]
		case strings.Contains("?*+", token):
			if strings.HasPrefix(rest[1:], "+") {
				token, size, out = "(?>"+string(out[atom:])+token+")", 2, out[:atom]
			}
		case token == "{":
			if end := strings.IndexByte(rest, '}'); end > 1 && strings.Trim(rest[1:end], "0123456789,") == "" {
				token, size = strings.Replace(rest[:end+1], "{,", "{0,", 1), end+1
				if strings.HasPrefix(rest[size:], "+") { // This repeats, and is not possessive.
					token, out = "(?:"+string(out[atom:])+token+")", out[:atom]
				}
			}
		default:
			atom = start
		}
		out, rest = append(out, token...), rest[size:]
	}
	return string(out), true
}

// translateEscape translates the escape at the start of s, and returns its size.
func translateEscape(s string, inClass bool) (translated string, size int, ok bool) {
	if len(s) < 2 {
		return "", 0, false
	}
	var in func(ucd.Properties) bool
	negated := 'A' <= s[1] && s[1] <= 'Z'
	switch size = 2; s[1] {
	case 's', 'S':
		in = func(p ucd.Properties) bool { return p.Is(ucd.Space) }
	case 'd', 'D':
		in = func(p ucd.Properties) bool { return p.InCategory("Nd") }
	case 'w', 'W':
		if in = func(p ucd.Properties) bool { return p.Is(ucd.RegexWord) }; inClass {
			in = func(p ucd.Properties) bool { return p.Is(ucd.ClassWord) }
		}
	case 'p', 'P':
		size = strings.IndexByte(s, '}') + 1
		if size < 5 || s[2] != '{' {
			return "", 0, false
		}
		if in = ucd.Named(s[3 : size-1]); in == nil {
			return "", 0, false
		}
	case 'b', 'B':
		word, _, _ := translateEscape(`\w`, false)
		same, differs := "=", "!"
		if negated {
			same, differs = differs, same
		}
		return fmt.Sprintf("(?:(?<=%[1]s)(?%[3]s%[1]s)|(?<!%[1]s)(?%[2]s%[1]s))", word, same, differs), 2, !inClass
	default:
		_, size = utf8.DecodeRuneInString(s[1:])
		if s[1] == 'x' && strings.HasPrefix(s[2:], "{") {
			size = strings.IndexByte(s, '}')
		}
		return s[:1+max(size, 0)], 1 + size, size > 0 && (!isLetter(s[1]) || strings.Contains("tnrfvaeuxAzZ", s[1:2]))
	}
	var class strings.Builder
	for _, r := range ucd.Ranges(func(p ucd.Properties) bool { return in(p) != negated }) {
		fmt.Fprintf(&class, `\x{%X}-\x{%X}`, r[0], r[1])
	}
	if inClass {
		return class.String(), size, true
	}
	return "[" + class.String() + "]", size, true
}
