package intern

import (
	"math/rand/v2"
	"testing"
)

func TestAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	buffer := make([]byte, 4000)
	for i := range buffer {
		buffer[i] = "\x00a\xff"[random.IntN(3)]
	}
	var table, merged Table
	want := map[string]uint32{}
	for range 100_000 {
		start := random.IntN(len(buffer))
		s := buffer[start:min(len(buffer), start+random.IntN(24))]
		if _, ok := want[string(s)]; !ok {
			want[string(s)] = uint32(len(want))
		}
		if code := table.Add(s); code != want[string(s)] || code != table.AddString(string(s)) {
			t.Fatalf("%q has code %d, want %d", s, code, want[string(s)])
		}
	}
	merged.AddString("other")
	codes := merged.Merge(&table)
	values := merged.Values()
	for s, code := range want {
		if values[codes[code]] != s {
			t.Fatalf("%q became %q", s, values[codes[code]])
		}
	}
}
