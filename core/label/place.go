package label

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/label/tagging"
)

// A placer turns an example's character spans into tags on its pieces.
type placer struct {
	*job
	*Entities
	texts []string
	ids   []int32 // by tag
}

func (j *job) encodeSpans() ([]Target, error) {
	gold, err := spansCodec{}.read(j)
	if err != nil {
		return nil, err
	}
	p := &placer{job: j, Entities: gold.Entities}
	if p.texts, err = j.texts(); err != nil {
		return nil, err
	}
	classes := j.ids()
	if _, ok := classes["O"]; !ok {
		return nil, fault.Argumentf("the label set %s has no class O for the text between spans; add it", fault.Quote(j.Name))
	}
	// A type is known only with all its tags, so it stands for the first that has no class.
	types := &Values{Names: make([]string, len(p.Types)), Codes: make([]uint32, len(p.Spans))}
	for code, spanType := range p.Types {
		types.Names[code] = Blank
		for _, role := range slices.Backward(j.Spec.Scheme.Roles()) {
			if _, ok := classes[j.Spec.Scheme.Name(role, spanType)]; !ok {
				types.Names[code] = j.Spec.Scheme.Name(role, spanType)
			}
		}
	}
	for i, span := range p.Spans {
		types.Codes[i] = uint32(span.Type)
	}
	_, err = j.lookUp(types, func(span int) fault.Position {
		after, _ := slices.BinarySearch(p.Bounds, span+1)
		return j.corpus.Locate(after - 1)
	})
	for _, name := range j.Spec.Scheme.Names(p.Types) {
		id, ok := classes[name]
		if !ok {
			id = classes[Unknown]
		}
		p.ids = append(p.ids, id)
	}
	return []Target{{Key: Key{j.Name, Piece}, Place: p.place}}, err
}

// A placing is the work on one example.
type placing struct {
	*placer
	example int
	text    []rune
	offsets []int32
	notes   []fault.Note
}

func (p *placer) place(example int, offsets, ids []int32) ([]fault.Note, error) {
	tags := mem.Cast[tagging.Tag](ids)
	clear(tags)
	x := placing{placer: p, example: example, offsets: offsets}
	var ignored []tagging.Span
	if spans := p.Of(example); len(spans) > 0 {
		x.text = []rune(p.texts[example])
		spans, err := x.disjoint(spans)
		if err != nil {
			return nil, err
		}
		if spans, ignored, err = x.onPieces(spans, int32(len(ids))); err != nil {
			return nil, err
		}
		p.Spec.Scheme.Write(tags, spans)
	}
	for i, tag := range tags {
		for len(ignored) > 0 && int(ignored[0].End) <= i {
			ignored = ignored[1:]
		}
		if ids[i] = p.ids[tag]; tag == 0 && len(ignored) > 0 && int(ignored[0].Start) <= i {
			ids[i] = Ignore
		}
	}
	return x.notes, nil
}

func (x *placing) show(span tagging.Span) string {
	return fmt.Sprintf("%s %s [%d, %d)", fault.Quote(x.Types[span.Type]), fault.Quote(string(x.text[span.Start:min(span.End, span.Start+80)])), span.Start, span.End)
}

func (x *placing) note(kind, format string, args ...any) {
	x.notes = append(x.notes, fault.Note{Kind: kind, Position: x.corpus.Locate(x.example), Detail: fmt.Sprintf(format, args...)})
}

// disjoint refuses spans that overlap, or keeps the longest.
func (x *placing) disjoint(spans []tagging.Span) ([]tagging.Span, error) {
	i := 1
	for i < len(spans) && spans[i-1].End <= spans[i].Start {
		i++
	}
	if i == len(spans) {
		return spans, nil
	}
	if x.Spec.Overlapping != "longest" {
		return nil, x.corpus.Locate(x.example).Errorf("the spans %s and %s overlap, and tags can hold only one; keep the longer with %s, or give each type a label set of its own",
			x.show(spans[i-1]), x.show(spans[i]), x.Spec.describe(`overlapping="longest"`))
	}
	spans = slices.Clone(spans)
	slices.SortStableFunc(spans, func(a, b tagging.Span) int { return cmp.Compare(b.End-b.Start, a.End-a.Start) })
	var kept []tagging.Span
	owners := make([]int32, len(x.text)) // per code point: one more than its span's place in kept
	for _, span := range spans {
		// No span in kept is shorter, so one that overlaps this covers an end of it.
		if owner := cmp.Or(owners[span.Start], owners[span.End-1]); owner != 0 {
			x.note("overlapping", "the span %s gave way to %s", x.show(span), x.show(kept[owner-1]))
			continue
		}
		kept = append(kept, span)
		for at := span.Start; at < span.End; at++ {
			owners[at] = int32(len(kept))
		}
	}
	slices.SortFunc(kept, compareSpans)
	return kept, nil
}

// visible returns a piece's code points, less the white space that many tokenizers attach.
func (x *placing) visible(piece int32) (start, end int32) {
	return trim(x.text, x.offsets[2*piece], x.offsets[2*piece+1])
}

// onPieces converts spans of code points to spans of pieces, some of which are to be ignored.
func (x *placing) onPieces(spans []tagging.Span, pieces int32) (placed, ignored []tagging.Span, err error) {
	var first, taken int32
	for _, span := range spans {
		for ; first < pieces; first++ {
			if start, end := x.visible(first); start < end && end > span.Start {
				break
			}
		}
		// The span touches the pieces of outer, and wholly contains those of inner.
		outer := tagging.Span{Start: first, End: first, Type: span.Type}
		inner := outer
		for piece := first; piece < pieces; piece++ {
			start, end := x.visible(piece)
			if start >= span.End {
				break
			}
			if start < end {
				if outer.End = piece + 1; start >= span.Start && end <= span.End {
					if inner.Start == inner.End {
						inner.Start = piece
					}
					inner.End = piece + 1
				}
			}
		}
		chosen := inner
		if inner != outer || inner.Start == inner.End {
			if chosen, err = x.realign(span, inner, outer, taken); err != nil {
				return nil, nil, err
			}
		}
		if chosen.Start < chosen.End {
			placed, taken = append(placed, chosen), chosen.End
		} else {
			ignored = append(ignored, outer)
		}
	}
	return placed, ignored, nil
}

// realign picks the pieces, if any, for a span whose edges are not those of pieces.
func (x *placing) realign(span, inner, outer tagging.Span, taken int32) (chosen tagging.Span, err error) {
	kind := "ignored"
	switch x.Spec.Misaligned {
	case "expand":
		chosen, kind = outer, "expanded"
		chosen.Start = max(chosen.Start, taken)
	case "contract":
		chosen, kind = inner, "contracted"
	case "ignore":
	default:
		cause := "has no pieces"
		if outer.Start < outer.End {
			start, _ := x.visible(outer.Start)
			_, end := x.visible(outer.End - 1)
			cause = "starts or ends inside a piece of " + fault.Quote(string(x.text[start:max(start, end)]))
		}
		return chosen, x.corpus.Locate(x.example).Errorf(`the span %s %s; correct it, check the offsets' unit, or choose %s, "contract" or "ignore"`,
			x.show(span), cause, x.Spec.describe(`misaligned="expand"`))
	}
	if chosen.Start >= chosen.End {
		kind = "ignored"
	}
	x.note(kind, "the span %s does not match the pieces, and was %s", x.show(span), kind)
	return chosen, nil
}
