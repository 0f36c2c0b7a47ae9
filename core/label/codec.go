package label

import (
	"context"
	"slices"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/work"
)

// A codec is one kind of label.
type codec interface {
	// read returns what the corpus says, after the user's mapping.
	read(j *job) (*Annotation, error)
	// classify names the class of each word or example. All its names are in use.
	classify(j *job) (*Values, error)
	// accepts reports whether decode can make sense of a class.
	accepts(spec *Spec, class string) bool
	// decode makes a valid annotation of the guesses, which it finds by the name of their output.
	decode(j *job, guesses map[string]*Guesses) (*Annotation, error)
}

var codecs = map[Kind]codec{
	Column: columnCodec{}, Numeric: numberCodec{}, Feature: featureCodec{}, EditTree: lemmaCodec{},
	RelativePosition: relativeCodec{}, RelativePOS: relativeCodec{}, Heads: headsCodec{},
	Tags: tagsCodec{}, Spans: spansCodec{},
}

// A job is the work of one label set on one corpus.
type job struct {
	*Set
	ctx    context.Context
	labels *Labels
	corpus *corpus.Corpus

	decoded []*Annotation // by set, while decoding
	found   found         // what reading tags revealed
	notes   []fault.Note
}

func (l *Labels) job(ctx context.Context, c *corpus.Corpus, set int) *job {
	return &job{Set: &l.Sets[set], ctx: ctx, labels: l, corpus: c}
}

// prepare interns the fields of all the sets in one pass over the corpus.
func (l *Labels) prepare(ctx context.Context, c *corpus.Corpus) error {
	var fields []string
	for i := range l.Sets {
		fields = append(fields, l.Sets[i].Spec.columns(c)...)
	}
	_, err := c.Columns(ctx, fields...)
	return err
}

// Gold returns what a corpus says for a set, in the form that [Labels.Decode] gives.
func (l *Labels) Gold(ctx context.Context, c *corpus.Corpus, set int) (*Annotation, error) {
	j := l.job(ctx, c, set)
	if !c.Has(j.Spec.Field) {
		return nil, j.errorf("has nothing to be scored against, as the corpus has no field %s; write the predictions instead", fault.Quote(j.Spec.Field))
	}
	return codecs[j.Spec.Kind].read(j)
}

// Decode turns guesses, by the name of their [Output], into an annotation for each set that has any.
func (l *Labels) Decode(ctx context.Context, c *corpus.Corpus, guesses map[string]*Guesses) ([]*Annotation, error) {
	decoded := make([]*Annotation, len(l.Sets))
	// Relative POS goes last, since it reads predicted tags.
	for _, last := range []bool{false, true} {
		err := work.Each(ctx, len(l.Sets), func(_, i int) (err error) {
			j := l.job(ctx, c, i)
			guessed := guesses[j.Name] != nil || j.Spec.Kind == Heads && guesses[j.RelationsName()] != nil
			if j.decoded = decoded; guessed && last == (j.Spec.Kind == RelativePOS) {
				decoded[i], err = codecs[j.Spec.Kind].decode(j, guesses)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return decoded, nil
}

// errorf reports a fault of the set with the corpus as a whole.
func (j *job) errorf(format string, args ...any) error {
	var where fault.Position
	if j.corpus.Len() > 0 {
		where.Path = j.corpus.Locate(0).Path
	}
	return where.Errorf("the label set %s "+format, slices.Insert(args, 0, any(fault.Quote(j.Name)))...)
}

// field returns a column as it is.
func (j *job) field(name string) (*Values, error) {
	column, err := j.corpus.Column(j.ctx, name)
	if err != nil {
		return nil, err
	}
	names := slices.Clone(column.Values)
	for code := range names {
		if column.IsBlank(uint32(code)) {
			names[code] = Blank
		}
	}
	return &Values{column.PerWord, names, column.Codes}, nil
}

// wordField returns a column that must have a value per word.
func (j *job) wordField(name string) (*Values, error) {
	if j.corpus.WordField() == "" {
		return nil, j.errorf("labels words, but the corpus is raw text; read it with words= naming its pre-split words")
	}
	values, err := j.field(name)
	if err == nil && !values.PerWord {
		err = j.errorf("labels words, but %s has one value per example; give it one per word", fault.Quote(name))
	}
	return values, err
}

func (j *job) locate(values *Values, i int) fault.Position {
	if values.PerWord {
		return j.corpus.LocateWord(i)
	}
	return j.corpus.Locate(i)
}

// each visits the ranges between bounds, until one fails or the job is cancelled.
func (j *job) each(bounds []int, visit func(example, first, end int) error) error {
	for example := range len(bounds) - 1 {
		if example%256 == 0 && j.ctx.Err() != nil {
			return j.ctx.Err()
		}
		if err := visit(example, bounds[example], bounds[example+1]); err != nil {
			return err
		}
	}
	return nil
}

// pair numbers each word's combination of two values.
func (j *job) pair(a, b *Values) (codes []uint32, pairs [][3]uint32, err error) {
	var t tuples
	codes = mem.Make[uint32](len(a.Codes))
	memos := make([]memo, len(a.Names)) // most values have the same partner as last time
	err = j.each(j.corpus.WordBounds(), func(_, first, end int) error {
		for word := first; word < end; word++ {
			codes[word] = t.add(&memos[a.Codes[word]], a.Codes[word], b.Codes[word], 0)
		}
		return nil
	})
	return codes, t.list, err
}

// anyClass is for the kinds whose classes are just names.
type anyClass struct{}

func (anyClass) accepts(*Spec, string) bool { return true }
