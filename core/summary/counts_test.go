package summary

import (
	"reflect"
	"slices"
	"testing"
)

func TestHistogram(t *testing.T) {
	outlier := make([]int, mostBins)
	outlier[1], outlier[mostBins-1] = 200, 1
	for name, c := range map[string]struct {
		lengths []int32
		want    Histogram
	}{
		"none":               {nil, Histogram{Step: 1, Counts: []int{}}},
		"only empty":         {[]int32{0}, Histogram{Step: 1, Counts: []int{1}}},
		"short":              {[]int32{3, 0, 1, 3}, Histogram{1, []int{2, 0, 2}, 0, 1, 3, 3}},
		"a bin ends at step": {[]int32{33, 2, 3}, Histogram{2, slices.Concat([]int{1, 1}, make([]int, 14), []int{1}), 2, 3, 33, 33}},
		"an outlier":         {append(slices.Repeat([]int32{2}, 200), 1e9), Histogram{1, outlier, 2, 2, 2, 1e9}},
	} {
		if got := newHistogram(c.lengths); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
