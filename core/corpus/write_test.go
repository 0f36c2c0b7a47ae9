package corpus

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func written(t *testing.T, c *Corpus, name string, edits ...Edit) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := c.Write(t.Context(), path, edits, false); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func edit(name string, perWord bool, values ...string) Edit {
	codes := make([]uint32, len(values))
	for i := range codes {
		codes[i] = uint32(i)
	}
	return Edit{Field: name, Column: NewColumn(name, perWord, values, codes)}
}

func TestWritingCoNLLU(t *testing.T) {
	const head = byteOrderMark + "# global.columns = ID FORM UPOS"
	text := head + "\r\n# a = 1\r\n1-2\tab\t_\r\n1\ta\tX\r\n2\tb\tX\r\n2.1\te\tX\r\n\r\n# a = 2\r\n2\tbad\tX\r\n\r\n1\tc\tX"
	c, err := readText(t, text, Options{SkipMalformed: true})
	if err != nil {
		t.Fatal(err)
	}
	got := written(t, c, "out.conllu", edit("ner", true, "O", "B", "I"), edit("upos", true, "A", "B", "C"), edit("a", false, "x", "y"))
	want := head + " NER\r\n# a = x\r\n1-2\tab\t_\t_\r\n1\ta\tA\tO\r\n2\tb\tB\tB\r\n2.1\te\tX\t_\r\n\r\n" +
		"# a = _\r\n2\tbad\t_\t_\r\n\r\n# a = y\r\n1\tc\tC\tI"
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWritingWordsFromMemory(t *testing.T) {
	c, err := FromWords([]string{"a", "b"}, []int{2})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"x.conllu": "1\ta\t_\tX\t_\t_\t_\t_\t_\t_\n2\tb\t_\tY\t_\t_\t_\t_\t_\t_\n\n",
		"x.conll":  "a\tX\nb\tY\n\n",
		"x.jsonl":  `{"form": ["a", "b"], "upos": ["X", "Y"]}` + "\n",
	} {
		if got := written(t, c, name, edit("upos", true, "X", "Y")); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestWritingExamples(t *testing.T) {
	for _, test := range []struct{ name, text, want string }{
		{"x.conllu", "# global.columns = ID FORM\n1\ta\n\n# b\n1\tb", "# global.columns = ID FORM\n# b\n1\tb\n\n"},
		{"x.csv", "text\r\na\r\n\"b\nc\"", "text\r\n\"b\nc\"\r\n"},
		{"x.json", `[{"text": "a"}, {"text":"b"}]`, "[\n{\"text\":\"b\"}\n]\n"},
	} {
		c, err := Read(t.Context(), []Source{{Path: test.name, Data: []byte(test.text)}}, Options{})
		if err != nil {
			t.Fatal(err)
		}
		var got bytes.Buffer
		if err := c.WriteExamples(&got, []bool{false, true}); err != nil || got.String() != test.want {
			t.Errorf("%s: got %q and %v, want %q", test.name, got.String(), err, test.want)
		}
	}
}
