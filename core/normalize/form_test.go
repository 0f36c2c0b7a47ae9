package normalize

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

var libraryForms = map[Form]norm.Form{NFC: norm.NFC, NFD: norm.NFD, NFKC: norm.NFKC, NFKD: norm.NFKD}

func apply(r Rewriter, text string) string { return string(r.Append(nil, []byte(text))) }

// awkward draws text whose characters act on their neighbours.
func awkward(random *rand.Rand, length int) string {
	alphabet := []rune("ae <\n\x00éệÅﬁ①Ａ가각ｶﾞ中\u0301\u0302\u0323\u0338\u0344\u0f73\u1100\u1161\u11a8\u09c7\u09be😀")
	text := make([]rune, length)
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}

func TestFormsAgreeWithTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for form, library := range libraryForms {
		for r := range rune(0x30000) {
			known := unicode.IsGraphic(r) // to this toolchain
			if got, want := apply(form, string(r)), library.String(string(r)); known && got != want {
				t.Fatalf("%v of %U = %+q, want %+q", form, r, got, want)
			}
		}
		for range 5000 {
			text := awkward(random, random.IntN(8))
			if got, want := apply(form, text), library.String(text); got != want {
				t.Fatalf("%v of %+q = %+q, want %+q", form, text, got, want)
			}
		}
	}
}

func TestAlignment(t *testing.T) {
	for _, c := range []struct {
		form       Form
		text, want string
		from       []int32
	}{
		{NFC, "ab", "ab", []int32{0, 1}},
		{NFC, "e\u0301x", "éx", []int32{0, 0, 3}},
		{NFD, "éx", "e\u0301x", []int32{0, 0, 0, 2}},
		{NFKC, "aﬁb", "afib", []int32{0, 1, 1, 4}},
		{NFD, "a\u0301\u0323", "a\u0323\u0301", []int32{0, 1, 1, 3, 3}},
		{NFC, "\xff\u0301\xc3", "\xff\u0301\xc3", []int32{0, 1, 1, 3}},
	} {
		got, from := c.form.AppendAligned(nil, nil, []byte(c.text))
		if string(got) != c.want || !slices.Equal(from, c.from) {
			t.Errorf("%v of %+q = %+q from %v, want %+q from %v", c.form, c.text, got, from, c.want, c.from)
		}
	}
}

func TestUnicode9LeavesLaterCharactersAlone(t *testing.T) {
	const reiwa = "\u32FF" // Unicode 12.1
	if got := apply(NFKC, reiwa+"ﬁ") + apply(NFKC.Unicode9(), reiwa+"ﬁ"); got != "令和fi"+reiwa+"fi" {
		t.Errorf("got %q", got)
	}
}

func TestLongRunsOfMarksAreSortedWhole(t *testing.T) {
	const n = 500_000
	want := "ạ" + strings.Repeat("\u0323", n-1) + strings.Repeat("\u0301\u0300", n)
	if apply(NFC, "a"+strings.Repeat("\u0301\u0323\u0300", n)) != want {
		t.Error("the marks are not in canonical order")
	}
}

func FuzzForms(f *testing.F) {
	for _, seed := range []string{"", "e\u0302\u0323", "\u1100\u1161\u11a8", "ﬁ\x00\xff\u0344", "\U00016D63\U00016D68"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		for form := range libraryForms {
			got, from := form.AppendAligned(nil, nil, text)
			switch {
			case !bytes.Equal(got, form.Append(nil, text)), !bytes.HasPrefix(got, text[:form.Span(text)]):
				t.Errorf("%v: the methods disagree", form)
			case len(from) != len(got), !slices.IsSorted(from), len(from) > 0 && int(from[len(from)-1]) >= len(text):
				t.Errorf("%v: alignment %v", form, from)
			case utf8.Valid(text) && !bytes.Equal(form.Append(nil, NFD.Append(nil, text)), got):
				t.Errorf("%v differs between equivalent texts", form)
			}
		}
	})
}

func TestCodePoints(t *testing.T) {
	const text = "\uFEFFa\x00é😀\uFFFD"
	codes, err := CodePoints(text)
	if err != nil || !slices.Equal(codes, []rune{0xFEFF, 'a', 0, 0xE9, 0x1F600, 0xFFFD}) {
		t.Fatalf("got %x, %v", codes, err)
	}
	if back, err := UTF8(codes); back != text || err != nil {
		t.Errorf("got %q, %v", back, err)
	}
	for _, bad := range []string{"\xff", "\xc0\x80", "\xe2\x82", "\xed\xa0\x80", "\xf4\x90\x80\x80"} {
		_, err := CodePoints("é" + bad)
		wantError(t, err, "at byte 2")
	}
	for _, bad := range []rune{-1, 0xD800, 0xDFFF, 0x110000} {
		_, err := UTF8([]rune{'é', bad})
		wantError(t, err, "at position 1")
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}
