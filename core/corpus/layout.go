package corpus

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/batchloom/batchloom/core/fault"
)

// sampleSize is how much of a file's start settles its layout.
const sampleSize = 64 << 10

// MaxColumns is the most columns that a file with a word on each line may have.
const MaxColumns = 1000

// A file is the text of one source, or a run of its examples.
type file struct {
	path        string
	origin      string // its absolute path, if it can be read again
	opened      string // or else where it lay, if the caller had opened it
	data        []byte
	body        int  // where the examples start in data
	linesBefore int  // how many lines of the source come before data
	partial     bool // it is a piece of a stream
	continues   bool // and the source goes on after it
	flawed      bool // some row of the piece has a quote out of place
	layout
}

// A layout is all that it takes to parse any run of a file's examples.
type layout struct {
	format    Format
	encoding  string
	returns   bool // lines end with CR alone
	columns   []string
	separator byte
	header    string   // the line that names the columns, if any
	comments  hashRule // column files
	quoted    bool     // tables: quotes may enclose a cell
	padded    bool     // tables: the spaces around cells are not part of them
	array     bool     // JSON: the examples are in one array
	unit      Unit     // plain text
}

// A sample is the start of a file, in whole lines if it has any.
type sample struct {
	path string
	data []byte
	*Options
}

// settle finds a file's layout, and where its examples start. It needs more than
// sampleSize bytes of data, unless the file is shorter.
func settle(path string, data []byte, encoding string, o *Options) (l layout, body int, err error) {
	if len(data) > sampleSize {
		data = data[:sampleSize]
		if end := bytes.LastIndexByte(data, '\n'); end >= 0 {
			data = data[:end+1]
		}
	}
	s := &sample{path, data, o}
	l = layout{format: o.Format, encoding: encoding}
	if err := s.checkStart(); err != nil {
		return l, 0, err
	}
	if l.format == "" {
		if l.format, err = s.guessFormat(); err != nil {
			return l, 0, err
		}
	}
	switch l.format {
	case CoNLLU:
		err = s.settleCoNLLU(&l)
	case Columns:
		err = s.settleColumns(&l)
	case CSV, TSV:
		body, err = s.settleDelimited(&l)
	case JSON, JSONLines:
		body = s.settleJSON(&l)
	case Text:
		l.columns, l.unit = textNames[:1], o.Unit
	}
	most := MaxFields
	if l.format.hasWordLines() {
		most = MaxColumns
	}
	if len(l.columns) > most {
		return l, 0, s.at(0).Errorf("the file has more than %d columns; check that this is the right file and format", most)
	}
	if o.Columns != nil && !l.format.hasWordLines() && !l.format.isDelimited() {
		return l, 0, fault.Argumentf("columns= is for column files and tables, but %s is %s", path, l.format)
	}
	return l, body, err
}

func (s *sample) at(offset int) fault.Position {
	return fault.Position{Path: s.path, Line: 1 + bytes.Count(s.data[:offset], []byte{'\n'})}
}

// checkStart refuses a file whose lines cannot even be found.
func (s *sample) checkStart() error {
	switch start := s.data[:min(len(s.data), 8)]; {
	case bytes.HasPrefix(start, []byte("\xFF\xFE")), bytes.HasPrefix(start, []byte("\xFE\xFF")):
		return s.at(0).Errorf(`the file is not UTF-8, but starts as UTF-16 does; pass encoding="utf-16"`)
	case bytes.IndexByte(start, 0) >= 0 && len(start) > 1 && bytes.Count(s.data, []byte{0}) > 1:
		return s.at(0).Errorf(`the file has zero bytes, so it is not UTF-8 text; export it as text, or pass encoding=, such as "utf-16-le"`)
	}
	return nil
}

func (s *sample) guessFormat() (Format, error) {
	named := formatNamed(s.path)
	if s.Unit != "" {
		return Text, nil
	}
	if named != "" && named != Columns && named != TSV && named != Text {
		return named, nil
	}
	lines := s.survey()
	switch {
	case s.Columns == nil && lines.isCoNLLU(named == ""):
		return CoNLLU, nil
	case named == Columns:
		return Columns, nil
	case s.Columns != nil && s.Text == nil && !lines.holdsSentences(s.Columns):
		return Columns, nil
	case s.Columns != nil:
		return TSV, nil
	case named != TSV && s.isJSON():
		return JSONLines, nil
	case s.Text == nil && lines.isColumns():
		return Columns, nil
	case named == TSV || s.hasHeader('\t'):
		return TSV, nil
	case named == Text:
		return Text, nil
	case s.hasHeader(','):
		return CSV, nil
	}
	if at, problem := (&layout{}).badText(s.data[:afterLine(s.data, 0)]); problem != "" {
		return "", s.at(at).Errorf("%s", problem)
	}
	return "", fault.Position{Path: s.path}.Errorf(`cannot tell the format from the file's name or contents; ` +
		`pass format= with "conllu", "columns", "jsonl", "json", "csv", "tsv" or "text"`)
}

func (s *sample) isJSON() bool {
	text := trimSpace(trimMark(s.data))
	if kind(text) == '[' {
		text = trimSpace(text[1:])
	}
	end := skipJSON(text, 0)
	return kind(text) == '{' && (jsontext.Value(text[:end]).IsValid() || end == len(text) && kind(trimSpace(text[1:])) == '"')
}

// settleJSON tells an array from values on lines, whatever the file's name says.
func (s *sample) settleJSON(l *layout) (body int) {
	text := trimSpace(trimMark(s.data))
	if l.array = kind(text) == '['; l.array {
		var kinds []byte
		for _, value := range elements(text) {
			if kinds = append(kinds, value[0]); len(kinds) == 2 {
				break
			}
		}
		l.array = !slices.Equal(kinds, []byte(`"{`)) // that is one of spaCy's [text, annotations]
	}
	switch first := bytes.TrimRight(text[:afterLine(text, 0)], blanks); {
	case l.array:
		l.format, body = JSON, len(s.data)-len(text)+1
	case len(first) == 1:
		l.format = JSON // indented objects, one after another
	case jsontext.Value(first).IsValid():
		l.format = JSONLines
	}
	return body
}
