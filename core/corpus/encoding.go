package corpus

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"

	"github.com/batchloom/batchloom/core/fault"
)

// pythonNames gives the registered names of the encodings that Python spells otherwise.
var pythonNames = map[string]string{
	"utf-8": "", "utf8": "", "utf-8-sig": "", "latin-1": "latin1", "iso8859-1": "latin1", "iso8859-9": "latin5",
	"ascii": "us-ascii", "mac-roman": "macintosh", "mac-cyrillic": "x-mac-cyrillic",
	"cp932": "shift_jis", "cp949": "euc-kr", "cp950": "big5", "cp874": "windows-874", "iso2022-jp": "iso-2022-jp", "shift-jis": "shift_jis",
	"utf-16-le": "utf-16le", "utf-16-be": "utf-16be", "utf-32-le": "utf-32le", "utf-32-be": "utf-32be",
}

// encodingName returns a name that [codec] knows, or nothing for UTF-8.
func encodingName(given string) (string, error) {
	name := strings.ReplaceAll(strings.ToLower(given), "_", "-")
	if known, ok := pythonNames[name]; ok {
		name = known
	}
	if name != "" && codec(name) == nil {
		return "", fault.Argumentf("the encoding %s is not supported; save the file as UTF-8", fault.Quote(given))
	}
	return name, nil
}

// codec returns an encoding that treats a byte-order mark as text, so that writing restores it.
func codec(name string) encoding.Encoding {
	switch name {
	case "utf-16", "utf-16le":
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case "utf-16be":
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case "utf-32", "utf-32le":
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case "utf-32be":
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	}
	registered, _ := ianaindex.IANA.Encoding(name)
	web, _ := htmlindex.Get(name)
	return cmp.Or(registered, web)
}

// withByteOrder completes the name of UTF-16 or UTF-32 for a file that starts with the given bytes.
func withByteOrder(name string, start []byte) string {
	if name == "utf-16" && bytes.HasPrefix(start, []byte("\xFE\xFF")) || name == "utf-32" && bytes.HasPrefix(start, []byte("\x00\x00\xFE\xFF")) {
		return name + "be"
	}
	return name
}

// encode has write produce text in a file's encoding, and with its line ends.
func encode(w io.Writer, f *file, write func(io.Writer) error) error {
	if withFeeds := write; f.returns {
		write = func(w io.Writer) error { return withFeeds(returnsWriter{w}) }
	}
	if f.encoding == "" {
		return write(w)
	}
	encoder := transform.NewWriter(w, codec(f.encoding).NewEncoder())
	err := errors.Join(write(encoder), encoder.Close())
	var unsupported interface{ Replacement() byte }
	if errors.As(err, &unsupported) {
		return fault.Position{Path: f.path}.Errorf("a value has a character that %s lacks; save the file as UTF-8, and read that", f.encoding)
	}
	return err
}
