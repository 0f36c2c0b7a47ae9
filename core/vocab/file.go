package vocab

import (
	"path/filepath"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/internal/smallfile"
)

// A Format is a kind of vocabulary file. The empty Format leaves the choice open.
type Format string

// The formats. The first two number terms by their place in the file.
const (
	TermFrequency Format = "term-frequency" // SyntaxNet's: a count, then a term and its frequency per line
	Lines         Format = "lines"          // a term per line
	StringMap     Format = "string-map"     // Paddle's binary map
	JSON          Format = "json"           // an object of terms and ids
)

func (f Format) unknown() error {
	return fault.Argumentf("there is no vocabulary format %s; use %q, %q, %q or %q",
		fault.Quote(string(f)), TermFrequency, StringMap, Lines, JSON)
}

// Load reads a vocabulary. Without a format it goes by the file's name and contents.
//
// A term-frequency file ends, as in SyntaxNet, after the terms that its first
// line declares. If lines follow them, notice says so.
func Load(path string, format Format, limits Limits) (v *Vocab, notice string, err error) {
	if err := limits.check(); err != nil {
		return nil, "", err
	}
	data, err := smallfile.Read(path)
	if err != nil {
		return nil, "", err
	}
	return parse(data, path, format, limits)
}

func parse(data, path string, format Format, limits Limits) (v *Vocab, notice string, err error) {
	if data == "" && format != Lines {
		return nil, "", fault.Position{Path: path}.Errorf(
			"the file is empty; get a complete copy or, if it is meant to have no terms, give the format %q", Lines)
	}
	if format == "" {
		format = recognize(data, path)
	}
	if format != StringMap {
		if data = smallfile.Text(data); countTerms(data, format) > maxTerms {
			return nil, "", tooManyTerms(path)
		}
	}
	var entries []Entry
	switch format {
	case TermFrequency:
		entries, notice, err = parseTermFrequencies(data, path, limits)
	case Lines:
		entries, err = parseLines(data, path)
	case StringMap:
		entries, err = parseStringMap(data, path)
	case JSON:
		entries, err = parseJSON(data, path)
	default:
		err = format.unknown()
	}
	if err != nil {
		return nil, "", err
	}
	if limits.MinFrequency > 1 && format != TermFrequency {
		return nil, "", fault.Argumentf("a %s file has no frequencies; leave out min_frequency", format)
	}
	v = ordered(entries)
	v.entries = v.entries[:limits.size(v.Len())]
	return v, notice, nil
}

// maxTerms bounds the terms in a file, which take many times its size in memory.
const maxTerms = 1 << 25

func tooManyTerms(path string) error {
	return fault.Position{Path: path}.Errorf("a vocabulary file cannot hold more than %d terms; keep the commonest", maxTerms)
}

// countTerms estimates a text's terms without parsing it.
func countTerms(text string, format Format) int {
	switch format {
	case JSON:
		return min(strings.Count(text, ":"), strings.Count(text, ",")+1)
	case TermFrequency:
		return strings.Count(text, "\n") - 1
	}
	return strings.Count(text, "\n")
}

// recognize takes any file that looks counted for a term-frequency file, so
// that a malformed one is refused and not read as terms with numbers in them.
func recognize(data, path string) Format {
	if strings.Contains(data[:min(len(data), lengthSize)], "\x00\x00\x00") {
		return StringMap
	}
	text := strings.TrimSpace(smallfile.Text(data))
	if extension(path) == ".json" || strings.HasPrefix(text, "{") && jsontext.Value(mem.Bytes(text)).IsValid() {
		return JSON
	}
	lines, counted := 0, 0
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		lines++
		if cut := strings.LastIndexAny(line, " \t"); cut >= 0 && isNumber(line[cut+1:]) {
			counted++
		}
	}
	if counted > 0 && 2*counted >= lines || isNumber(text) {
		return TermFrequency
	}
	return Lines
}

func isNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil && strings.ContainsAny(text, "0123456789")
}

func extension(path string) string {
	return filepath.Ext(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(path), ".gz"), ".zst"))
}

// Save writes v atomically. Without a format, a ".txt" file gets [Lines] and any
// other [JSON]. It refuses a format that would change a term or an id.
func (v *Vocab) Save(path string, format Format) error {
	if v.Len() > maxTerms {
		return tooManyTerms(path)
	}
	if format == "" {
		if format = JSON; extension(path) == ".txt" {
			format = Lines
		}
	}
	data, err := v.encode(format)
	if err != nil {
		return err
	}
	return smallfile.Write(path, data)
}

func (v *Vocab) encode(format Format) ([]byte, error) {
	switch format {
	case TermFrequency, Lines:
		return encodeLines(v.entries, format)
	case StringMap:
		return encodeStringMap(v.entries), nil
	case JSON:
		return encodeJSON(v.entries)
	}
	return nil, format.unknown()
}
