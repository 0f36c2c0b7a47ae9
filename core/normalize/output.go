package normalize

import "unicode/utf8"

// An output collects rewritten text and, if asked, where each byte came from.
type output struct {
	text    []byte
	from    []int32
	aligned bool
}

// keep copies src[start:end].
func (o *output) keep(src []byte, start, end int) {
	o.text = append(o.text, src[start:end]...)
	for at := start; o.aligned && at < end; {
		_, size := utf8.DecodeRune(src[at:end])
		o.align(size, at)
		at += size
	}
}

// replace appends text that stands for the source at offset at.
func (o *output) replace(text []byte, at int) {
	o.text = append(o.text, text...)
	if o.aligned {
		o.align(len(text), at)
	}
}

// write appends units that were made from src[at:].
func (o *output) write(units []unit, src []byte, at int) {
	previous := at
	for _, u := range units {
		before := len(o.text)
		if u.code < 0 {
			o.text = append(o.text, byte(-u.code))
		} else {
			o.text = utf8.AppendRune(o.text, u.code)
		}
		if !o.aligned {
			continue
		}
		if u.sources > 0 {
			previous = at
		}
		o.align(len(o.text)-before, previous)
		for range u.sources {
			_, size := utf8.DecodeRune(src[at:])
			previous, at = at, at+size
		}
	}
}

func (o *output) align(bytes, at int) {
	for range bytes {
		o.from = append(o.from, int32(at))
	}
}
