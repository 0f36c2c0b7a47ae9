package corpus

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
)

// A Span labels a range of an example's raw text.
type Span struct {
	Start, End int // as the source gives them
	Label      string
	Text       string // the span's own text, if the source supplies it
}

// spanKeys are the names of a span's start and end: Prodigy's and spaCy's, then doccano's.
var spanKeys = [2][]string{{"start", "start_offset", "start_char"}, {"end", "end_offset", "end_char"}}

// IsSpans reports whether a field holds lists of spans.
func (c *Corpus) IsSpans(name string) bool {
	name, found := c.find(name)
	if !found || c.isInput(name) || c.table != nil && findField(c.added, name) == nil {
		return false
	}
	v, err := c.raw(context.Background(), name)
	if err != nil || v.syntax != Encoded {
		return err == nil && c.bounds == nil && v.bounds != nil && v.size() == 0
	}
	lists, absent := false, true
	for row := range v.rows {
		switch list := v.at(row); kind(list) {
		case 0:
		case 'n':
			absent = false
		case '[':
			for _, first := range elements(list) {
				return first[0] == '[' || first[0] == '{' && member(first, "label", "type") != nil
			}
			lists = true
		default:
			return false
		}
	}
	// A stretch of a stream may have no example with the key.
	return (lists || absent && c.records != nil && c.records.files[0].partial) && c.bounds == nil
}

// Spans returns a field of spans. Example i has spans[bounds[i]:bounds[i+1]].
func (c *Corpus) Spans(ctx context.Context, name string) (spans []Span, bounds []int, err error) {
	if name, err = c.need(name); err != nil {
		return nil, nil, err
	}
	v, err := c.raw(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	if len(v.flaws) > 0 {
		return nil, nil, c.refuse(v.flaws[0])
	}
	const remedy = "give a list of [start, end, label], or of objects with those keys"
	bounds = make([]int, c.examples+1)
	if v.syntax != Encoded {
		if v.size() > 0 {
			return nil, nil, c.Locate(0).Errorf("%s does not hold spans; %s", fault.Quote(name), remedy)
		}
		return nil, bounds, nil
	}
	for row := range c.examples {
		list := v.at(row) // Prodigy leaves the key out where there are no spans
		if len(list) > 0 && list[0] != '[' {
			return nil, nil, c.Locate(row).Errorf("%s holds %s; %s", fault.Quote(name), fault.Quote(list), remedy)
		}
		for _, value := range elements(list) {
			span, ok := parseSpan(value)
			if !ok {
				return nil, nil, c.Locate(row).Errorf("%s in %s is not a span; %s", fault.Quote(value), fault.Quote(name), remedy)
			}
			spans = append(spans, span)
		}
		if bounds[row+1] = len(spans); ctx.Err() != nil {
			return nil, nil, ctx.Err()
		}
	}
	return spans, bounds, nil
}

func parseSpan(value []byte) (span Span, ok bool) {
	parts := make([][]byte, 0, 4)
	switch value[0] {
	case '[':
		for _, part := range elements(value) {
			parts = append(parts, part)
		}
	case '{':
		parts = append(parts, member(value, spanKeys[0]...), member(value, spanKeys[1]...), member(value, "label", "type"), member(value, "text"))
	}
	if len(parts) < 3 || len(parts) > 4 || kind(parts[2]) != '"' && !isNumber(parts[2]) {
		return span, false
	}
	start, startOK := parseOffset(parts[0])
	end, endOK := parseOffset(parts[1])
	span = Span{Start: start, End: end, Label: strings.Trim(mem.String(unquote(parts[2])), " ")}
	if len(parts) == 4 && kind(parts[3]) == '"' {
		span.Text = mem.String(unquote(parts[3]))
	}
	return span, startOK && endOK
}

// parseOffset accepts 4, and also 4.0 and "4", which is how data frames may leave it.
func parseOffset(value []byte) (offset int, ok bool) {
	number, err := strconv.ParseFloat(mem.String(unquote(value)), 64)
	return int(number), err == nil && number == math.Trunc(number) && math.Abs(number) < 1<<53
}

// appendSpans writes spans as JSON, in the manner of model, which is one from the source or nil.
func appendSpans(out []byte, spans []Span, model []byte) []byte {
	variant := 0
	for i, key := range spanKeys[0] {
		if kind(model) == '{' && member(model, key) != nil {
			variant = i
		}
	}
	out = append(out, '[')
	for i, span := range spans {
		if i > 0 {
			out = append(out, ", "...)
		}
		label := appendQuoted(nil, mem.Bytes(span.Label))
		if kind(model) == '[' {
			out = fmt.Appendf(out, "[%d, %d, %s]", span.Start, span.End, label)
			continue
		}
		out = fmt.Appendf(out, `{"%s": %d, "%s": %d, "label": %s`, spanKeys[0][variant], span.Start, spanKeys[1][variant], span.End, label)
		if span.Text != "" && (model == nil || member(model, "text") != nil) {
			out = appendQuoted(append(out, `, "text": `...), mem.Bytes(span.Text))
		}
		out = append(out, '}')
	}
	return append(out, ']')
}
