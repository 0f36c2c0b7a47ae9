package label

import (
	"cmp"
	"slices"
	"strings"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/intern"
	"github.com/batchloom/batchloom/core/label/tagging"
	"github.com/batchloom/batchloom/core/work"
)

// tagsCodec reads span tags in any scheme, and makes classes of them in one.
type tagsCodec struct{}

// found is what reading a corpus's tags revealed.
type found struct {
	scheme tagging.Scheme // empty if there were no spans to tell by
	spans  int
}

// areTags reports whether some values are span tags, and the rest say that a word is not annotated.
func areTags(values []string) bool {
	tags := 0
	for _, value := range values {
		if role, spanType, ok := tagging.Parse(value); ok && (role == tagging.Outside || spanType != "") {
			tags++
		} else if value != "_" && value != Blank && value != Unknown {
			return false
		}
	}
	return tags > 0
}

func schemeOfClasses(classes []string) tagging.Scheme {
	has := func(letters string) bool {
		return slices.ContainsFunc(classes, func(class string) bool { return class != "" && strings.Contains(letters, class[:1]) })
	}
	switch {
	case has("LU"):
		return tagging.BILOU
	case has("ES"):
		return tagging.BIOES
	case has("I") && !has("B"):
		return tagging.IOB1
	}
	return tagging.IOB2
}

// renameTag applies the user's mapping to a whole tag, and then to its type.
func (s *Spec) renameTag(tag string) string {
	tag = cmp.Or(s.Mapping[tag], tag)
	role, spanType, ok := tagging.Parse(tag)
	if !ok {
		return tag
	}
	if spanType = s.renameType(spanType); spanType == "O" {
		return "O"
	}
	return s.Scheme.Name(role, spanType)
}

// renameType applies the user's mapping to a type of span. An entry that makes whole tags of
// that very type, as {"PER": "I-PER"} does, has done its work by then.
func (s *Spec) renameType(name string) string {
	renamed := s.rename(name)
	if _, spanType, isTag := tagging.Parse(renamed); isTag && spanType == name {
		return name
	}
	return renamed
}

// predictedTags finds the spans that guessed classes mark, under the names that scores and files use.
func (j *job) predictedTags(g *Guesses, bounds []int, misfit func(example, word int)) (t *tagged, renamed bool, err error) {
	once := j.Spec.once()
	if t, err = j.findSpans(g.values(j.Classes, true).renamed(once.renameWhole, Blank), bounds); err != nil {
		return nil, false, err
	}
	t.misfits(j.Spec.Scheme, misfit)
	if renamed = slices.ContainsFunc(t.Types, func(name string) bool { return once.renameType(name) != name }); renamed {
		t.renameTypes(once)
	}
	return t, renamed, nil
}

// renameWhole applies the entries of the mapping that give whole tags.
func (s *Spec) renameWhole(tag string) string {
	if _, _, isTag := tagging.Parse(s.Mapping[tag]); isTag {
		return s.Mapping[tag]
	} else if tag == "_" {
		return Blank
	}
	return tag
}

// later returns the class of the pieces that continue a word.
func (s *Spec) later(class string) string {
	if role, spanType, ok := tagging.Parse(class); ok && role != tagging.Outside && s.Kind == Tags {
		return s.Scheme.Name(tagging.Inside, spanType)
	}
	return class
}

func (tagsCodec) accepts(spec *Spec, class string) bool { return spec.Scheme.Has(class) }

// A tagged is tags with the spans that they mark.
type tagged struct {
	*Values
	Entities
	bounds []int         // of each example's tags
	tags   []tagging.Tag // by code
}

func (j *job) findSpans(values *Values, bounds []int) (*tagged, error) {
	t := &tagged{Values: values, bounds: bounds, tags: make([]tagging.Tag, len(values.Names))}
	var types intern.Table
	for code, name := range values.Names {
		role, spanType, ok := tagging.Parse(name)
		if !ok && name != Blank {
			return nil, j.corpus.LocateWord(slices.Index(values.Codes, uint32(code))).Errorf(
				"%s is not a span tag such as O or B-PER; correct it, give its tag in mapping=, or use encoders.Column(%s)",
				fault.Quote(name), fault.Quote(j.Spec.Field))
		}
		if ok && role != tagging.Outside {
			t.tags[code] = tagging.TagOf(role, int32(types.AddString(spanType)))
		}
	}
	t.Entities = Entities{types.Values(), make([]tagging.Span, 0, len(values.Codes)/16), make([]int, len(bounds))}
	return t, j.each(bounds, func(example, first, end int) error {
		t.Spans = tagging.Read(t.Spans, values.Codes[first:end], t.tags)
		t.Bounds[example+1] = len(t.Spans)
		return nil
	})
}

// misfits yields the example and first word of each span that is not marked as a scheme would mark it.
func (t *tagged) misfits(scheme tagging.Scheme, yield func(example, word int)) {
	for example := range len(t.bounds) - 1 {
		spans := t.Of(example)
		for i, span := range spans {
			if first := t.bounds[example]; !scheme.Fits(spans, i, t.Codes[first:], t.tags) {
				yield(example, first+int(span.Start))
			}
		}
	}
}

// detect returns the scheme that most spans follow.
func (t *tagged) detect() (best tagging.Scheme) {
	candidates := []tagging.Scheme{tagging.IOB2, tagging.IOB1, schemeOfClasses(t.Names)}
	for i, fewest := 0, len(t.Spans)+1; i < len(candidates) && fewest > 0 && len(t.Spans) > 0; i++ {
		count := 0
		if t.misfits(candidates[i], func(int, int) { count++ }); count < fewest {
			best, fewest = candidates[i], count
		}
	}
	return best
}

