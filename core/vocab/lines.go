package vocab

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/fault"
)

// A listing gathers the terms of a file that numbers them by their place.
type listing struct {
	entries []Entry
	lines   map[string]int // where each term stands
}

func (l *listing) add(term string, frequency int64, where fault.Position) error {
	if !utf8.ValidString(term) {
		return notUTF8(term, where)
	}
	if first, repeated := l.lines[term]; repeated {
		return where.Errorf("the term %s is already on line %d; a term can have only one id", fault.Quote(term), first)
	}
	l.lines[term] = where.Line
	l.entries = append(l.entries, Entry{term, int32(len(l.entries)), frequency})
	return nil
}

// parseLines reads a term per line.
func parseLines(text, path string) ([]Entry, error) {
	list := listing{lines: map[string]int{}}
	where := fault.Position{Path: path}
	for line := range strings.Lines(text) {
		where.Line++
		term := termOn(strings.TrimSuffix(line, "\n"))
		if term == "" {
			continue
		}
		if where.Line > len(list.entries)+1 {
			where.Line = len(list.entries) + 1
			return nil, where.Errorf("an empty line leaves the ids after it in doubt; remove it, or put a term there")
		}
		if err := list.add(term, 0, where); err != nil {
			return nil, err
		}
	}
	return list.entries, nil
}

// termOn drops the spaces at the end of a line, as readers of vocab.txt do.
// A single space is a term, since a vocabulary of characters has one.
func termOn(line string) string {
	if len(line) == 1 {
		return line
	}
	return strings.TrimRight(line, " \t")
}

// parseTermFrequencies reads a count, and then that many lines such as "New York 7".
func parseTermFrequencies(text, path string, limits Limits) (_ []Entry, notice string, _ error) {
	where := fault.Position{Path: path}
	next := func() (line string) {
		for line == "" && text != "" {
			line, text, _ = strings.Cut(text, "\n")
			line = strings.TrimRight(line, " \t")
			where.Line++
		}
		return line
	}
	header := next()
	declared, err := strconv.ParseUint(strings.TrimSpace(header), 10, 31)
	if err != nil {
		return nil, "", where.Errorf(
			"a term-frequency file starts with its number of terms, not %s; add that, or give the format, such as %q",
			fault.Quote(header), Lines)
	}

	list := listing{lines: map[string]int{}}
	previous := int64(math.MaxInt64)
	wanted := limits.size(int(declared))
	for read := range wanted {
		line := next()
		if line == "" {
			return nil, "", where.Errorf(
				"the file ends after %d of the %d terms that it declares; get a complete copy", read, declared)
		}
		cut := strings.LastIndexByte(line, ' ')
		frequency, err := strconv.ParseInt(line[cut+1:], 10, 64)
		switch {
		case cut < 1 || err != nil || frequency < 1:
			err = where.Errorf(`%s is not a term and its frequency; write a space and a number from 1 after the term, as in "the 7"`,
				fault.Quote(line))
		case frequency > previous:
			err = where.Errorf("the frequency rises from %d to %d; sort the terms by falling frequency", previous, frequency)
		case frequency >= limits.MinFrequency:
			err = list.add(line[:cut], frequency, where)
		}
		if err != nil {
			return nil, "", err
		}
		previous = frequency
	}
	if wanted == int(declared) && next() != "" {
		notice = fmt.Sprintf("%v: the file declares %d terms, so its lines from here on are not read; "+
			"raise the number on its first line to use them", where, declared)
	}
	return list.entries, notice, nil
}

// encodeLines writes either of the formats that have a line for each term.
func encodeLines(entries []Entry, format Format) ([]byte, error) {
	var data []byte
	if format == TermFrequency {
		data = fmt.Appendf(data, "%d\n", len(entries))
	}
	for i, e := range entries {
		var cause string
		switch {
		case int(e.ID) != i:
			cause = fmt.Sprintf("would renumber %s from %d to %d", fault.Quote(e.Term), e.ID, i)
		case e.Term == "", strings.ContainsAny(e.Term, "\r\n"), format == Lines && termOn(e.Term) != e.Term,
			len(data) == 0 && strings.HasPrefix(e.Term, "\uFEFF"):
			cause = "cannot hold the term " + fault.Quote(e.Term)
		case format == TermFrequency && e.Frequency == 0:
			cause = "needs frequencies, which only a counted vocabulary has"
		}
		if cause != "" {
			return nil, fault.Position{}.Errorf("the %s format %s; save as %q or %q", format, cause, JSON, StringMap)
		}
		if data = append(data, e.Term...); format == TermFrequency {
			data = strconv.AppendInt(append(data, ' '), e.Frequency, 10)
		}
		data = append(data, '\n')
	}
	return data, nil
}
