package corpus

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/batchloom/batchloom/core/fault"
)

// refused reports whether err is a refusal, and fails the test for any other error.
func refused(t *testing.T, err error) bool {
	t.Helper()
	_, bad := errors.AsType[*fault.DataError](err)
	if _, wrong := errors.AsType[fault.ArgumentError](err); err != nil && !bad && !wrong {
		t.Fatal(err)
	}
	return err != nil
}

func fuzzFormat(f *testing.F, name string, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	path := filepath.Join(f.TempDir(), name)
	f.Fuzz(func(t *testing.T, text string) { checkFile(t, path, text, Options{SkipMalformed: true}) })
}

// checkFile checks that a file is refused, or else streams and writes back as it reads.
func checkFile(t *testing.T, path, text string, options Options) {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := Read(t.Context(), []Source{{Path: path}}, options)
	if refused(t, err) {
		return
	}
	for _, field := range append(c.Fields(), documentField) {
		_, err := c.Column(t.Context(), field)
		refused(t, err)
		_, _, err = c.Spans(t.Context(), field)
		refused(t, err)
	}
	refused(t, c.WriteJSON(t.Context(), new(bytes.Buffer)))
	refused(t, c.WriteExamples(new(bytes.Buffer), slices.Repeat([]bool{true}, c.Len())))
	if s, err := Open(t.Context(), []string{path}, options); !refused(t, err) && len(c.notes) == 0 {
		if got, _ := streamed(t, s, nil, 1); !slices.Equal(got, describe(t, c)) {
			t.Errorf("the stream gives %q, not %q", got, describe(t, c))
		}
		shards, err := s.Shards(t.Context(), 16)
		var got []string
		for _, shard := range shards {
			examples, _ := streamed(t, shard, nil, 2)
			got = append(got, examples...)
		}
		if err != nil || !slices.Equal(got, describe(t, c)) {
			t.Errorf("the shards give %q and %v, not %q", got, err, describe(t, c))
		}
	}

	var same bytes.Buffer
	if c.keepsFormat("") && !refused(t, c.rewrite(t.Context(), &same, nil)) && options.Encoding == "" && same.String() != text {
		t.Errorf("with no edits it writes %q", same.String())
	}
	edits := []Edit{edit("label", false, slices.Repeat([]string{"x"}, c.Len())...)}
	if c.bounds != nil {
		for _, name := range []string{"tag", "new"} {
			edits = append(edits, edit(name, true, slices.Repeat([]string{"O"}, c.bounds[c.Len()])...))
		}
	}
	if c.keepsFormat("") {
		refused(t, c.rewrite(t.Context(), new(bytes.Buffer), edits))
	}
}

func FuzzColumns(f *testing.F) {
	fuzzFormat(f, "x.conll",
		"# label = 1\n#a\tB-X\n\tO\n\t\nb\tO\tc\n\nd\tO", "-DOCSTART- O\na  O\r\n O\n\n# O\n", "id\ttoken\ttag\n1-2\ta\t_\n1\tb\tO\n", "a\nb\n\nc")
}

func FuzzWritingCoNLLU(f *testing.F) {
	fuzzFormat(f, "x.conllu",
		byteOrderMark+conllu("# label = b", "1-2 ab _", "1 a 0", "1.1 c _", "2 b 1", "", "2 d 1"), "# global.columns = FORM TAG\n#a\tO\n\nb\n")
}

func FuzzJSON(f *testing.F) {
	fuzzFormat(f, "x.json",
		`{"text": "a\"", "label": [[0, 1, "X"], {"start": 0, "end": 1, "label": 2}]}`+"\n{}\n", `[{"tokens": ["a", {"text": "b"}], "tag": [1, null]}, 3]`,
		`["a", {"label": 1}]`, `["a", "b"]`, "{\n\"text\": 1}{\"text\": \"\"}")
}

func FuzzCSV(f *testing.F) {
	fuzzFormat(f, "x.csv", "tokens;0\n[];\n();0",
		"Title\ntext,label\r\n\"a\"\"\n\",1,\n,\n\"b,2\n", "sep=;\ntokens; tag\n['a' \"b\"]; [(1), 2]\n", "text\tlabel\n\"a\" b\t1\n", "text,label\ra,1\r")
}

func FuzzText(f *testing.F) {
	fuzzFormat(f, "x.txt", "Some words here.\r\n\n \nAnd more of them", "a O\n\nb O\n", "text\tlabel\na\t1", `{"text": "a"}`)
}

// FuzzOptions varies the options with the text, in a file whose name says nothing.
func FuzzOptions(f *testing.F) {
	f.Add(`{"columns": ["id", "form", "tag"], "comments": true}`, "# a\n1 a O\n2 # B-X\n\n1 b O\n")
	f.Add(`{"format": "tsv", "columns": ["a", "b"], "text": ["a", "b"]}`, "x\t\"y\"\n\nz\tw")
	f.Add(`{"unit": "paragraph", "encoding": "latin-1"}`, "a\xe9\r\nb\r\n\r\nc")
	f.Add(`{"format": "json", "words": "w", "skip_malformed": true}`, `[{"w": ["a"], "tags": [1]}, {"w": 1}]`)
	f.Add(`{"format": "csv", "encoding": "utf-16"}`, "\xff\xfet\x00e\x00x\x00t\x00\n\x00a\x00")
	path := filepath.Join(f.TempDir(), "x")
	f.Fuzz(func(t *testing.T, given, text string) {
		var options Options
		if json.Unmarshal([]byte(given), &options) == nil {
			checkFile(t, path, text, options)
		}
	})
}
