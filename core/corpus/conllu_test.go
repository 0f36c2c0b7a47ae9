package corpus

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/batchloom/batchloom/core/fault"
)

// conllu turns rows written as "id form head" into ten columns.
func conllu(rows ...string) string {
	var text strings.Builder
	for _, row := range rows {
		if cells := strings.Split(row, " "); len(cells) == 3 && row[0] != '#' {
			row = fmt.Sprintf("%s\t%s\t_\tX\t_\t_\t%s\tdep\t_\t_", cells[0], cells[1], cells[2])
		}
		text.WriteString(row + "\n")
	}
	return text.String()
}

func readText(t testing.TB, text string, options Options) (*Corpus, error) {
	return Read(t.Context(), []Source{{Path: "x.conllu", Data: append([]byte{}, text...)}}, options)
}

func valuesIn(t testing.TB, c *Corpus, name string) []string {
	column, err := c.Column(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	values := make([]string, len(column.Codes))
	for i := range values {
		values[i] = column.Value(i)
	}
	return values
}

var malformed = []struct {
	text  string
	line  int
	cause string
}{
	{conllu("1 a 0", "2\tb"), 2, "found 2"},
	{conllu("1 a 0", "3 b 1"), 2, "expected id 2"},
	{conllu("1 a 0", "# next", "1 b 0"), 3, "blank line"},
	{conllu("1 a 0", "2 b 9", "3 c 1"), 2, "out of range"},
	{conllu("1 a -1"), 1, "not a word's id"},
	{conllu("1  0"), 1, "empty"},
	{conllu("x a 0"), 1, "not a number"},
	{conllu("1-3 ab _", "1 a 0", "2 b 1"), 1, "ends at word 3"},
	{conllu("1-2 ab _", "1 a 0", "2-3 bc _", "2 b 1", "3 c 1"), 3, "out of place"},
	{conllu("1 a 0", "1.2 b _"), 2, "must be 1.1"},
	{conllu("0.1 a _", ""), 1, "no words"},
	{conllu("# \xff", "1 a 0"), 1, "UTF-8"},
	{conllu("1 a 0", "2 \xed\xa0\x80 1"), 2, "UTF-8"},
	{strings.Replace(conllu("# old", "1 a 0"), "\n", "\r", 1), 1, "carriage return"},
	{"1\ta\t_\tX\t_\t_\t0\troot\t_\t\r\n", 1, "empty"},
	{conllu("1 a 0", "# global.columns = ID FORM"), 2, "middle of the file"},
}

func TestMalformedSentences(t *testing.T) {
	good := strings.Repeat(conllu("# ok", "1 fine 0", ""), 20_000) // several parts
	for _, test := range malformed {
		text := good + test.text + "\n\n" + good
		_, err := readText(t, text, Options{})
		bad, ok := errors.AsType[*fault.DataError](err)
		if !ok || bad.Line != 60_000+test.line || !strings.Contains(bad.Message, test.cause) {
			t.Errorf("%q: got %v, want line %d and %q", test.text, err, 60_000+test.line, test.cause)
			continue
		}
		c, err := readText(t, text, Options{SkipMalformed: true})
		if err != nil || c.Len() != 40_000 || len(c.notes) != 1 || c.notes[0].Position != bad.Position {
			t.Errorf("%q: skipping gave error %v and corpus notes %v", test.text, err, c.notes)
		}
	}
}

func TestRandomFilesComeBackCellForCell(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, ending := range []string{"\n", "\r\n"} {
		var text strings.Builder
		want := make([][]string, len(standardColumns))
		var lines []int
		line := 1
		for range 1500 {
			words := 1 + random.IntN(1+random.IntN(130))
			for word := range words {
				cells := make([]string, len(want))
				for k := range cells {
					cells[k] = strings.Repeat([]string{"a", "é", "#", "語"}[random.IntN(4)], 1+random.IntN(1+random.IntN(50)))
				}
				cells[0], cells[6] = fmt.Sprint(word+1), fmt.Sprint(random.IntN(words+1))
				for k := range cells {
					want[k] = append(want[k], cells[k])
				}
				text.WriteString(strings.Join(cells, "\t") + ending)
				lines = append(lines, line+word)
			}
			text.WriteString(ending)
			line += words + 1
		}
		c, err := readText(t, byteOrderMark+strings.TrimSpace(text.String()), Options{})
		if err != nil {
			t.Fatal(err)
		}
		for k, name := range standardColumns {
			if !slices.Equal(valuesIn(t, c, name), want[k]) {
				t.Errorf("column %s differs with ending %q", name, ending)
			}
		}
		for word, line := range lines {
			if got := c.LocateWord(word).Line; got != line {
				t.Fatalf("word %d is on line %d, want %d", word, got, line)
			}
		}
	}
}

func FuzzCoNLLU(f *testing.F) {
	for _, test := range malformed {
		f.Add(test.text)
	}
	f.Add(conllu("# a = b", "1-2 ab _", "1 a 0", "1.1 c _", "2 b 1", "", "1 d 1"))
	f.Add("# global.columns = FORM NER\n#oslo\tB-LOC\n")
	f.Fuzz(func(t *testing.T, text string) {
		c, err := readText(t, text, Options{SkipMalformed: true})
		if _, refused := errors.AsType[*fault.DataError](err); refused {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		for _, name := range c.Fields() {
			for _, value := range valuesIn(t, c, name) {
				if strings.ContainsAny(value, "\t\r\n") {
					t.Errorf("%s holds %q", name, value)
				}
			}
		}
		if _, err := c.Notes(t.Context()); err != nil {
			t.Error(err)
		}
	})
}
