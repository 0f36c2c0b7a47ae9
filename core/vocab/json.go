package vocab

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/batchloom/batchloom/core/fault"
)

// parseJSON reads an object of terms and ids, such as a model's vocab.json.
func parseJSON(text, path string) ([]Entry, error) {
	decoder := jsontext.NewDecoder(strings.NewReader(text))
	entries, err := decodeObject(decoder)
	if err == nil {
		return entries, nil
	}
	offset := decoder.InputOffset()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, err = syntax.ByteOffset, syntax.Err
	}
	where := fault.Position{Path: path, Line: 1 + strings.Count(text[:offset], "\n")}
	return nil, where.Errorf(`%v; a JSON vocabulary is one object of terms and ids, such as {"the": 0}`, err)
}

func decodeObject(decoder *jsontext.Decoder) ([]Entry, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	if token.Kind() != '{' {
		return nil, errors.New("the file does not start with {")
	}
	var entries []Entry
	for {
		if token, err = decoder.ReadToken(); err != nil {
			return nil, err
		}
		if token.Kind() == '}' {
			break
		}
		term := token.String()
		if token, err = decoder.ReadToken(); err != nil {
			return nil, err
		}
		id, err := strconv.ParseInt(token.String(), 10, 32)
		if err != nil || token.Kind() != '0' {
			return nil, fmt.Errorf("the id of %s is not a 32-bit integer", fault.Quote(term))
		}
		entries = append(entries, Entry{Term: term, ID: int32(id)})
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.New("there is more after the closing }")
	}
	return entries, nil
}

func encodeJSON(entries []Entry) (data []byte, err error) {
	data = append(data, '{')
	for i, e := range entries {
		if i > 0 {
			data = append(data, ',')
		}
		if data, err = jsontext.AppendQuote(append(data, "\n  "...), e.Term); err != nil {
			return nil, err
		}
		data = fmt.Appendf(data, ": %d", e.ID)
	}
	return append(data, "\n}\n"...), nil
}
