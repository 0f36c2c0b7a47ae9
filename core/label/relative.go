package label

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/intern"
	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/label/tree"
)

// relativeCodec makes classes of a relation and the way to its head: so many
// words to the right or left, counting all words or only those with the head's tag.
//
//	The/DET cat/NOUN sleeps/VERB
//	det/1       nsubj/1       root/-3
//	det/NOUN/1  nsubj/VERB/1  root/ROOT/-1
type relativeCodec struct{}

// rootTag is the tag of the root, which stands before the first word.
const rootTag = "ROOT"

type arc struct {
	relation, tag string
	steps         int32
}

func parseArc(spec *Spec, class string) (a arc, ok bool) {
	slash := strings.LastIndexByte(class, '/')
	steps, err := strconv.ParseInt(class[slash+1:], 10, 32)
	a.relation, a.steps, ok = class[:max(slash, 0)], int32(steps), err == nil && slash >= 0
	if ok && spec.Kind == RelativePOS {
		a.relation, a.tag, ok = strings.Cut(a.relation, "/")
	}
	return a, ok
}

func (relativeCodec) accepts(spec *Spec, class string) bool {
	_, ok := parseArc(spec, class)
	return ok
}

func (relativeCodec) read(j *job) (*Annotation, error) { return headsCodec{}.read(j) }

// A tagIndex finds the words of a sentence by their tag. Position 0 is the root.
type tagIndex struct {
	table intern.Table
	codes []uint32 // per word of the corpus
	ids   []uint32 // by code: the number of the tag in the table, where the root's is 0

	// For the current sentence.
	tags   []uint32  // by position
	ranks  []int32   // by position: how many earlier ones have its tag
	counts []int32   // by tag; zeros between sentences
	places [][]int32 // by tag: its positions, when decoding
}

// tagger returns the label set that predicts the tags, or -1.
func (j *job) tagger() int {
	return slices.IndexFunc(j.labels.Sets, func(s Set) bool { return s.Spec.Kind == Column && strings.EqualFold(s.Spec.Field, j.Spec.Tags) })
}

// tagIndex indexes the tags that the set counts by: those of the label set for
// their field if there is one, predicted when decoding, and else the corpus's.
func (j *job) tagIndex() (*tagIndex, error) {
	if j.Spec.Kind != RelativePOS {
		return nil, nil
	}
	tagger := j.tagger()
	var tags *Values
	var err error
	switch {
	case j.decoded != nil && tagger >= 0 && j.decoded[tagger] == nil:
		err = j.errorf("needs predicted tags; add the output for %s too", fault.Quote(j.labels.Sets[tagger].Name))
	case j.decoded != nil && tagger >= 0:
		tags = j.decoded[tagger].Values
	case j.decoded != nil && !j.corpus.Has(j.Spec.Tags):
		err = j.errorf("needs tags, and the corpus has no field %s; add it, or predict it as a label set", fault.Quote(j.Spec.Tags))
	default:
		if tags, err = j.wordField(j.Spec.Tags); err == nil && tagger >= 0 {
			tags = tags.renamed(j.labels.Sets[tagger].Spec.rename, Blank)
		}
	}
	if err != nil {
		return nil, err
	}
	x := &tagIndex{codes: tags.Codes}
	x.table.AddString(rootTag)
	for _, name := range tags.Shown() {
		x.ids = append(x.ids, x.table.AddString(name))
	}
	x.places, x.counts = make([][]int32, x.table.Len()), make([]int32, x.table.Len())
	return x, nil
}

func (x *tagIndex) loadTags(first, end int) {
	x.tags = append(x.tags[:0], 0)
	for _, code := range x.codes[first:end] {
		x.tags = append(x.tags, x.ids[code])
	}
}

// describe gives, for each word of a sentence that has a head, that head's tag and the steps to it.
func (x *tagIndex) describe(first int, heads []int32, tags []uint32, steps []int32) {
	x.loadTags(first, first+len(heads))
	x.ranks = x.ranks[:0]
	for _, tag := range x.tags {
		x.ranks = append(x.ranks, x.counts[tag])
		x.counts[tag]++
	}
	// Going backwards, the counts are those of the positions before the word.
	for word := len(heads); word > 0; word-- {
		head := max(heads[word-1], 0)
		tag := x.tags[head]
		through := x.counts[tag] - 1
		x.counts[x.tags[word]]--
		origin := x.counts[tag]
		if int(head) > word {
			origin = through
		}
		tags[word-1], steps[word-1] = tag, x.ranks[head]-origin
	}
	x.counts[0]--
}

// loadPlaces prepares for finding heads in a sentence.
func (x *tagIndex) loadPlaces(first, end int) {
	for _, tag := range x.tags {
		x.places[tag] = x.places[tag][:0]
	}
	x.loadTags(first, end)
	for position, tag := range x.tags {
		x.places[tag] = append(x.places[tag], int32(position))
	}
}

