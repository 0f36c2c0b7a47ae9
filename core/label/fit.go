package label

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/label/tagging"
	"github.com/batchloom/batchloom/core/work"
)

// A tally is what the blocks so far have shown of one set.
type tally struct {
	seen    map[string]bool
	ordered []string               // the source's own classes
	spans   map[tagging.Scheme]int // how many were in blocks of each scheme
}

// Fit learns the classes of each set from all the blocks of a corpus.
func Fit(ctx context.Context, source corpus.Blocks, sets []Set) (_ *Labels, err error) {
	if err := checkSpecs(sets); err != nil {
		return nil, err
	}
	if stream, ok := source.(*corpus.Stream); ok {
		if source, err = stream.Having(ctx, Fields(sets)...); err != nil {
			return nil, err
		}
	}
	l := &Labels{Sets: slices.Clone(sets)}
	tallies := make([]tally, len(sets))
	for i := range tallies {
		tallies[i] = tally{seen: map[string]bool{}, spans: map[tagging.Scheme]int{}}
	}
	for c, err := range source.Blocks(ctx) {
		if err == nil {
			err = l.prepare(ctx, c)
		}
		for i := 0; i < len(sets) && err == nil; i++ {
			err = l.job(ctx, c, i).settle()
		}
		if err == nil {
			err = work.Each(ctx, len(sets), func(_, i int) error { return tallies[i].add(l.job(ctx, c, i)) })
		}
		if err != nil {
			return nil, err
		}
	}
	for i := range l.Sets {
		tallies[i].finish(&l.Sets[i])
	}
	return New(l.Sets)
}

// settle fills in the choices that a spec leaves to the first block.
func (j *job) settle() error {
	spec := &j.Spec
	if spec.Kind == "" && j.corpus.IsSpans(spec.Field) {
		spec.Kind = Spans
	}
	if spec.Kind == "" || spec.Kind == Column && spec.Per == "" {
		values, err := j.field(spec.Field)
		switch {
		case err != nil:
			return err
		case !values.PerWord:
			spec.Kind, spec.Per = Column, "example"
		case spec.Kind == "" && areTags(values.Names):
			spec.Kind = Tags
		default:
			spec.Kind, spec.Per = Column, "word"
		}
	}
	if spec.marksSpans() {
		spec.Scheme = cmp.Or(spec.Scheme, tagging.IOB2)
	}
	return nil
}

func (t *tally) add(j *job) error {
	values, err := codecs[j.Spec.Kind].classify(j)
	if err != nil {
		return err
	}
	for _, name := range values.Names {
		if !t.seen[name] {
			t.seen[strings.Clone(name)] = true
		}
	}
	t.spans[j.found.scheme] += j.found.spans
	if t.ordered == nil && (j.Spec.Kind == Column || j.Spec.Kind == Tags || j.Spec.Kind == Heads) {
		column, err := j.corpus.Column(j.ctx, j.Spec.Field)
		if err != nil {
			return err
		}
		t.ordered = column.Classes
	}
	return nil
}

func (t *tally) finish(set *Set) {
	spec := &set.Spec
	set.Classes = []string{}
	listed := map[string]bool{Blank: true, Unknown: spec.isOpen()}
	list := func(class string) {
		if !listed[class] {
			set.Classes, listed[class] = append(set.Classes, class), true
		}
	}
	for _, class := range t.ordered {
		if spec.Kind != Tags {
			list(spec.rename(class))
		} else if tag := spec.renameTag(class); spec.Scheme.Has(tag) {
			list(tag)
		}
	}
	if spec.marksSpans() {
		list("O")
	}
	delete(t.seen, Blank)
	for _, class := range sorted(slices.Collect(maps.Keys(t.seen))) {
		list(class)
		if spec.EveryPiece {
			list(spec.later(class))
		}
	}
	if spec.marksSpans() && t.ordered == nil {
		slices.Sort(set.Classes[1:])
	}
	if spec.isOpen() {
		set.Classes = append(set.Classes, Unknown)
	}
	most := 0
	for _, scheme := range tagging.Schemes {
		if t.spans[scheme] > most {
			set.Found, most = scheme, t.spans[scheme]
		}
	}
}

// sorted sorts by code point, or by value if all are integers, so that
// labels 0 to n keep their numbers.
func sorted(classes []string) []string {
	slices.Sort(classes)
	numbers := make(map[string]int)
	for _, class := range classes {
		n, err := strconv.Atoi(class)
		if err != nil {
			return classes
		}
		numbers[class] = n
	}
	slices.SortStableFunc(classes, func(a, b string) int { return cmp.Compare(numbers[a], numbers[b]) })
	return classes
}
