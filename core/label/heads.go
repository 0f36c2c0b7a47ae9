package label

import (
	"cmp"
	"slices"
	"strings"

	"github.com/batchloom/batchloom/core/label/tree"
)

// HeadField holds the heads of dependencies.
const HeadField = "head"

// headsCodec gives each word its head, and makes classes of the relations.
type headsCodec struct{ anyClass }

func (headsCodec) read(j *job) (*Annotation, error) {
	relations, err := headsCodec{}.classify(j)
	if err != nil {
		return nil, err
	}
	heads, err := j.corpus.Heads(j.ctx)
	return &Annotation{Values: relations, Heads: heads}, err
}

func (headsCodec) classify(j *job) (*Values, error) {
	relations, err := j.wordField(j.Spec.Field)
	if err != nil {
		return nil, err
	}
	return relations.renamed(j.Spec.rename, Blank), nil
}

func (j *job) encodeHeads() ([]Target, error) {
	targets, err := j.encodeClasses()
	if err != nil {
		return nil, err
	}
	heads, err := j.corpus.Heads(j.ctx)
	if err != nil {
		return nil, err
	}
	j.noteRoots(heads)
	for word, head := range heads {
		if head < 0 {
			heads[word] = Ignore
		}
	}
	return []Target{
		{Key: Key{j.Name, Word}, Values: heads},
		{Key: Key{j.RelationsName(), Word}, Values: targets[0].Values},
	}, nil
}

// noteRoots notes the sentences with several roots. One with none has a cycle, which the corpus notes.
func (j *job) noteRoots(heads []int32) {
	bounds := j.corpus.WordBounds()
	for example := range j.corpus.Len() {
		sentence := heads[bounds[example]:bounds[example+1]]
		rest := slices.Index(sentence, 0) + 1
		if second := slices.Index(sentence[rest:], 0); second >= 0 {
			j.note("roots", j.corpus.LocateWord(bounds[example]+rest+second), "the sentence has more than one root, which no prediction will have")
		}
	}
}

func (headsCodec) decode(j *job, guesses map[string]*Guesses) (*Annotation, error) {
	arcs, relations := guesses[j.Name], guesses[j.RelationsName()]
	if arcs == nil {
		return &Annotation{Values: relations.values(j.shownClasses(), true)}, nil
	}
	t := j.newTrees(j.shownClasses(), len(arcs.Codes))
	err := j.each(j.corpus.WordBounds(), func(_, first, end int) error {
		for word := first; word < end; word++ {
			if t.Heads[word] = int32(arcs.Codes[word]) + tree.Blank; int(t.Heads[word]) > end-first {
				t.Heads[word] = tree.Lost
			}
		}
		t.repairHeads(first, end, 0)
		for word := first; word < end && relations != nil; word++ {
			t.relate(word, relations.at(word), 0)
		}
		return nil
	})
	if relations == nil {
		t.Values = nil
	}
	return t.Annotation, err
}

// trees builds valid dependencies, in which the root, and only the root, has the root relation.
type trees struct {
	*Annotation
	isRoot   []bool // by code
	rootCode uint32 // of the root relation among the names, or 0 if no class has it

	repairer tree.Repairer
	first    int     // the current sentence's first word
	guessed  []int32 // its heads before repair
}

// newTrees takes the relation of each class. Where no guess suits a word, it gets UD's "dep".
func (j *job) newTrees(relations []string, words int) *trees {
	values := &Values{true, slices.Concat([]string{Blank}, relations, []string{"dep"}), make([]uint32, words)}
	t := &trees{Annotation: &Annotation{Values: values, Heads: make([]int32, words)}, isRoot: make([]bool, 1+len(relations))}
	root := j.Spec.rename(cmp.Or(j.Spec.Root, "root"))
	for code := len(relations); code > 0; code-- {
		if short, _, _ := strings.Cut(values.Names[code], ":"); strings.EqualFold(short, root) {
			t.isRoot[code], t.rootCode = true, uint32(code)
		}
	}
	return t
}

// repairHeads makes a tree of a sentence. If it lacks a root, that will be spare, or else the first word.
func (t *trees) repairHeads(first, end int, spare int32) {
	heads := t.Heads[first:end]
	t.first, t.guessed = first, append(t.guessed[:0], heads...)
	if spare == 0 {
		spare = int32(1 + slices.IndexFunc(heads, func(head int32) bool { return head != tree.Blank }))
	}
	t.repairer.Repair(heads, spare)
	for i, head := range heads {
		cause := "the word was in a cycle"
		switch guessed := t.guessed[i]; {
		case head == guessed:
			continue
		case head == 0:
			cause = "the sentence had no root"
		case guessed == 0:
			cause = "the sentence had another root"
		case guessed == tree.Lost:
			cause = "the head is not in the sentence"
		}
		t.Repairs = append(t.Repairs, Repair{first + i, cause})
	}
}

// relate gives a word of the current sentence the relation of its chosen guess, or else the best that suits its head.
func (t *trees) relate(word int, guesses []uint32, chosen int) {
	head, code := t.Heads[word], &t.Values.Codes[word]
	suits := func(guess uint32) bool {
		return guess != 0 && t.Values.Names[guess] != Unknown && (head < 0 || t.rootCode == 0 || t.isRoot[guess] == (head == 0))
	}
	if *code = guesses[chosen]; *code == 0 || suits(*code) {
		return
	}
	if other := slices.IndexFunc(guesses, suits); other >= 0 {
		*code = guesses[other]
	} else if *code = uint32(len(t.Values.Names) - 1); head == 0 && t.rootCode != 0 {
		*code = t.rootCode
	}
	if head == t.guessed[word-t.first] {
		t.Repairs = append(t.Repairs, Repair{word, "the relation does not suit the head"})
	}
}
