// Package fault defines the kinds of error that a caller can put right: bad data,
// bad arguments and too much at once. Anything else is an error of the system.
package fault

import (
	"fmt"
	"strconv"
)

// A Position is a place in a user's data.
type Position struct {
	Path string `json:"path,omitempty"` // empty for data in memory
	Line int    `json:"line,omitempty"` // from 1; a row number for tables; 0 if unknown
}

func (p Position) String() string {
	switch {
	case p.Line == 0:
		return p.Path
	case p.Path == "":
		return fmt.Sprintf("row %d", p.Line)
	}
	return fmt.Sprintf("%s:%d", p.Path, p.Line)
}

// Errorf reports bad data at p. The message gives the cause, then a semicolon
// and the remedy. Text from the user's data goes through [Quote].
func (p Position) Errorf(format string, args ...any) error {
	return &DataError{Position: p, Message: fmt.Sprintf(format, args...)}
}

// A DataError reports bad data or a damaged file.
type DataError struct {
	Position
	Message string
}

func (e *DataError) Error() string {
	if where := e.String(); where != "" {
		return where + ": " + e.Message
	}
	return e.Message
}

// An ArgumentError reports an option or argument that cannot be right for any data.
type ArgumentError string

func (e ArgumentError) Error() string { return string(e) }

// Argumentf returns an [ArgumentError].
func Argumentf(format string, args ...any) error {
	return ArgumentError(fmt.Sprintf(format, args...))
}

// A MemoryError reports that the system has no room for so many bytes.
type MemoryError int

func (e MemoryError) Error() string {
	return fmt.Sprintf("there is no room for %d MB more; read the corpus with stream=True, or use shorter rows and smaller batches", int(e)/1e6)
}

// Quote makes a user's text fit for a message: short, and harmless to terminals.
func Quote[T string | []byte](text T) string {
	const limit = 60
	shown := 0
	for at := range string(text[:min(len(text), 4*limit+1)]) {
		if shown++; shown > limit {
			return strconv.Quote(string(text[:at])) + "..."
		}
	}
	return strconv.Quote(string(text))
}
