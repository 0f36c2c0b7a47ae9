package label

import (
	"cmp"
	"fmt"
	"slices"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/intern"
	"github.com/batchloom/batchloom/core/internal/wordbreak"
	"github.com/batchloom/batchloom/core/label/tagging"
)

// spansCodec makes tags on pieces of character spans on raw text.
type spansCodec struct{}

func (spansCodec) accepts(spec *Spec, class string) bool { return spec.Scheme.Has(class) }

func (j *job) texts() ([]string, error) {
	if len(j.corpus.TextFields()) != 1 {
		return nil, j.errorf("labels the characters of one raw text; read the corpus with text= naming that field")
	}
	return j.corpus.Texts(j.ctx, j.corpus.TextFields()[0], 0, j.corpus.Len())
}

// classify lists every tag of every type, since it is the tokenizer that decides which occur.
func (spansCodec) classify(j *job) (*Values, error) {
	spans, _, err := j.corpus.Spans(j.ctx, j.Spec.Field)
	values, seen := &Values{}, map[string]bool{"O": true}
	for _, span := range spans {
		if spanType := j.Spec.renameType(span.Label); !seen[spanType] {
			seen[spanType] = true
			for _, role := range j.Spec.Scheme.Roles() {
				values.Names = append(values.Names, j.Spec.Scheme.Name(role, spanType))
			}
		}
	}
	return values, err
}

// A ruler measures a text in the unit of a file's offsets.
type ruler struct {
	runes []rune
	marks []int // the offset of each code point, and then the text's length
}

func (r *ruler) load(text, unit string) {
	r.runes, r.marks = r.runes[:0], append(r.marks[:0], 0)
	for _, c := range text {
		size := 1
		switch unit {
		case "utf16":
			size = utf16.RuneLen(c)
		case "byte":
			size = utf8.RuneLen(c)
		}
		r.marks, r.runes = append(r.marks, r.marks[len(r.runes)]+size), append(r.runes, c)
	}
}

// trim returns a range of code points without the white space at its edges.
func trim(text []rune, start, end int32) (int32, int32) {
	for start < end && unicode.IsSpace(text[start]) {
		start++
	}
	for start < end && unicode.IsSpace(text[end-1]) {
		end--
	}
	return start, end
}

func (spansCodec) read(j *job) (*Annotation, error) {
	texts, err := j.texts()
	if err != nil {
		return nil, err
	}
	given, bounds, err := j.corpus.Spans(j.ctx, j.Spec.Field)
	if err != nil {
		return nil, err
	}
	var types intern.Table
	var r ruler
	e := &Entities{Bounds: make([]int, len(bounds))}
	err = j.each(bounds, func(example, first, end int) error {
		if first < end {
			r.load(texts[example], j.Spec.Unit)
		}
		var spans []tagging.Span
		for _, span := range given[first:end] {
			if spanType := j.Spec.renameType(span.Label); spanType != "O" {
				start, end, err := j.measure(&r, example, span)
				if err != nil {
					return err
				}
				spans = append(spans, tagging.Span{Start: start, End: end, Type: int32(types.AddString(spanType))})
			}
		}
		slices.SortFunc(spans, compareSpans)
		e.Spans = append(e.Spans, slices.Compact(spans)...)
		e.Bounds[example+1] = len(e.Spans)
		return nil
	})
	e.Types = types.Values()
	return &Annotation{Entities: e}, err
}

func compareSpans(a, b tagging.Span) int {
	return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End), cmp.Compare(a.Type, b.Type))
}

// measure checks a file's span, and returns its code points.
func (j *job) measure(r *ruler, example int, span corpus.Span) (int32, int32, error) {
	refuse := func(format string, args ...any) (int32, int32, error) {
		return 0, 0, j.corpus.Locate(example).Errorf(`the span %s [%d, %d) %s; correct it, or name its offsets' unit with %s ("char", "utf16" or "byte")`,
			fault.Quote(span.Label), span.Start, span.End, fmt.Sprintf(format, args...), j.Spec.describe("unit=..."))
	}
	start, startsWell := slices.BinarySearch(r.marks, span.Start)
	end, endsWell := slices.BinarySearch(r.marks, span.End)
	switch length := r.marks[len(r.runes)]; {
	case span.Start < 0 || span.End > length || span.Start > span.End:
		return refuse("is not a range within the text, whose length is %d", length)
	case !startsWell || !endsWell:
		return refuse("starts or ends inside a character")
	case span.Text != "" && span.Text != string(r.runes[start:end]):
		return refuse("covers %s, but its own text is %s", fault.Quote(string(r.runes[start:end])), fault.Quote(span.Text))
	}
	from, to := trim(r.runes, int32(start), int32(end))
	if from == to {
		return refuse("covers no visible character")
	}
	return from, to, nil
}

