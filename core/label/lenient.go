package label

import "slices"

// Lenient returns labels that make a note of what l would refuse, so that all of it can be
// listed: unseen values, and spans that overlap, miss the pieces or break the declared scheme.
func (l *Labels) Lenient() (*Labels, error) {
	sets := slices.Clone(l.Sets)
	for i := range sets {
		set := &sets[i]
		if set.Spec.SourceScheme = ""; set.Spec.Kind != Numeric && !slices.Contains(set.Classes, Unknown) {
			set.Classes = append(slices.Clip(set.Classes), Unknown)
		}
		if set.Spec.marksSpans() {
			set.Spec.Overlapping = "longest"
			if set.Spec.Misaligned == "" || set.Spec.Misaligned == "error" {
				set.Spec.Misaligned = "ignore"
			}
		}
	}
	return New(sets)
}
