//go:build !purego

package wordcache

func mark(rule *Rule, text []byte, marks []uint64) { markNEON(rule, &text[0], &marks[0], len(marks)) }

//go:noescape
func markNEON(rule *Rule, text *byte, marks *uint64, words int)
