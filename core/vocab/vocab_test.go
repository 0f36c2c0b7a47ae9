package vocab

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var formats = []Format{TermFrequency, Lines, StringMap, JSON}

const stringMap = "\x01\x00\x00\x00\x00\x00\x00\x00" + "\x02\x00\x00\x00\x00\x00\x00\x00" + "é" + "\x05\x00\x00\x00"

func mustParse(t *testing.T, data string, limits Limits) *Vocab {
	t.Helper()
	v, _, err := parse(data, "", "", limits)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestFilesAreRecognizedAndWrittenBackByteForByte(t *testing.T) {
	for _, c := range []struct {
		format Format
		data   string
		want   []Entry
	}{
		{TermFrequency, "3\nNew York 7\nz 4\n  4\n", []Entry{{"New York", 0, 7}, {"z", 1, 4}, {" ", 2, 4}}},
		{TermFrequency, "0\n", nil},
		{Lines, "{\n \n7\n\u2028\n", []Entry{{"{", 0, 0}, {" ", 1, 0}, {"7", 2, 0}, {"\u2028", 3, 0}}},
		{StringMap, stringMap, []Entry{{"é", 5, 0}}},
		{JSON, "{\n  \"\\n<é\": -3,\n  \"\": 9\n}\n", []Entry{{"\n<é", -3, 0}, {"", 9, 0}}},
	} {
		v := mustParse(t, c.data, Limits{})
		if !slices.Equal(v.Entries(), c.want) {
			t.Errorf("%q gave %v, want %v", c.data, v.Entries(), c.want)
		}
		if data, err := v.encode(c.format); string(data) != c.data || err != nil {
			t.Errorf("%q was written as %q, %v", c.data, data, err)
		}
	}
}

func TestTermFrequencyFiles(t *testing.T) {
	want := []Entry{{"e", 0, 9}, {"é", 1, 4}}
	for data, limits := range map[string]Limits{
		"3\ne 9\né 4\nz 1\n":               {MinFrequency: 4},
		"3\ne 9\né 4\nnever read":          {MaxSize: 2},
		"\uFEFF2\r\n\r\ne 9 \r\né 4\r\n\n": {},
		"2\re 9\ré 4":                      {},
	} {
		if v := mustParse(t, data, limits); !slices.Equal(v.Entries(), want) {
			t.Errorf("%q gave %v", data, v.Entries())
		}
	}
	v, notice, err := parse("2\ne 9\né 4\nz 1\n", "f", TermFrequency, Limits{})
	if err != nil || !slices.Equal(v.Entries(), want) || !strings.HasPrefix(notice, "f:4: ") {
		t.Errorf("a line too many gave notice %q, error %v", notice, err)
	}
}

func TestSpacesAtTheEndsOfLinesAreDropped(t *testing.T) {
	v := mustParse(t, "a b \n \nc\t\n   \n\n", Limits{})
	if want := []Entry{{"a b", 0, 0}, {" ", 1, 0}, {"c", 2, 0}}; !slices.Equal(v.Entries(), want) {
		t.Errorf("got %v", v.Entries())
	}
}

func TestJoinedStringMapsKeepTheFirstID(t *testing.T) {
	second := appendStringMap(nil, []Entry{{Term: "é", ID: 1}, {Term: "", ID: -1}})
	v := mustParse(t, stringMap+string(second), Limits{})
	if want := []Entry{{"", -1, 0}, {"é", 5, 0}}; !slices.Equal(v.Entries(), want) {
		t.Errorf("got %v", v.Entries())
	}
}

func TestBadFiles(t *testing.T) {
	huge := strings.Repeat("\xff", 8)
	for _, c := range []struct {
		format     Format
		data, want string
	}{
		{"", "the 7\nof 3\n", "f:1: a term-frequency file starts with"},
		{TermFrequency, "-1\n", "f:1: "},
		{TermFrequency, "2147483647\na 1\n", "f:2: the file ends after 1 of"},
		{TermFrequency, "1\na 0\n", "f:2: "},
		{TermFrequency, "1\n 3\n", "f:2: "},
		{TermFrequency, "2\na 1\nb 2\n", "f:3: the frequency rises"},
		{TermFrequency, "2\na 2\na 1\n", "f:3: the term \"a\" is already on line 2"},
		{Lines, "a\n\nb\n", "f:2: an empty line"},
		{Lines, "a\n\xe9\n", "f:2: the term \"\\xe9\" is not UTF-8"},
		{StringMap, huge, "declares 18446744073709551615 terms"},
		{StringMap, stringMap[:8] + huge + "abcdef", "runs past the end"},
		{StringMap, stringMap + "\n", "ends inside its count"},
		{JSON, "{\"a\": 1,\n\"a\": 2}", "f:2: duplicate"},
		{JSON, "{\n\"a\": 2147483648}", "f:2: the id of \"a\""},
		{JSON, `{"a": "1"}`, "the id of"},
		{JSON, `{"a": 1`, "unexpected EOF"},
		{JSON, `{} {}`, "more after"},
		{JSON, `["a"]`, "does not start with {"},
		{"", "", "f: the file is empty"},
		{"yaml", "a", "no vocabulary format"},
	} {
		_, _, err := parse(c.data, "f", c.format, Limits{})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q gave error %v, want %q", c.data, err, c.want)
		}
	}
	for n := range len(stringMap) {
		if _, _, err := parse(stringMap[:n], "", StringMap, Limits{}); err == nil {
			t.Errorf("the first %d bytes of a string map were accepted", n)
		}
	}
}

func TestCompressedFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "vocab.txt.gz")
	if err := mustParse(t, "a\nb\n", Limits{}).Save(path, ""); err != nil {
		t.Fatal(err)
	}
	v, _, err := Load(path, Lines, Limits{})
	if err != nil {
		t.Fatal(err)
	}
	if id, ok := v.ID("b"); id != 1 || !ok {
		t.Errorf("b has id %d, %v", id, ok)
	}
}

func TestChars(t *testing.T) {
	chars, err := NewChars(mustParse(t, "e\né\n \n😀\n\uFFFD\n", Limits{}))
	if err != nil {
		t.Fatal(err)
	}
	got := chars.Append([]int32{-1}, []byte("ez é\u3000😀😁中\r\uFFFD\xff"))
	if want := []int32{-1, 0, 6, 5, 1, 5, 3, 6, 6, 6, 4, 6}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	for _, data := range []string{`{"ab": 0}`, `{"": 0}`, `{"a": -1}`, `{"a": 2147483647}`} {
		if _, err := NewChars(mustParse(t, data, Limits{})); err == nil {
			t.Errorf("%s was accepted", data)
		}
	}
}

// FuzzFiles checks that whatever loads is saved without change, or not at all.
func FuzzFiles(f *testing.F) {
	for _, seed := range []string{"2\na b 3\n  1\n", "a\r\n\tb\n", stringMap, `{"a\r": 0, "b": 1}`, `{"\ufeff": 0}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data string) {
		for _, source := range append(formats, "") {
			v, _, err := parse(data, "", source, Limits{})
			if err != nil {
				continue
			}
			for _, format := range formats {
				if saved, err := v.encode(format); err == nil {
					back, _, err := parse(string(saved), "", format, Limits{})
					if err != nil || !maps.Equal(back.ids(), v.ids()) {
						t.Errorf("%v changed as %s: %v", v.Entries(), format, err)
					}
				}
			}
			var back Vocab
			saved, _ := v.MarshalBinary()
			if err := back.UnmarshalBinary(saved); err != nil || !slices.Equal(back.Entries(), v.Entries()) {
				t.Errorf("%v changed in binary: %v", v.Entries(), err)
			}
		}
	})
}

func TestTooManyTermsAreRefused(t *testing.T) {
	for format, term := range map[Format]string{Lines: "a\n", TermFrequency: "a\n", JSON: ":,"} {
		_, _, err := parse(strings.Repeat(term, maxTerms+2), "terms", format, Limits{})
		if err == nil || !strings.Contains(err.Error(), "more than 33554432 terms") {
			t.Errorf("%s: %v", format, err)
		}
	}
}
