package tokenize

import (
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/normalize"
)

// precompiled applies SentencePiece's rules as Hugging Face does, which is not
// as SentencePiece does. A grapheme cluster of under six bytes is replaced whole
// by the shortest rule that matches its start. Otherwise each character is
// looked up alone.
type precompiled struct{ rules *normalize.CharsMap }

const shortCluster = 5

func (n *precompiled) normalize(e *encoder, t *text) *text {
	src := t.bytes
	if last, _ := utf8.DecodeLastRune(src); e.unicode.Of(last).JoinsNext() {
		e.open = true
	}
	if !n.changes(src) {
		return t
	}
	w := pairing{src: t, out: e.spare(t), last: -1, slips: !e.options.Literal}
	for len(src) > 0 {
		cluster := src[:e.unicode.Grapheme(src)]
		src = src[len(cluster):]
		if len(cluster) <= shortCluster {
			if target, size := n.rules.Shortest(cluster); size > 0 {
				w.replace(cluster, target)
				continue
			}
		}
		for len(cluster) > 0 {
			char := cluster[:charSize(cluster[0])]
			target, size := n.rules.Shortest(char)
			if size == 0 {
				target = char
			}
			w.replace(char, target)
			cluster = cluster[len(char):]
		}
	}
	return w.out
}

// changes reports whether a rule might apply, without finding the clusters.
func (n *precompiled) changes(src []byte) bool {
	for i := 0; i < len(src); i += charSize(src[i]) {
		if i += n.rules.Span(src[i:]); i == len(src) {
			break
		}
		if _, size := n.rules.Shortest(src[i:min(i+shortCluster, len(src))]); size > 0 {
			return true
		}
	}
	return false
}

// A pairing aligns new characters with old ones in order, as Hugging Face
// does. Extra new characters share the last old one, or take one that is removed next.
type pairing struct {
	src, out   *text
	last, next int // the old character used last, and the one to use next
	extra      int // the size of the last new character if it is an extra one
	// Hugging Face forgets characters that are removed before any is written, so
	// all later offsets slip. That is kept, but not for literal text, which has labels.
	slips bool
}

func (w *pairing) replace(old, target []byte) {
	if len(w.src.from) == 0 {
		w.out.bytes = append(w.out.bytes, target...)
		return
	}
	for len(old) > 0 || len(target) > 0 {
		consumes := len(old) > 0
		if consumes {
			if len(target) > 0 || len(w.out.bytes) > 0 || !w.slips {
				w.last, w.next = w.next, w.next+charSize(w.src.bytes[w.next])
			}
			old = old[charSize(old[0]):]
		}
		if len(target) == 0 {
			w.out.from, w.extra = w.out.from[:len(w.out.from)-w.extra], 0
			w.out.align(w.src, w.last)
			continue
		}
		size := charSize(target[0])
		w.out.put(w.src, w.last, target[:size])
		if target, w.extra = target[size:], 0; !consumes {
			w.extra = size
		}
	}
}

// slips reports whether the offsets of a segment slip from its start, which
// they do across cuts too.
func (n *precompiled) slips(segment []byte) bool {
	target, size := n.rules.Shortest(segment[:min(len(segment), shortCluster)])
	return size > 0 && len(target) == 0
}
