package normalize

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/smallfile"
)

// LoadRules reads SentencePiece's rule file. Each line is a source, a tab and a
// target, both as hexadecimal code points:
//
//	FB01	66 69	# anything after a second tab is ignored
//	U+200B
//
// A missing target deletes, and the last rule for a source wins. Blank lines and
// lines that start with # are skipped.
func LoadRules(path string) (Rules, error) {
	data, err := smallfile.Read(path)
	if err != nil {
		return nil, err
	}
	return parseRules(smallfile.Text(data), path)
}

func parseRules(text, path string) (Rules, error) {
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
	if len(rules) == 0 && strings.Contains(strings.TrimSpace(text), "\t") {
		return nil, fault.Position{Path: path}.Errorf("every line is a comment; put each rule's source first, and any # after its target")
	}
	return rules, nil
}

func parseCodePoints(field string, where fault.Position) (string, error) {
	var text []byte
	for word := range strings.FieldsSeq(strings.Trim(field, "\"\n")) {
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

// Save writes the file that [LoadRules] reads, sorted by source, with each
// rule spelled out in a comment.
func (r Rules) Save(path string) error {
	var data []byte
	for _, source := range slices.Sorted(maps.Keys(r)) {
		target := r[source]
		data = append(appendCodePoints(data, source), '\t')
		data = appendCodePoints(data, target)
		data = fmt.Appendf(data, "\t# %s => %s\n", printable(source), printable(target))
	}
	return smallfile.Write(path, data)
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
