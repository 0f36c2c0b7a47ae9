package normalize

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/safefile"
)

// ParseRules reads SentencePiece's rule file. Each line is a source, a tab and a
// target, both as hexadecimal code points:
//
//	FB01	66 69	# anything after a second tab is ignored
//	U+200B
//
// A missing target deletes, and the last rule for a source wins. Blank lines and
// lines that start with # are skipped. Errors name path.
func ParseRules(text, path string) (Rules, error) {
	rules := Rules{}
	where := fault.Position{Path: path}
	for line := range strings.Lines(text) {
		where.Line++
		if line := strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		var sides [2]string
		for i := range sides {
			var field string
			var err error
			field, line, _ = strings.Cut(line, "\t")
			if sides[i], err = parseCodePoints(field, where); err != nil {
				return nil, err
			}
		}
		if err := checkRule(sides[0], sides[1], where); err != nil {
			return nil, err
		}
		if rules[sides[0]] = sides[1]; len(rules) > maxRules {
			return nil, tooManyRules()
		}
	}
	return rules, nil
}

func parseCodePoints(field string, where fault.Position) (string, error) {
	var text []byte
	for word := range strings.FieldsSeq(field) {
		code, err := strconv.ParseUint(strings.TrimPrefix(strings.ToUpper(word), "U+"), 16, 31)
		if err != nil || !utf8.ValidRune(rune(code)) {
			return "", where.Errorf(
				"%s is not the code point of a character; write a rule in hexadecimal, as in FB01<tab>66 69",
				fault.Quote(word))
		}
		text = utf8.AppendRune(text, rune(code))
	}
	return string(text), nil
}

// Save writes the file that [ParseRules] reads, sorted by source, with each
// rule spelled out in a comment.
func (r Rules) Save(path string) error {
	return safefile.Write(path, func(w io.Writer) error {
		var line []byte
		for _, source := range slices.Sorted(maps.Keys(r)) {
			target := r[source]
			line = append(appendCodePoints(line[:0], source), '\t')
			line = appendCodePoints(line, target)
			line = fmt.Appendf(line, "\t# %s => %s\n", printable(source), printable(target))
			if _, err := w.Write(line); err != nil {
				return err
			}
		}
		return nil
	})
}

func appendCodePoints(line []byte, text string) []byte {
	for at, r := range text {
		if at > 0 {
			line = append(line, ' ')
		}
		line = fmt.Appendf(line, "%X", r)
	}
	return line
}

// printable blanks the characters that would break a line or command a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
