package tagging

import (
	"slices"
	"testing"
)

// Whatever the tags, each scheme marks their spans so that they read back the same.
func FuzzSchemes(f *testing.F) {
	f.Add([]byte{2, 1, 0, 6, 6})
	f.Add([]byte{3, 3, 4, 2, 1, 7, 5, 6, 7, 8})
	identity := []Tag{0, 1, 2, 3, 4, 5, 6, 7, 8}
	f.Fuzz(func(t *testing.T, data []byte) {
		codes := make([]uint32, len(data))
		for i, b := range data {
			codes[i] = uint32(b % 9)
		}
		spans := Read(nil, codes, identity)
		for _, scheme := range Schemes {
			marked, names := make([]Tag, len(codes)), scheme.Names([]string{"A", "B"})
			scheme.Write(marked, spans)
			if again := Read(nil, marked, identity); !slices.Equal(again, spans) {
				t.Fatalf("%s turns %v into %v", scheme, spans, again)
			}
			for i, span := range spans {
				same := slices.Equal(marked[span.Start:span.End], codes[span.Start:span.End])
				if scheme.Fits(spans, i, codes, identity) != same || !scheme.Has(names[marked[span.Start]]) {
					t.Errorf("%s is wrong about span %d of %v", scheme, i, codes)
				}
			}
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, name := range []string{"O", "B", "B-", "I-creative-work", "U-X", "O-X", "BI-X", ""} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if _, _, ok := Parse(name); ok != (BIOES.Has(name) || BILOU.Has(name)) {
			t.Errorf("Parse and the schemes disagree about %q", name)
		}
	})
}
