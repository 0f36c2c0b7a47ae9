package normalize

import (
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func compile(t testing.TB, rules Rules) *CharsMap {
	t.Helper()
	m, err := rules.Compile()
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// blobOf makes a blob of one block by hand.
func blobOf(nodes map[int]uint32, pool string) []byte {
	blob := binary.LittleEndian.AppendUint32(nil, 4*blockSize)
	for at := range blockSize {
		blob = binary.LittleEndian.AppendUint32(blob, nodes[at])
	}
	return append(blob, pool...)
}

// sample is what SentencePiece compiles from a => X and ab => YZ.
var sample = map[int]uint32{0: 0x18000, 1: 0xD61, 2: 0x80000000, 96: 0x18D62, 3: 0x80000002}

func TestLookUps(t *testing.T) {
	m, err := ParseCharsMap(blobOf(sample, "X\x00YZ\x00"))
	if err != nil {
		t.Fatal(err)
	}
	if target, n := m.Longest([]byte("abc")); string(target) != "YZ" || n != 2 {
		t.Errorf("Longest = %q, %d", target, n)
	}
	if target, n := m.Shortest([]byte("abc")); string(target) != "X" || n != 1 {
		t.Errorf("Shortest = %q, %d", target, n)
	}
	got, from := m.AppendAligned(nil, nil, []byte("abé\x00a\xff"))
	if string(got) != "YZé\x00X\uFFFD" || !slices.Equal(from, []int32{0, 0, 2, 2, 4, 5, 6, 6, 6}) {
		t.Errorf("AppendAligned = %q from %v", got, from)
	}
}

func TestJoins(t *testing.T) {
	m := compile(t, Rules{"a": "x", "bé": "x", "écd": "x"})
	for c, want := range map[byte]bool{'a': false, 'b': true, 'c': true, 'd': true, 'x': false} {
		if m.Joins(c) != want {
			t.Errorf("Joins(%q) is not %v", c, want)
		}
	}
}

func TestDamagedBlobs(t *testing.T) {
	with := func(at int, value uint32) []byte {
		nodes := maps.Clone(sample)
		nodes[at] = value
		return blobOf(nodes, "X\x00é\x00")
	}
	for cause, blob := range map[string][]byte{
		"header":           {1, 2},
		"multiple of 1024": {4, 0, 0, 0, 0, 0, 0, 0, 0},
		"cut short":        blobOf(sample, "X\x00YZ"),
		"not UTF-8":        blobOf(sample, "X\x00\xff\x00"),
		"no root":          with(0, 0),
		"outside the trie": with(1, 0xFFFD61),
		"endless":          with(96, 0x62),
		"has no target":    with(3, 0x80000003),
		"leads to no":      with(96, 0x18C62),
	} {
		_, err := ParseCharsMap(blob)
		wantError(t, err, cause)
	}

	// Forty nodes in a row, each reached in two ways, spell 2^40 sources.
	nodes := map[int]uint32{0: 4 << offsetShift, 4 * 41: valueBit}
	for base := 4; base <= 4*40; base += 4 {
		for label := 1; label <= 2; label++ {
			nodes[base^label] = uint32((base^label^(base+4))<<offsetShift | label | base/(4*40)*endsSourceBit)
		}
	}
	_, err := ParseCharsMap(blobOf(nodes, "\x00"))
	wantError(t, err, "over 4 million")
}

func TestCompiledRulesActLikeAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	draw := func(length int) string { return strings.ReplaceAll(awkward(random, length), "\x00", "z") }
	for range 100 {
		rules := Rules{}
		for range random.IntN(500) {
			rules[draw(1+random.IntN(3))] = draw(random.IntN(3))
		}
		m := compile(t, rules)
		if !maps.Equal(m.Rules(), rules) || m.Len() != len(rules) {
			t.Fatal("decompiling gave other rules")
		}
		text, want := awkward(random, 100), ""
		for rest := text; rest != ""; {
			target, n := rules.longest(rest)
			want, rest = want+target, rest[n:]
		}
		if got := apply(m, text); got != want {
			t.Fatalf("%+q became %+q, want %+q", text, got, want)
		}
	}
}

func TestRulesThatCannotBeCompiled(t *testing.T) {
	chain := Rules{}
	for n := range maxPrefixes {
		chain[strings.Repeat("a", n+1)] = "b"
	}
	compile(t, chain)
	chain[strings.Repeat("a", 40)] = "b"
	for cause, rules := range map[string]Rules{
		"over 31 sources": chain,
		"empty source":    {"": "a"},
		"U+0000":          {"a": "\x00"},
		"not UTF-8":       {"\xff": "a"},
		"over 1024 bytes": {"a": strings.Repeat("b", 1025)},
	} {
		_, err := rules.Compile()
		wantError(t, err, cause)
	}
}

func TestPrune(t *testing.T) {
	rules := Rules{"a": "x", "b": "y", "c": "c", "d": "", "ab": "xy", "adq": "xq", "ba": "z", "bab": "zy", "dd": ""}
	rules.Prune()
	if want := (Rules{"a": "x", "b": "y", "c": "c", "d": "", "ba": "z"}); !maps.Equal(rules, want) {
		t.Errorf("got %q, want %q", rules, want)
	}
}

func TestRuleFiles(t *testing.T) {
	rules, err := parseRules("# title\r\n\r\nfb01\t41\r\nU+FB01\t\"66 69\"\t# ﬁ\r\n200B\r\nA\t\t# gone", "")
	if want := (Rules{"ﬁ": "fi", "\u200B": "", "\n": ""}); err != nil || !maps.Equal(rules, want) {
		t.Fatalf("got %q, %v", rules, err)
	}
	path := filepath.Join(t.TempDir(), "rules.tsv")
	if err := rules.Save(path); err != nil {
		t.Fatal(err)
	}
	const want = "A\t\t#   => \n200B\t\t# \u200B => \nFB01\t66 69\t# ﬁ => fi\n"
	if saved, _ := os.ReadFile(path); string(saved) != want {
		t.Errorf("saved %q", saved)
	}
	for _, line := range []string{"zz\t41", "41\t110000", "D800\t41", "41 0\t42", "\t41", "41,42", "-41"} {
		_, err := parseRules("41\t42\n"+line, "rules.tsv")
		wantError(t, err, "rules.tsv:2: ")
	}
}

func FuzzParseCharsMap(f *testing.F) {
	f.Add(blobOf(sample, "X\x00YZ\x00"), "abac")
	f.Add(compile(f, Rules{"é": "", "ｶﾞ": "ガ"}).Bytes(), "éｶﾞｶ\xff")
	f.Add([]byte{}, "a\xc0\x80\xe0\x80\x80\xed\xa0\x80\xe2\x82a\xc3a\xe2\x82")
	f.Fuzz(func(t *testing.T, blob []byte, text string) {
		m, err := ParseCharsMap(blob)
		if err != nil {
			return
		}
		got, from := m.AppendAligned(nil, nil, []byte(text))
		if !utf8.Valid(got) || len(from) != len(got) {
			t.Errorf("got %q from %v", got, from)
		}
		if rules := m.Rules(); len(rules) != m.Len() {
			t.Errorf("%d rules, but Len is %d", len(rules), m.Len())
		}
	})
}

func FuzzParseRules(f *testing.F) {
	f.Add("FB01\t66 69\t# ﬁ => fi\r\nU+200B\n")
	f.Fuzz(func(t *testing.T, text string) {
		rules, err := parseRules(text, "")
		if err != nil {
			return
		}
		if m, err := rules.Compile(); err == nil {
			if back := m.Rules(); !maps.Equal(back, rules) {
				t.Errorf("%q came back as %q", rules, back)
			}
		}
	})
}
