package snapshot

import (
	"bytes"
	"reflect"
	"strings"
	"testing"
)

type shouted struct{ text string }

func (s *shouted) MarshalBinary() ([]byte, error) { return []byte(strings.ToUpper(s.text)), nil }

func (s *shouted) UnmarshalBinary(data []byte) error {
	s.text = string(data)
	return nil
}

type sample struct {
	numbers, none, empty []int32
	pairs                []struct{ a, b uint8 }
	names                []string
	counts               map[string][]int
	next                 *sample
	own                  *shouted
	share                float64
	cache                func() `snapshot:"-"`
}

func TestRoundTripSharesArrays(t *testing.T) {
	original := sample{
		numbers: []int32{1, -2}, none: nil, empty: []int32{}, pairs: []struct{ a, b uint8 }{{1, 2}},
		names: []string{"", "é"}, counts: map[string][]int{"a": {3}},
		next: &sample{share: 0.5}, own: &shouted{"hi"}, cache: func() {},
	}
	buffers, err := Take(&original)
	if err != nil {
		t.Fatal(err)
	}
	var restored sample
	if err := Restore(&restored, buffers); err != nil {
		t.Fatal(err)
	}
	original.cache, original.own = nil, &shouted{"HI"}
	if !reflect.DeepEqual(restored, original) {
		t.Errorf("restored %+v, want %+v", restored, original)
	}
	if &restored.numbers[0] != &original.numbers[0] {
		t.Error("the array was copied")
	}
}

func TestAnotherLayoutIsRefused(t *testing.T) {
	buffers, _ := Take(&struct{ a []int32 }{})
	if Restore(&struct{ a []int64 }{}, buffers) == nil {
		t.Error("no error")
	}
}

// FuzzRestore checks that any buffers are refused, or give an object that lies within them.
func FuzzRestore(f *testing.F) {
	const separator = "|"
	seed, _ := Take(&sample{numbers: []int32{1}, names: []string{"a"}, counts: map[string][]int{"b": {2}}, next: &sample{}, own: &shouted{"c"}})
	f.Add(seed[1], bytes.Join(seed[2:], []byte(separator)))
	f.Add([]byte("\x00\x00\x00\x00\xff\xff\xff\xff\xff\x01"), []byte{}) // far more names than bytes
	f.Fuzz(func(t *testing.T, small, arrays []byte) {
		var restored sample
		if Restore(&restored, append([][]byte{seed[0], small}, bytes.Split(arrays, []byte(separator))...)) != nil {
			return
		}
		if 4*len(restored.numbers) > len(arrays) || len(restored.names) > len(small) {
			t.Errorf("%d numbers and %d names came of %d bytes", len(restored.numbers), len(restored.names), len(small)+len(arrays))
		}
	})
}
