package corpus

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/batchloom/batchloom/core/fault"
)

// A long last cell keeps a line off the fast path, and must change nothing else.
func TestUsualWordsAgreeWithTheOthers(t *testing.T) {
	outcome := func(text string) string {
		c, err := Read(t.Context(), []Source{{Path: "a.conllu", Data: []byte(text)}}, Options{})
		if bad, ok := errors.AsType[*fault.DataError](err); ok {
			return bad.Error()
		}
		heads, _ := c.Column(t.Context(), "head")
		last := len(heads.Codes) - 1
		return fmt.Sprint(c.WordBounds(), heads.Value(last/2), c.LocateWord(last/2), c.LocateWord(last))
	}
	random := rand.New(rand.NewPCG(7, 8))
	odd := []string{"_", "__", "1_", "_1", "0", "00", "01", "99", "100", "007", "1a", "a1", ":", "/", "-1", "1.1", " 1", "é"}
	for range 500 {
		var text strings.Builder
		end := []string{"\n", "\r\n"}[random.IntN(2)]
		for range 3 {
			words := 1 + random.IntN(130)
			for word := range words {
				cells := [2]string{strconv.Itoa(word + 1), strconv.Itoa(random.IntN(words + 1))}
				if random.IntN(100) == 0 {
					cells[min(1, random.IntN(4))] = odd[random.IntN(len(odd))]
				}
				fmt.Fprintf(&text, "%s\ta\ta\tX\t_\t_\t%s\tdep\t_\tMISC%s", cells[0], cells[1], end)
			}
			text.WriteString(end)
		}
		got, want := outcome(text.String()), outcome(strings.ReplaceAll(text.String(), "MISC", strings.Repeat("m", far)))
		if got != want {
			t.Fatalf("got %s, want %s, for:\n%s", got, want, text.String())
		}
	}
}
