package corpus

import (
	"github.com/batchloom/batchloom/core/internal/scan"
)

// This file finds where examples end, without parsing them.

// A framing is the place of one record, or of something blank between two.
type framing struct {
	extent
	next    int // where the one after it starts
	blank   bool
	open    bool   // more data could change it, though it does not reach the end
	flawed  bool   // a quote is out of place, which parsing will report
	problem string // with what stands around it
}

// frame finds the record that starts at data[at].
func (l *layout) frame(data []byte, at int) framing {
	switch {
	case l.format.isDelimited():
		return l.frameRow(data, at)
	case l.format == JSON:
		return l.frameValue(data, at)
	}
	f := framing{extent: lineAt(data, at)}
	f.next, f.blank = afterLine(data, f.end), isBlank(f.of(data))
	if l.unit == WholeFile {
		f.end, f.next, f.blank = len(data), len(data), isBlank(data[f.start:])
	}
	for l.unit == Paragraph && !f.blank && f.next < len(data) {
		line := lineAt(data, f.next)
		if f.next = afterLine(data, line.end); isBlank(line.of(data)) {
			break
		}
		f.end = line.end
	}
	return f
}

// frameValue finds a JSON value. In an array it takes the comma or the bracket after it too.
func (l *layout) frameValue(data []byte, at int) framing {
	past := func(at int) int { return len(data) - len(trimSpace(data[at:])) }
	at = past(len(data) - len(trimMark(data[at:])))
	if at == len(data) || l.array && data[at] == ']' && past(at+1) == len(data) {
		return framing{extent: extent{at, at}, next: len(data), blank: true}
	}
	f := framing{extent: extent{at, skipJSON(data, at)}}
	f.next = past(f.end)
	switch after := kind(data[f.next:]); {
	case !l.array:
	case after == ',' && past(f.next+1) < len(data):
		f.next++
	case after == ']' && past(f.next+1) == len(data):
		f.next = len(data)
	case after == ']':
		f.problem = "something follows the array; keep one array in each file, or an example on each line"
	case after == 0 || after == ',':
		f.problem, f.next = cutShort, len(data)
	default:
		f.problem = "there is no comma after the example; add one"
	}
	return f
}

const cutShort = "the array is never closed, so the file may be cut short; get it again, or close the array"

// cut finds the end of the next examples in data: as many as wanted, or as it takes to
// reach size bytes. Unless data is final, it leaves out those that more data could change.
// flawed says that one of them is sure to be malformed.
func (l *layout) cut(data []byte, wanted, size int, final bool) (end, examples int, flawed bool) {
	if l.format.hasWordLines() {
		end, examples = l.cutSentences(data, wanted, size, final)
		return end, examples, false
	}
	for end < min(len(data), size) && examples < wanted {
		f := l.frame(data, end)
		if !final && (f.next == len(data) || f.open && len(data)-end <= MaxLine) {
			break
		}
		if end, flawed = f.next, flawed || f.flawed; !f.blank {
			examples++
		}
	}
	return end, examples, flawed
}

func (l *layout) cutSentences(data []byte, wanted, size int, final bool) (end, examples int) {
	var room [128]scan.Line
	words := 0 // 1 if the sentence has any
	for from := 0; from < len(data); {
		lines := scan.Lines(data, from, room[:])
		for i := range lines {
			start := lines[i].Start
			if from = int(lines[i].End) + 1; data[start]-'0' < 0xEF-'0' && l.header == "" {
				words = 1
				continue
			}
			line := lineAt(data, int(start)).of(data)
			if !isBlank(line) && (l.format != Columns || !isDocumentStart(line)) {
				if words == 0 && l.isRow(line) {
					words = 1
				}
			} else if from < len(data) {
				if end, examples, words = from, examples+words, 0; examples == wanted || end >= size {
					return end, examples
				}
			}
		}
	}
	if final {
		return len(data), examples + words
	}
	return end, examples
}
