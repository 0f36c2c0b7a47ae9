package tokenize

import (
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/internal/ucd"
)

// A scanner does by hand what the split patterns of byte-level models do.
type scanner uint8

const (
	gpt2Scanner   scanner = iota + 1
	llama3Scanner         // also GPT-4's
	qwenScanner           // as Llama 3's, with one digit at a time
)

// scannerFor returns the scanner that equals a regular expression, or 0.
func scannerFor(expression string) scanner {
	const (
		words = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|`
		rest  = `| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
	)
	switch expression {
	case `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`:
		return gpt2Scanner
	case words + `\p{N}{1,3}` + rest,
		`'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]++[\r\n]*|\s*[\r\n]|\s+(?!\S)|\s+`:
		return llama3Scanner
	case words + `\p{N}` + rest:
		return qwenScanner
	}
	return 0
}

func (s scanner) split(e *encoder, next int, t *text, i, j int) {
	for step := 0; i < j && !e.stopped(step); step++ {
		var size int
		if s == gpt2Scanner {
			size = e.scanGPT2(t.bytes[i:j])
		} else {
			size = e.scanLlama3(t.bytes[i:j], s == qwenScanner)
		}
		e.split(next, t, i, i+size)
		i += size
	}
}

// A kind is a class of characters in the patterns.
type kind uint8

const (
	letterKind kind = iota
	numberKind
	spaceKind
	symbolKind
	noKind // the end of the text
)

func (g *engine) kindAt(b []byte, i int) (kind, int) {
	if i == len(b) {
		return noKind, 0
	}
	switch p, size := g.unicode.First(b[i:]); {
	case p.IsLetter():
		return letterKind, size
	case p.IsNumber():
		return numberKind, size
	case p.Is(ucd.Space):
		return spaceKind, size
	default:
		return symbolKind, size
	}
}

// endOfRun returns where the characters of a kind that begin at i end.
func (g *engine) endOfRun(b []byte, i int, want kind) int {
	for {
		for want == letterKind && i < len(b) && isLetter(b[i]) {
			i++
		}
		k, size := g.kindAt(b, i)
		if k != want {
			return i
		}
		i += size
	}
}

// contraction returns the size of 's, 't, 're, 've, 'm, 'll or 'd at the start of b, or 0.
func contraction(b []byte, anyCase bool) int {
	if b[0] != '\'' {
		return 0
	}
	var next [2]byte
	copy(next[:], b[1:])
	if anyCase {
		if string(next[:]) == "ſ" {
			return 3
		}
		next[0], next[1] = next[0]|0x20, next[1]|0x20
	}
	switch string(next[:]) {
	case "re", "ve", "ll":
		return 3
	}
	switch next[0] {
	case 's', 't', 'm', 'd':
		return 2
	}
	return 0
}

// leaveLastSpace is \s+(?!\S)|\s+ for the spaces b[:end]: the last is left to what follows.
func leaveLastSpace(b []byte, end int) int {
	if _, size := utf8.DecodeLastRune(b[:end]); end < len(b) && end > size {
		return end - size
	}
	return end
}

// scanGPT2 returns the size of the first pre-token of b.
func (g *engine) scanGPT2(b []byte) int {
	if size := contraction(b, false); size > 0 {
		return size
	}
	start := 0
	if b[0] == ' ' && len(b) > 1 {
		start = 1
	}
	k, size := g.kindAt(b, start)
	end := g.endOfRun(b, start+size, k)
	if k == spaceKind {
		return leaveLastSpace(b, end)
	}
	return end
}

func isNewline(b byte) bool { return b == '\n' || b == '\r' }

// scanLlama3 returns the size of the first pre-token of b.
func (g *engine) scanLlama3(b []byte, singleDigits bool) int {
	if size := contraction(b, true); size > 0 {
		return size
	}
	first, end := g.kindAt(b, 0)
	second, size := g.kindAt(b, end)
	switch {
	case first == numberKind:
		for n := 1; n < 3 && second == numberKind && !singleDigits; n++ {
			end += size
			second, size = g.kindAt(b, end)
		}
		return end
	case first == letterKind, second == letterKind && !isNewline(b[0]):
		return g.endOfRun(b, end, letterKind)
	case first == symbolKind, second == symbolKind && b[0] == ' ':
		end = g.endOfRun(b, end, symbolKind)
		for end < len(b) && isNewline(b[end]) {
			end++
		}
		return end
	}
	end = g.endOfRun(b, end, spaceKind)
	for i := end; i > 0; i-- {
		if isNewline(b[i-1]) {
			return i
		}
	}
	return leaveLastSpace(b, end)
}
