package corpus

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/batchloom/batchloom/core/fault"
)

// describe lists each example's place and what gets tokenized.
func describe(t testing.TB, c *Corpus) (examples []string) {
	field := c.WordField()
	if field == "" {
		field = c.TextFields()[0]
	}
	values := valuesIn(t, c, field)
	for i := range c.Len() {
		from, to := i, i+1
		if bounds := c.WordBounds(); bounds != nil {
			from, to = bounds[i], bounds[i+1]
		}
		examples = append(examples, fmt.Sprintf("%s %q", c.Locate(i), values[from:to]))
	}
	return examples
}

func streamed(t testing.TB, s *Stream, at []Offset, size int) (examples []string, blocks []Block) {
	for block, err := range (Lanes{s}).From(t.Context(), at, size) {
		if err != nil {
			t.Fatal(err)
		}
		examples, blocks = append(examples, describe(t, block.Corpus)...), append(blocks, block)
	}
	return examples, blocks
}

var streamCases = []struct {
	name, head, example, between, tail string
	options                            Options
}{
	{name: "x.conllu", example: "# a\n" + conllu("1 %s 0", "2 b 1"), between: "\n\n"},
	{name: "x.conllu.gz", example: conllu("1 %s 0"), between: "\n", tail: "\n# end\n"},
	{name: "x.conll", head: byteOrderMark + "token tag\r\n", example: "#%s O\r\nb B-X\r\n", between: "-DOCSTART- O\r\n"},
	{name: "x.jsonl.zst", example: `{"tokens": ["%s", "\""]}`, between: "\n\n"},
	{name: "x.json", head: "[\n", example: " {\n\"text\": \"%s]\"\n}", between: ",\n", tail: "\n]\n"},
	{name: "x.csv", head: "Title,\ntext,label\n", example: "\"%s\n\n\"\"b\",1", between: "\n,\n"},
	{name: "x.tsv", head: "text\tlabel\n", example: "\"%s\" b\t1", between: "\n", options: Options{Encoding: "utf-16"}},
	{name: "cr.csv", head: "text,label\r", example: "\"%s\r\",1", between: "\r"},
	{name: "x.txt", example: "%s is\na paragraph here", between: "\n \n", options: Options{Unit: Paragraph}},
}

func TestStreamsGiveWhatReadingGives(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, test := range streamCases {
		t.Run(test.name, func(t *testing.T) {
			var paths []string
			var sources []Source
			for _, count := range []int{1500, 1, 700} {
				examples := make([]string, count)
				for i := range examples {
					most := 100
					if i%100 == 99 { // whole ranges lie within these
						most = 30_000
					}
					examples[i] = fmt.Sprintf(test.example, fmt.Sprint(i)+strings.Repeat("é", random.IntN(most)))
				}
				path := filepath.Join(t.TempDir(), test.name)
				save(t, path, test.options.Encoding, test.head+strings.Join(examples, test.between)+test.tail)
				paths, sources = append(paths, path), append(sources, Source{Path: path})
			}
			whole, err := Read(t.Context(), sources, test.options)
			if err != nil || whole.Len() != 2201 {
				t.Fatal(err)
			}
			want := describe(t, whole)
			s, err := Open(t.Context(), paths, test.options)
			if err != nil {
				t.Fatal(err)
			}
			for _, size := range []int{3, 500, 5000} {
				got, blocks := streamed(t, s, nil, size)
				if !slices.Equal(got, want) || len(blocks) != (len(want)+size-1)/size {
					t.Fatalf("blocks of %d give %d examples in %d blocks", size, len(got), len(blocks))
				}
				n := len(blocks) / 2
				rest, later := streamed(t, s, blocks[n].Start, size)
				if !slices.Equal(rest, want[n*size:]) || !slices.EqualFunc(later, blocks[n:], func(a, b Block) bool { return slices.Equal(a.Start, b.Start) }) {
					t.Errorf("resuming at %+v differs", blocks[n].Start)
				}
			}
			shards, err := s.Shards(t.Context(), 30_000)
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, shard := range shards {
				examples, _ := streamed(t, shard, nil, 77)
				got = append(got, examples...)
			}
			if !slices.Equal(got, want) {
				t.Errorf("%d shards give %d examples", len(shards), len(got))
			}
			checkLanes(t, s, want)
		})
	}
}

// checkLanes reads a stream's ranges backwards in three lanes, whole and from each block on.
func checkLanes(t *testing.T, s *Stream, want []string) {
	ranges, err := s.Ranges()
	if err != nil {
		t.Fatal(err)
	}
	slices.Reverse(ranges)
	var lanes Lanes
	for some := range slices.Chunk(ranges, (len(ranges)+2)/3) {
		lanes = append(lanes, Chain(some))
	}
	read := func(at []Offset) (examples []string, starts map[int][]Offset) {
		starts = map[int][]Offset{}
		for block, err := range lanes.Located().From(t.Context(), at, 400) {
			if err != nil || block.Ends[len(lanes)-1] != block.Len() {
				t.Fatal(block.Ends, err)
			}
			starts[len(examples)], examples = block.Start, append(examples, describe(t, block.Corpus)...)
		}
		return examples, starts
	}
	got, starts := read(nil)
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Fatalf("%d ranges give %d examples", len(ranges), len(got))
	}
	for before, at := range starts {
		if rest, _ := read(at); !slices.Equal(rest, got[before:]) {
			t.Errorf("resuming at %+v differs", at)
		}
	}
}

func TestStreamsNoticeOtherData(t *testing.T) {
	fingerprint := func(text string) (*Stream, uint64) {
		path := filepath.Join(t.TempDir(), "x.txt")
		save(t, path, "", text)
		s, err := Open(t.Context(), []string{path}, Options{})
		if err != nil {
			t.Fatal(err)
		}
		sum, err := s.Digest(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return s, sum
	}
	s, one := fingerprint("one\n")
	_, same := fingerprint("one\n")
	_, other := fingerprint("two\n")
	if one != same || one == other {
		t.Errorf("fingerprints are %x, %x and %x", one, same, other)
	}
	if err := os.WriteFile(s.files[0].path, []byte("one\nmore\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	var last error
	for _, last = range s.Blocks(t.Context()) {
	}
	if _, ok := errors.AsType[*fault.DataError](last); !ok {
		t.Errorf("a file that grew gave %v", last)
	}
}

func save(t testing.TB, path, encoding, text string) {
	err := WriteFile(path, func(w io.Writer) error {
		return encode(w, &file{layout: layout{encoding: encoding}}, func(w io.Writer) error {
			_, err := io.WriteString(w, text)
			return err
		})
	})
	if err != nil {
		t.Fatal(err)
	}
}
