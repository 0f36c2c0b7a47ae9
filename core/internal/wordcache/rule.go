package wordcache

// A Rule says where a text can be cut into chunks that are encoded one by one.
// It sorts bytes into eight classes and looks only at the two beside a cut.
type Rule struct {
	// The vector kernels read these fields.
	planes [3][2][16]byte // bit k of byte b's class is bit b>>4&7 of planes[k][b>>7][b&15]
	cuts   [16]byte       // bit c of cuts[a] allows a cut between classes a and c
	class  [256]byte
}

// NewRule returns the rule that cuts between bytes whose classes satisfy cut.
func NewRule[Class ~uint8](classify func(byte) Class, cut func(before, after Class) bool) *Rule {
	r := new(Rule)
	for b := range 256 {
		r.class[b] = byte(classify(byte(b)))
		for k := range r.planes {
			r.planes[k][b>>7][b&15] |= r.class[b] >> k & 1 << (b >> 4 & 7)
		}
	}
	for before := range Class(8) {
		for after := range Class(8) {
			if cut(before, after) {
				r.cuts[before] |= 1 << after
			}
		}
	}
	return r
}

// Cuts reports whether the rule cuts between two bytes.
func (r *Rule) Cuts(before, after byte) bool {
	return r.cuts[r.class[before]]>>r.class[after]&1 != 0
}