func (relativeCodec) classify(j *job) (*Values, error) {
	gold, err := headsCodec{}.read(j)
	if err != nil {
		return nil, err
	}
	x, err := j.tagIndex()
	if err != nil {
		return nil, err
	}
	j.noteRoots(gold.Heads)
	const none = math.MaxUint32
	var arcs tuples
	var tags []uint32
	var steps []int32
	relations, codes, memos := gold.Values, mem.Make[uint32](len(gold.Heads)), new([1 << 12]memo)
	err = j.each(j.corpus.WordBounds(), func(_, first, end int) error {
		heads := gold.Heads[first:end]
		if len(heads) > len(tags) {
			tags, steps = make([]uint32, 2*len(heads)), make([]int32, 2*len(heads))
		}
		if x != nil {
			x.describe(first, heads, tags, steps)
		}
		for i, head := range heads {
			relation, tag, step := relations.Codes[first+i], tags[i], uint32(steps[i])
			if x == nil {
				step = uint32(head - int32(i+1))
			}
			if head < 0 {
				relation, step = none, 0
			}
			m := &memos[(relation<<16+tag<<8+step)*0x9E3779B1>>20]
			codes[first+i] = arcs.add(m, relation, tag, step)
		}
		return nil
	})
	values := &Values{true, make([]string, len(arcs.list)), codes}
	for code, a := range arcs.list {
		if values.Names[code] = Blank; a[0] == none || relations.Names[a[0]] == Blank {
			continue
		}
		name := relations.Names[a[0]]
		if x != nil {
			if strings.Contains(name, "/") {
				return nil, j.corpus.LocateWord(slices.Index(codes, uint32(code))).Errorf(
					"the relation %s has a slash, which separates the parts of a class; rename it with mapping=", fault.Quote(name))
			}
			name += "/" + x.table.Value(a[1])
		}
		values.Names[code] = name + "/" + strconv.Itoa(int(int32(a[2])))
	}
	return values, err
}

// A resolver finds the head that a class points to.
type resolver struct {
	index *tagIndex // nil for relative position
	steps []int32   // by guess; 0 leads nowhere
	tags  []uint32  // by guess
}

// head returns a position in a sentence of n words, or [tree.Lost].
func (r *resolver) head(word int32, n int, guess uint32) int32 {
	if r.steps[guess] == 0 {
		return tree.Lost
	}
	steps := int(r.steps[guess])
	if r.index == nil {
		if head := int(word) + steps; head >= 0 && head <= n {
			return int32(head)
		}
	} else if tag := r.tags[guess]; int(tag) < len(r.index.places) {
		places := r.index.places[tag]
		origin, own := slices.BinarySearch(places, word)
		if steps > 0 && !own {
			origin--
		}
		if rank := origin + steps; rank >= 0 && rank < len(places) {
			return places[rank]
		}
	}
	return tree.Lost
}

// likeliestRoot returns the word that most probably is the root by any of its guesses, or 0.
func (r *resolver) likeliestRoot(g *Guesses, first, end int) (root int32) {
	best := 0.0
	for word := int32(1); int(word) <= end-first; word++ {
		guesses := g.at(first + int(word) - 1)
		k := slices.IndexFunc(guesses, func(guess uint32) bool { return r.head(word, end-first, guess) == 0 })
		if k < 0 {
			continue
		}
		odds, scores := 0.0, g.Scores[(first+int(word)-1)*g.Depth:]
		for i, guess := range guesses {
			if guess != 0 {
				odds += math.Exp(float64(scores[i] - scores[k]))
			}
		}
		if 1/odds >= best {
			root, best = word, 1/odds
		}
	}
	return root
}

func (relativeCodec) decode(j *job, guesses map[string]*Guesses) (*Annotation, error) {
	x, err := j.tagIndex()
	if err != nil {
		return nil, err
	}
	r := resolver{x, []int32{0}, []uint32{0}}
	relations, once := slices.Clone(j.Classes), j.Spec.once()
	for class, name := range j.Classes {
		a, ok := parseArc(&j.Spec, name)
		if r.steps = append(r.steps, a.steps); ok {
			relations[class] = once.rename(a.relation)
		}
		if x != nil {
			r.tags = append(r.tags, x.table.AddString(a.tag))
		}
	}
	g := guesses[j.Name]
	t := j.newTrees(relations, len(g.Codes)/g.Depth)
	t.GoldTags = x != nil && j.tagger() < 0
	var chosen []int
	return t.Annotation, j.each(j.corpus.WordBounds(), func(_, first, end int) error {
		if chosen = chosen[:0]; x != nil {
			x.loadPlaces(first, end)
		}
		for word := first; word < end; word++ {
			options, choice := g.at(word), 0
			t.Heads[word] = tree.Blank
			for k := 0; k < len(options) && options[k] != 0 && t.Heads[word] < 0; k++ {
				if t.Heads[word] = r.head(int32(word-first+1), end-first, options[k]); t.Heads[word] >= 0 {
					choice = k
				}
			}
			if chosen = append(chosen, choice); choice > 0 {
				t.Repairs = append(t.Repairs, Repair{word, "the best class points at no word"})
			}
		}
		var spare int32
		if !slices.Contains(t.Heads[first:end], 0) {
			spare = r.likeliestRoot(g, first, end)
		}
		t.repairHeads(first, end, spare)
		for i, choice := range chosen {
			t.relate(first+i, g.at(first+i), choice)
		}
		return nil
	})
}
