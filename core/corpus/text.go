package corpus

import (
	"bytes"
	"unicode/utf8"

	fastutf8 "github.com/segmentio/asm/utf8"

	"github.com/batchloom/batchloom/core/fault"
)

// isClean reports whether [checkText] would pass every line of data, their length aside.
func isClean(data []byte) bool {
	for rest := data; ; {
		_, after, found := bytes.Cut(rest, []byte{'\r'})
		if !found {
			return fastutf8.Valid(data)
		}
		if rest = after; len(rest) > 0 && rest[0] != '\n' && rest[0] != '\r' {
			return false
		}
	}
}

// checkText refuses a line, given without its ending, that is not plain UTF-8 text.
func checkText(line []byte, where fault.Position) error {
	if len(line) > MaxLine {
		return lineTooLong(where)
	}
	for at := 0; at < len(line); {
		r, size := utf8.DecodeRune(line[at:])
		switch {
		case r == utf8.RuneError && size == 1:
			return where.Errorf("byte %d of the line (0x%02X) is not valid UTF-8; save the file as UTF-8", at+1, line[at])
		case r == '\r':
			return where.Errorf("the line has a carriage return (CR) with no line feed after it; save the file with LF or CRLF line ends")
		}
		at += size
	}
	return nil
}
