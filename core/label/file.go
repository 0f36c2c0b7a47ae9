package label

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/smallfile"
)

const (
	formatName    = "batchloom-labels"
	formatVersion = 1
)

type stored struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Sets    []Set  `json:"sets"`
}

// MarshalBinary returns the labels as versioned JSON.
func (l *Labels) MarshalBinary() ([]byte, error) {
	text, err := json.MarshalIndent(stored{formatName, formatVersion, l.Sets}, "", " ")
	return append(text, '\n'), err
}

// UnmarshalBinary reverses MarshalBinary.
func (l *Labels) UnmarshalBinary(data []byte) error { return l.parse(data, "") }

// Save writes the labels to a file.
func (l *Labels) Save(path string) error {
	data, err := l.MarshalBinary()
	if err != nil {
		return err
	}
	return smallfile.Write(path, data)
}

// Load reads labels that Save wrote.
func Load(path string) (*Labels, error) {
	data, err := smallfile.Read(path)
	if err != nil {
		return nil, err
	}
	l := new(Labels)
	return l, l.parse([]byte(data), path)
}

func (l *Labels) parse(data []byte, path string) error {
	where := fault.Position{Path: path}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	var file stored
	err := json.Unmarshal(data, &file)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		where.Line = 1 + bytes.Count(data[:syntax.Offset], []byte{'\n'})
	} else if file.Format != formatName {
		return where.Errorf("this is not a labels file; name one that Labels.save wrote")
	} else if file.Version != formatVersion && (file.Version != 0 || err == nil) {
		return where.Errorf("the labels have format version %d, and this batchloom reads version %d; upgrade it", file.Version, formatVersion)
	}
	var parsed *Labels
	if err == nil {
		parsed, err = New(file.Sets)
	}
	if err != nil {
		return where.Errorf("the labels are damaged (%v); save them again", err)
	}
	*l = *parsed
	return nil
}
