package corpus

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	fastutf8 "github.com/segmentio/asm/utf8"

	"github.com/batchloom/batchloom/core/fault"
)

const (
	byteOrderMark = "\uFEFF"
	blanks        = " \t\r\n"
)

func trimMark(data []byte) []byte { return bytes.TrimPrefix(data, []byte(byteOrderMark)) }

func trimSpace(data []byte) []byte {
	for len(data) > 0 && (data[0] == ' ' || data[0] == '\n' || data[0] == '\r' || data[0] == '\t') {
		data = data[1:]
	}
	return data
}

func isBlank(line []byte) bool { return len(trimSpace(line)) == 0 }

func afterLine(data []byte, at int) int {
	if end := bytes.IndexByte(data[at:], '\n'); end >= 0 {
		return at + end + 1
	}
	return len(data)
}

// lineAt returns the line that starts at data[at], without its ending or a byte-order
// mark. Files that were joined together have those in the middle too.
func lineAt(data []byte, at int) extent {
	line := extent{len(data) - len(trimMark(data[at:])), afterLine(data, at)}
	for line.end > line.start && (data[line.end-1] == '\n' || data[line.end-1] == '\r') {
		line.end--
	}
	return line
}

// lineEnding returns the ending of the first line.
func lineEnding(data []byte) string {
	if end := bytes.IndexByte(data, '\n'); end > 0 && data[end-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}

// badText finds the first place where a file's bytes were not text in its encoding.
func (l *layout) badText(data []byte) (at int, problem string) {
	// A decoder marks such bytes with a character that only Unicode's encodings have.
	if l.encoding != "" && !strings.HasPrefix(l.encoding, "utf") && l.encoding != "gb18030" {
		if at = bytes.IndexRune(data, utf8.RuneError); at >= 0 {
			return at, fmt.Sprintf("the line is not valid %s; pass the file's own encoding=", l.encoding)
		}
	}
	if fastutf8.Valid(data) {
		return 0, ""
	}
	for at = 0; ; {
		r, size := utf8.DecodeRune(data[at:])
		if r == utf8.RuneError && size <= 1 {
			return at, fmt.Sprintf(`byte %d of the line (0x%02X) is not valid %s; save the file as UTF-8, or pass its encoding=, such as "cp1252"`,
				at-bytes.LastIndexByte(data[:at], '\n'), data[at], cmp.Or(l.encoding, "UTF-8"))
		}
		at += size
	}
}

// isClean reports whether [layout.checkLine] would pass every line of data, their length aside.
func (l *layout) isClean(data []byte) bool {
	for rest := data; ; {
		_, after, found := bytes.Cut(rest, []byte{'\r'})
		if !found {
			_, problem := l.badText(data)
			return problem == ""
		}
		if rest = after; len(rest) > 0 && rest[0] != '\n' && rest[0] != '\r' {
			return false
		}
	}
}

// checkLine refuses a line, given without its ending, that is not plain text.
func (l *layout) checkLine(line []byte, where fault.Position) error {
	if len(line) > MaxLine {
		return lineTooLong(where)
	}
	if _, problem := l.badText(line); problem != "" {
		return where.Errorf("%s", problem)
	}
	if bytes.IndexByte(line, '\r') >= 0 {
		return where.Errorf("the line has a carriage return (CR) with no line feed after it; save the file with LF or CRLF line ends")
	}
	return nil
}

func lineTooLong(where fault.Position) error { return where.Errorf("%s", tooLong("line", MaxLine)) }

func tooLong(what string, limit int) string {
	return fmt.Sprintf("the %s is longer than %d MiB; check that this is the right file and format", what, limit>>20)
}