// spell marks the spans in a scheme. Blank words stay blank.
func (t *tagged) spell(scheme tagging.Scheme) *Values {
	v := &Values{true, append(scheme.Names(t.Types), Blank), make([]uint32, len(t.Codes))}
	unmarked := make([]uint32, len(t.Names))
	for code, name := range t.Names {
		if name == Blank {
			unmarked[code] = uint32(len(v.Names) - 1)
		}
	}
	for word, code := range t.Codes {
		v.Codes[word] = unmarked[code]
	}
	for example := range len(t.bounds) - 1 {
		scheme.Write(v.Codes[t.bounds[example]:], t.Of(example))
	}
	return v
}

// readTags finds the corpus's spans and its scheme, and holds it to a declared one.
func (j *job) readTags() (*tagged, error) {
	values, err := j.wordField(j.Spec.Field)
	if err != nil {
		return nil, err
	}
	t, err := j.findSpans(values.renamed(j.Spec.renameWhole, Blank), j.corpus.WordBounds())
	if err != nil {
		return nil, err
	}
	declared := j.Spec.SourceScheme
	if declared == "" {
		j.found = found{t.detect(), len(t.Spans)}
		return t, nil
	}
	j.found = found{declared, len(t.Spans)}
	wrong := -1
	if slices.ContainsFunc(t.Names, func(name string) bool { return name != Blank && !declared.Has(name) }) {
		wrong = slices.IndexFunc(t.Codes, func(code uint32) bool { return t.Names[code] != Blank && !declared.Has(t.Names[code]) })
	}
	t.misfits(declared, func(_, word int) {
		if wrong < 0 || word < wrong {
			wrong = word
		}
	})
	if wrong >= 0 {
		return nil, j.corpus.LocateWord(wrong).Errorf("the span with the tag %s is not valid %s; correct it, or leave out source_scheme to have it repaired",
			fault.Quote(t.Names[t.Codes[wrong]]), declared)
	}
	return t, nil
}

// renameTypes applies the user's mapping to whole spans, so that neighbours stay apart.
func (e *Entities) renameTypes(spec *Spec) {
	var types intern.Table
	renamed := make([]int32, len(e.Types))
	for old, name := range e.Types {
		if renamed[old] = -1; spec.renameType(name) != "O" {
			renamed[old] = int32(types.AddString(spec.renameType(name)))
		}
	}
	kept, start := e.Spans[:0], 0
	for i, end := range e.Bounds {
		for _, span := range e.Spans[start:end] {
			if span.Type = renamed[span.Type]; span.Type >= 0 {
				kept = append(kept, span)
			}
		}
		e.Bounds[i], start = len(kept), end
	}
	e.Types, e.Spans = types.Values(), kept
}

func (tagsCodec) read(j *job) (*Annotation, error) {
	if j.corpus.WordField() == "" {
		return spansCodec{}.read(j)
	}
	t, err := j.readTags()
	if err != nil {
		return nil, err
	}
	if len(j.Spec.Mapping) > 0 || j.Spec.DropSubtypes {
		t.renameTypes(&j.Spec)
		t.Values = t.spell(j.found.scheme)
	}
	return &Annotation{Values: t.Values, Entities: &t.Entities}, nil
}

func (tagsCodec) classify(j *job) (*Values, error) {
	t, err := j.readTags()
	if err != nil {
		return nil, err
	}
	if source := j.found.scheme; source != j.Spec.Scheme && len(t.Spans) > 0 {
		j.note("converted", j.corpus.Locate(0), "%s is in %s, and was converted to %s", j.Spec.Field, source, j.Spec.Scheme)
	}
	t.misfits(j.found.scheme, func(_, word int) {
		j.note("repaired", j.corpus.LocateWord(word), "the span that starts with %s is not valid %s, and was read as conlleval reads it",
			fault.Quote(t.Names[t.Codes[word]]), j.found.scheme)
	})
	t.renameTypes(&j.Spec)
	values := t.spell(j.Spec.Scheme)
	used := make([]bool, len(values.Names))
	for _, code := range values.Codes {
		used[code] = true
	}
	for code := range used {
		if !used[code] {
			values.Names[code] = Blank
		}
	}
	return values, nil
}

func (tagsCodec) decode(j *job, guesses map[string]*Guesses) (*Annotation, error) {
	if j.corpus.WordField() == "" {
		return spansCodec{}.decode(j, guesses)
	}
	var t *tagged
	var renamed bool
	decoded := new(Annotation)
	err := work.Each(j.ctx, 2, func(_, half int) (err error) {
		if half == 0 {
			t, renamed, err = j.predictedTags(guesses[j.Name], j.corpus.WordBounds(), func(_, word int) {
				decoded.Repairs = append(decoded.Repairs, Repair{word, invalidTags})
			})
		} else if j.corpus.Has(j.Spec.Field) {
			// Input with no tags, or with placeholders that are no tags, gets the scheme of the training data.
			decoded.Gold, _ = tagsCodec{}.read(j)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	decoded.Values, decoded.Entities = t.Values, &t.Entities
	if scheme := cmp.Or(j.Spec.SourceScheme, j.found.scheme, j.Found, j.Spec.Scheme); scheme != j.Spec.Scheme || decoded.Repairs != nil || renamed {
		decoded.Values = t.spell(scheme)
	}
	return decoded, j.ctx.Err()
}

const invalidTags = "the tags of a span were not valid in their scheme"
