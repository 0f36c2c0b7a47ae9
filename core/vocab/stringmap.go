package vocab

import (
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/fault"
)

// Paddle's string map is a count, then each term's length, bytes and id. Counts
// and lengths take eight bytes and ids four, little-endian.
const lengthSize, idSize = 8, 4

// parseStringMap reads one map, or several in a row. A term keeps its first id.
func parseStringMap(data, path string) (entries []Entry, err error) {
	for more := true; more; more = data != "" {
		// A count that the file is too short for is damage, which cutStringMap names.
		if count, _, _ := cutLength(data); count <= uint64(len(data)/(lengthSize+idSize)) && len(entries)+int(count) > maxTerms {
			return nil, tooManyTerms(path)
		}
		if entries, data, err = cutStringMap(entries, data, path); err != nil {
			return nil, err
		}
	}
	seen := make(map[string]bool, len(entries))
	return slices.DeleteFunc(entries, func(e Entry) bool {
		repeated := seen[e.Term]
		seen[e.Term] = true
		return repeated
	}), nil
}

// cutStringMap appends the entries of the map that data starts with.
func cutStringMap(entries []Entry, data, path string) (_ []Entry, rest string, _ error) {
	where := fault.Position{Path: path}
	const remedy = "the file is cut short or is not a string map, so get an intact copy or give the right format"
	count, data, ok := cutLength(data)
	if !ok {
		return nil, "", where.Errorf("a map ends inside its count; %s", remedy)
	}
	if count > uint64(len(data)/(lengthSize+idSize)) {
		return nil, "", where.Errorf("a map declares %d terms, but only %d bytes follow; %s", count, len(data), remedy)
	}
	for i := range count {
		var length uint64
		length, data, ok = cutLength(data)
		if !ok || len(data) < idSize || length > uint64(len(data)-idSize) {
			return nil, "", where.Errorf("term %d of %d runs past the end; %s", i+1, count, remedy)
		}
		term, id := data[:length], data[length:length+idSize]
		if !utf8.ValidString(term) {
			return nil, "", notUTF8(term, where)
		}
		entries = append(entries, Entry{Term: term, ID: int32(binary.LittleEndian.Uint32([]byte(id)))})
		data = data[length+idSize:]
	}
	return entries, data, nil
}

func cutLength(data string) (length uint64, rest string, ok bool) {
	if len(data) < lengthSize {
		return 0, data, false
	}
	return binary.LittleEndian.Uint64([]byte(data[:lengthSize])), data[lengthSize:], true
}

// encodeStringMap sorts by term, so that equal maps give equal files.
func encodeStringMap(entries []Entry) []byte {
	byTerm := func(a, b Entry) int { return strings.Compare(a.Term, b.Term) }
	return appendStringMap(nil, slices.SortedFunc(slices.Values(entries), byTerm))
}

func appendStringMap(data []byte, entries []Entry) []byte {
	data = binary.LittleEndian.AppendUint64(data, uint64(len(entries)))
	for _, e := range entries {
		data = binary.LittleEndian.AppendUint64(data, uint64(len(e.Term)))
		data = append(data, e.Term...)
		data = binary.LittleEndian.AppendUint32(data, uint32(e.ID))
	}
	return data
}
