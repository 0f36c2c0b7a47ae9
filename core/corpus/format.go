package corpus

import (
	"path/filepath"
	"strings"
)

// A Format is a kind of file.
type Format string

// The formats.
const (
	CoNLLU    Format = "conllu"
	Columns   Format = "columns" // a word on each line, as in CoNLL-2003
	JSONLines Format = "jsonl"
	JSON      Format = "json"
	CSV       Format = "csv"
	TSV       Format = "tsv"
	Text      Format = "text"
)

var suffixes = map[string]Format{
	".conllu": CoNLLU, ".conllup": CoNLLU, ".cupt": CoNLLU, ".conllx": CoNLLU,
	".conll": Columns, ".iob": Columns, ".iob2": Columns, ".bio": Columns, ".iobes": Columns, ".bioes": Columns, ".bmes": Columns,
	".jsonl": JSONLines, ".ndjson": JSONLines, ".jsonlines": JSONLines, ".json": JSON,
	".csv": CSV, ".tsv": TSV, ".tab": TSV, ".txt": Text, ".text": Text, ".md": Text,
}

// suffixOf returns the format and the compression that a file's name suggests, if any.
func suffixOf(path string) (format Format, compression string) {
	path = strings.ToLower(path)
	switch suffix := filepath.Ext(path); suffix {
	case ".gz", ".zst", ".zstd":
		path, compression = strings.TrimSuffix(path, suffix), suffix
	}
	return suffixes[filepath.Ext(path)], compression
}

// hasWordLines reports whether a format has a word on each line.
func (f Format) hasWordLines() bool { return f == CoNLLU || f == Columns }

func (f Format) isDelimited() bool { return f == CSV || f == TSV }

// A file is the text of one source, or a run of its examples.
type file struct {
	path   string
	origin string // its absolute path, if it can be read again
	data   []byte
	layout
}

// A layout is all that it takes to parse any run of a file's examples.
type layout struct {
	format    Format
	columns   []string
	separator byte
}
