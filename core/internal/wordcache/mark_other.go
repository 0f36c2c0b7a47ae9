//go:build !(amd64 || arm64) || purego

package wordcache

func mark(rule *Rule, text []byte, marks []uint64) { markPortable(rule, text, marks) }
