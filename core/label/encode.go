package label

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/work"
)

// A Target is one array of labels for a whole corpus, before tokenization.
type Target struct {
	Key

	// Values holds an id for each word (FirstPiece, Word) or each example
	// (Example), or the bits of each example's float32 (Number).
	Values []int32

	// Later, if set for FirstPiece, labels every piece: a word of class c
	// has Later[c] on the pieces after its first.
	Later []int32

	// Place serves the layout Piece. It fills ids with a label for each piece of
	// an example, given each piece's start and end in code points. It may be
	// called concurrently.
	Place func(example int, offsets, ids []int32) ([]fault.Note, error)

	Notes []fault.Note
}

// Encode numbers a corpus's annotations. It gives a target for each of [Labels.Outputs].
func (l *Labels) Encode(ctx context.Context, c *corpus.Corpus) ([]Target, error) {
	if err := l.prepare(ctx, c); err != nil {
		return nil, err
	}
	targets := make([][]Target, len(l.Sets))
	err := work.Each(ctx, len(l.Sets), func(_, i int) (err error) {
		j := l.job(ctx, c, i)
		switch j.Spec.Kind {
		case Numeric:
			targets[i], err = j.encodeNumbers()
		case Heads:
			targets[i], err = j.encodeHeads()
		case Spans:
			targets[i], err = j.encodeSpans()
		default:
			targets[i], err = j.encodeClasses()
		}
		if err == nil {
			targets[i][0].Notes = j.notes
		}
		return err
	})
	return slices.Concat(targets...), err
}

func (j *job) encodeClasses() ([]Target, error) {
	values, err := codecs[j.Spec.Kind].classify(j)
	if err != nil {
		return nil, err
	}
	ids, err := j.lookUp(values, func(i int) fault.Position { return j.locate(values, i) })
	if err != nil {
		return nil, err
	}
	target := Target{Key: Key{j.Name, Example}, Values: renumber(values.Codes, ids)}
	if values.PerWord {
		target.Layout = FirstPiece
		if j.Spec.EveryPiece {
			target.Later, err = j.laterIDs()
		}
	}
	return []Target{target}, err
}

// renumber returns the id of each code. If the two are equal, it shares the codes' memory.
func renumber(codes []uint32, ids []int32) []int32 {
	same := true
	for code, id := range ids {
		same = same && int(id) == code
	}
	if same {
		return mem.Cast[int32](codes)
	}
	numbered := mem.Raw[int32](len(codes))
	for i, code := range codes {
		numbered[i] = ids[code]
	}
	return numbered
}

func (j *job) laterIDs() ([]int32, error) {
	ids, later := j.ids(), make([]int32, len(j.Classes))
	for id, class := range j.Classes {
		var ok bool
		if later[id], ok = ids[j.Spec.later(class)]; !ok {
			return nil, fault.Argumentf("every_piece needs the class %s to continue %s; add it to the classes",
				fault.Quote(j.Spec.later(class)), fault.Quote(class))
		}
	}
	return later, nil
}

// unseen stands in for the id of a value that has no class.
const unseen = -1

// lookUp returns the id of each of the values' names.
func (j *job) lookUp(values *Values, locate func(i int) fault.Position) ([]int32, error) {
	classes := j.ids()
	classes[Blank] = Ignore
	ids := make([]int32, len(values.Names))
	for code, name := range values.Names {
		var known bool
		if ids[code], known = classes[name]; !known {
			ids[code] = unseen
		}
	}
	if !slices.Contains(ids, unseen) {
		return ids, nil
	}
	unknown, open := classes[Unknown]
	if !open {
		return nil, j.unseenError(values, ids, locate)
	}
	details := make([]string, len(ids))
	for code, id := range ids {
		if id == unseen {
			ids[code] = unknown
			details[code] = fmt.Sprintf("%s has no class %s, so it is %s", j.Name, fault.Quote(values.Names[code]), Unknown)
		}
	}
	for i, code := range values.Codes {
		if details[code] != "" {
			j.notes = append(j.notes, fault.Note{Kind: "unseen", Position: locate(i), Detail: details[code]})
		}
	}
	return ids, nil
}

// unseenError lists the values that have no class, each with its first line.
func (j *job) unseenError(values *Values, ids []int32, locate func(i int) fault.Position) error {
	const most = 50
	var first fault.Position
	var list []string
	listed := map[string]bool{}
	for i, code := range values.Codes {
		if name := values.Names[code]; ids[code] == unseen && !listed[name] {
			if listed[name] = true; list == nil {
				first = locate(i)
			}
			if len(list) < most {
				list = append(list, fmt.Sprintf("%s (line %d)", fault.Quote(name), locate(i).Line))
			}
		}
	}
	if len(listed) > most {
		list = append(list, fmt.Sprintf("and %d more", len(listed)-most))
	}
	return first.Errorf("the label set %s has no class for %s; fit the labels on data that has them, or reserve the class %s with %s",
		fault.Quote(j.Name), strings.Join(list, ", "), Unknown, j.Spec.describe("unknown=True"))
}

func (j *job) note(kind string, where fault.Position, format string, args ...any) {
	j.notes = append(j.notes, fault.Note{Kind: kind, Position: where, Detail: fmt.Sprintf(format, args...)})
}
