package mem

// CopyUncached is copy for a destination too large to stay in cache. It does not
// read what it is about to overwrite, which saves a third of the memory traffic.
// The slices must not overlap.
func CopyUncached(dst, src []byte) int {
	n := min(len(dst), len(src))
	done := vectorCopy(dst[:n], src[:n])
	return done + copy(dst[done:], src[done:])
}
