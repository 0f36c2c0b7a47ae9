package corpus

import (
	"path/filepath"
	"strings"

	"github.com/batchloom/batchloom/core/internal/compression"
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

// formatNamed returns the format that a file's name suggests, if any.
func formatNamed(path string) Format {
	_, path = compression.Named(path)
	return suffixes[strings.ToLower(filepath.Ext(path))]
}

func isArrowName(path string) bool {
	return isOneOf(filepath.Ext(path), ".parquet", ".pq", ".arrow", ".arrows", ".feather", ".ipc")
}

// hasWordLines reports whether a format has a word on each line.
func (f Format) hasWordLines() bool { return f == CoNLLU || f == Columns }

func (f Format) isDelimited() bool { return f == CSV || f == TSV }

// family returns one of the formats whose files can be read together with f's.
func (f Format) family() Format {
	switch f {
	case Columns:
		return CoNLLU
	case JSONLines:
		return JSON
	case TSV:
		return CSV
	}
	return f
}