func (spansCodec) decode(j *job, guesses map[string]*Guesses) (*Annotation, error) {
	texts, err := j.texts()
	if err != nil {
		return nil, err
	}
	g, decoded := guesses[j.Name], new(Annotation)
	if j.Spec.Decode == byWord {
		g = g.byWord(texts, uint32(slices.Index(j.Classes, "O")+1))
	}
	t, _, err := j.predictedTags(g, g.Bounds, func(example, _ int) { decoded.Repairs = append(decoded.Repairs, Repair{example, invalidTags}) })
	if err != nil {
		return nil, err
	}
	e := &Entities{Types: t.Types, Bounds: make([]int, len(t.Bounds))}
	decoded.Entities = e
	return decoded, j.each(g.Bounds, func(example, first, _ int) error {
		var text []rune
		var taken int32 // pieces can share a character, which goes to the first span
		for i, span := range t.Of(example) {
			if i == 0 {
				text = []rune(texts[example])
			}
			start, end := g.Offsets[2*(first+int(span.Start))], g.Offsets[2*(first+int(span.End))-1]
			if span.Start, span.End = trim(text, max(start, taken), end); span.Start < span.End {
				e.Spans, taken = append(e.Spans, span), span.End
			} else {
				decoded.Repairs = append(decoded.Repairs, Repair{example, "a span had no visible character of its own"})
			}
		}
		e.Bounds[example+1] = len(e.Spans)
		return nil
	})
}

// byWord turns guesses for pieces into guesses for words, each of which gets that of its first piece.
// A piece of white space belongs to the word after it, and speaks for it unless it says outside.
func (g *Guesses) byWord(texts []string, outside uint32) *Guesses {
	words := &Guesses{Depth: 1, Bounds: make([]int, len(g.Bounds))}
	for example, text := range texts {
		runes, found := []rune(text), slices.Collect(wordbreak.All(text))
		var reached int32 // the end of the last word, and of its pieces
		var ofSpace uint32
		for piece := g.Bounds[example]; piece < g.Bounds[example+1]; piece++ {
			start, end := trim(runes, g.Offsets[2*piece], g.Offsets[2*piece+1])
			code := g.Codes[piece]
			for len(found) > 0 && found[0].End <= start {
				found = found[1:]
			}
			switch {
			case start == end || len(found) == 0:
				if ofSpace = code; code == outside {
					ofSpace = 0
				}
				continue
			case start >= reached:
				words.Codes, words.Offsets = append(words.Codes, cmp.Or(ofSpace, code)), append(words.Offsets, start, end)
			default:
				words.Offsets[len(words.Offsets)-1] = end
			}
			if reached, ofSpace = end, 0; !found[0].Unspaced {
				reached = max(end, found[0].End)
			}
		}
		words.Bounds[example+1] = len(words.Codes)
	}
	return words
}

// inFileUnits appends to an edit's spans, example by example.
func (j *job) inFileUnits(e *Entities, edit corpus.Edit) (corpus.Edit, error) {
	texts, err := j.texts()
	if err != nil {
		return edit, err
	}
	var r ruler
	merged := corpus.Edit{Field: j.Spec.Field, Spans: []corpus.Span{}, SpanBounds: make([]int, len(e.Bounds))}
	err = j.each(e.Bounds, func(example, first, end int) error {
		if edit.SpanBounds != nil {
			merged.Spans = append(merged.Spans, edit.Spans[edit.SpanBounds[example]:edit.SpanBounds[example+1]]...)
		}
		if first < end {
			r.load(texts[example], j.Spec.Unit)
		}
		for _, span := range e.Of(example) {
			merged.Spans = append(merged.Spans, corpus.Span{
				Start: r.marks[span.Start], End: r.marks[span.End], Label: e.Types[span.Type], Text: string(r.runes[span.Start:span.End]),
			})
		}
		merged.SpanBounds[example+1] = len(merged.Spans)
		return nil
	})
	return merged, err
}
