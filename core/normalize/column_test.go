package normalize

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestColumnsAndCodePointsGiveWhatAppendGives(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	texts := []string{"", awkward(random, 4*shareSize), strings.Repeat("a", 3*shareSize), strings.Repeat("\u0301\u0323", shareSize)}
	for range 20_000 {
		texts = append(texts, awkward(random, random.IntN(10)))
	}
	rules := compile(t, Rules{"aa": "b", "e\u0301": "é", "\n": "", "\u0301\u0323\u0301": "x"})
	var buffer RuneBuffer
	for i, r := range []Rewriter{NFC, NFD, NFKC, NFKD, rules, new(CharsMap)} {
		column, err := Rewrite(t.Context(), r, texts)
		if err != nil {
			t.Fatal(err)
		}
		for row, text := range texts {
			want := apply(r, text)
			if string(column.Text[column.Bounds[row]:column.Bounds[row+1]]) != want {
				t.Fatalf("rewriter %d: row %d differs", i, row)
			}
			codes, changed, err := buffer.Rewrite(r, []rune(text))
			if string(codes) != want || changed != (want != text) || err != nil {
				t.Fatalf("rewriter %d: row %d differs as code points (changed: %v, error: %v)", i, row, changed, err)
			}
		}
	}
}

func TestRewriteNamesTheFirstBadByte(t *testing.T) {
	_, err := Rewrite(t.Context(), NFC, []string{"a", strings.Repeat("a", 200_000) + "\xff", "\xff"})
	wantError(t, err, "row 2: invalid UTF-8 at byte 200000")
}

func TestRewriteCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Rewrite(ctx, NFC, []string{"a"}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
