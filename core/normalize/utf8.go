package normalize

import (
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/fault"
)

// CodePoints decodes UTF-8, keeping NULs and byte-order marks. It refuses
// overlong forms, surrogates and truncated sequences, and gives their offset.
func CodePoints(text string) ([]rune, error) {
	if err := validate(text, fault.Position{}); err != nil {
		return nil, err
	}
	return []rune(text), nil
}

// UTF8 encodes code points. It refuses surrogates and values outside Unicode,
// and gives their position.
func UTF8(codes []rune) (string, error) {
	if err := validateRunes(codes); err != nil {
		return "", err
	}
	return string(codes), nil
}

func validateRunes(codes []rune) error {
	for at, r := range codes {
		if !utf8.ValidRune(r) {
			return fault.Position{}.Errorf(
				"U+%04X at position %d is a surrogate or lies beyond Unicode; remove or replace it", uint32(r), at)
		}
	}
	return nil
}

func validate(text string, where fault.Position) error {
	if utf8.ValidString(text) {
		return nil
	}
	for at := 0; ; {
		r, size := utf8.DecodeRuneInString(text[at:])
		if r == utf8.RuneError && size == 1 {
			return where.Errorf("invalid UTF-8 at byte %d (0x%02X); convert the text to UTF-8", at, text[at])
		}
		at += size
	}
}
