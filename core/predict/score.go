package predict

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/batchloom/batchloom/core/internal/intern"
	"github.com/batchloom/batchloom/core/label"
	"github.com/batchloom/batchloom/core/work"
)

// A Score compares one set's predictions with the corpus.
type Score struct {
	Metrics map[string]float64 `json:"metrics"`
	Classes map[string]Tally   `json:"classes,omitempty"` // by class, relation or type of span

	Copied []string `json:"copied,omitempty"` // see [Compare]
}

// A Tally scores one class.
type Tally struct {
	Precision float64 `json:"precision"`
	Recall    float64 `json:"recall"`
	F1        float64 `json:"f1"`
	Support   int     `json:"support"` // how often the corpus has it
}

// Score scores each set that was predicted. What is not annotated is left out, and what was not predicted is wrong.
func (r *Result) Score(ctx context.Context) (map[string]Score, error) {
	if r.corpus.Len() == 0 {
		return nil, errNothingToScore
	}
	list := make([]Score, len(r.annotations))
	err := work.Each(ctx, len(list), func(_, k int) (err error) {
		if r.annotations[k] == nil {
			return nil
		}
		gold := r.annotations[k].Gold
		if gold == nil {
			gold, err = r.labels.Gold(ctx, r.corpus, k)
		}
		if err == nil {
			list[k] = score(&r.labels.Sets[k].Spec, gold, r.annotations[k], r.corpus.WordBounds())
		}
		return err
	})
	scores := map[string]Score{}
	for k, s := range list {
		if s.Metrics != nil {
			scores[r.labels.Sets[k].Name] = s
		}
	}
	return scores, err
}

func score(spec *label.Spec, gold, predicted *label.Annotation, wordBounds []int) Score {
	s := Score{Metrics: map[string]float64{}}
	if predicted.Numbers != nil {
		s.scoreNumbers(gold.Numbers, predicted.Numbers)
	}
	if predicted.Heads != nil {
		s.scoreHeads(gold.Heads, predicted.Heads)
	}
	if predicted.GoldTags {
		s.Metrics["gold_tags"] = 1
	}
	if predicted.Values != nil {
		classes := compare(gold, predicted, func(name string) string { return name })
		if s.setAccuracy("accuracy", classes); spec.Kind != label.EditTree {
			s.Classes = classes.tallies()
		}
		switch {
		case predicted.Heads != nil:
			s.setAccuracy("las", compare(gold, predicted, withoutSubtype))
		case !predicted.Values.PerWord:
			s.setMacroF1()
		case spec.Kind != label.Feature && slices.Contains([]string{"lemma", "xpos", "feats"}, strings.ToLower(spec.Field)):
			s.Metrics["ud_accuracy"] = udAccuracy(strings.ToLower(spec.Field), gold.Values, predicted.Values)
		}
	}
	if predicted.Entities != nil {
		s.scoreSpans(gold, predicted.Entities, wordBounds)
	}
	return s
}

// counts tallies classes, which it numbers by name.
type counts struct {
	names                    intern.Table
	gold, predicted, correct []int
	guessed                  bool // whether anything was predicted for what is not annotated
}

// number gives each name's class. Class 0 is [label.Blank].
func (c *counts) number(names []string, simplify func(string) string) []uint32 {
	c.names.AddString(label.Blank)
	classes := make([]uint32, len(names))
	for code, name := range names {
		if name != label.Blank {
			classes[code] = c.names.AddString(simplify(name))
		}
	}
	n := c.names.Len()
	c.gold, c.predicted, c.correct = make([]int, n), make([]int, n), make([]int, n)
	return classes
}

// compare counts the values that agree once simplified. Where heads were predicted, those must agree too.
func compare(gold, predicted *label.Annotation, simplify func(string) string) *counts {
	c := new(counts)
	goldClasses, classes := c.number(gold.Values.Names, simplify), c.number(predicted.Values.Names, simplify)
	codes := predicted.Values.Codes[:len(gold.Values.Codes)]
	for i, code := range gold.Values.Codes {
		want, got := goldClasses[code], classes[codes[i]]
		switch {
		case want == 0 || predicted.Heads != nil && gold.Heads[i] < 0:
			c.guessed = c.guessed || got != 0
		case want == got && (predicted.Heads == nil || predicted.Heads[i] == gold.Heads[i]):
			c.correct[got]++
		default:
			c.gold[want]++
			c.predicted[got]++
		}
	}
	for class, n := range c.correct {
		c.gold[class] += n
		c.predicted[class] += n
	}
	return c
}

func (c *counts) tallies() map[string]Tally {
	tallies := map[string]Tally{}
	for class := 1; class < len(c.gold); class++ {
		if c.gold[class]+c.predicted[class] > 0 {
			tallies[c.names.Value(uint32(class))] = tally(c.correct[class], c.predicted[class], c.gold[class])
		}
	}
	return tallies
}

func tally(correct, predicted, gold int) Tally {
	return Tally{share(correct, predicted), share(correct, gold), share(2*correct, predicted+gold), gold}
}

func share(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }

func sum(counts []int) (total int) {
	for _, n := range counts {
		total += n
	}
	return total
}

func (s *Score) setAccuracy(metric string, c *counts) {
	s.setShare(metric, sum(c.correct), sum(c.gold), c.guessed)
}

// setShare sets a metric, unless there are predictions and nothing to hold them against.
func (s *Score) setShare(metric string, correct, annotated int, guessed bool) {
	if annotated > 0 {
		s.Metrics[metric] = share(correct, annotated)
	} else if !guessed {
		s.Metrics[metric] = 1
	}
}

func (s *Score) setMacroF1() {
	var f1 []float64
	for _, t := range s.Classes {
		f1 = append(f1, t.F1)
	}
	slices.Sort(f1) // so that rounding is the same each time
	total := 0.0
	for _, value := range f1 {
		total += value
	}
	if len(f1) > 0 {
		s.Metrics["macro_f1"] = total / float64(len(f1))
	}
}

func (s *Score) scoreHeads(gold, predicted []int32) {
	correct, annotated, guessed := 0, 0, false
	for word, head := range gold {
		if head < 0 {
			guessed = guessed || predicted[word] >= 0
		} else if annotated++; head == predicted[word] {
			correct++
		}
	}
	s.setShare("uas", correct, annotated, guessed)
}

func withoutSubtype(relation string) string {
	short, _, _ := strings.Cut(relation, ":")
	return short
}

// scoreSpans counts the spans whose start, end and type are all right.
func (s *Score) scoreSpans(annotated *label.Annotation, predicted *label.Entities, wordBounds []int) {
	c, gold, tags := new(counts), annotated.Entities, annotated.Values
	same := func(name string) string { return name }
	goldClasses, classes := c.number(gold.Types, same), c.number(predicted.Types, same)
	for _, span := range gold.Spans {
		c.gold[goldClasses[span.Type]]++
	}
	for example := range len(gold.Bounds) - 1 {
		rest := gold.Of(example)
		for _, span := range predicted.Of(example) {
			if tags != nil && tags.Names[tags.Codes[wordBounds[example]+int(span.Start)]] == label.Blank {
				continue
			}
			class := classes[span.Type]
			c.predicted[class]++
			for len(rest) > 0 && (rest[0].Start < span.Start || rest[0].Start == span.Start && rest[0].End < span.End) {
				rest = rest[1:]
			}
			for i := 0; i < len(rest) && rest[i].Start == span.Start && rest[i].End == span.End; i++ {
				if goldClasses[rest[i].Type] == class {
					c.correct[class]++
				}
			}
		}
	}
	overall := tally(sum(c.correct), sum(c.predicted), sum(c.gold))
	s.Metrics["precision"], s.Metrics["recall"], s.Metrics["f1"] = overall.Precision, overall.Recall, overall.F1
	s.Classes = c.tallies()
}

// scoreNumbers takes 0 for a number that was not predicted.
func (s *Score) scoreNumbers(gold, predicted []float32) {
	n := float64(len(gold))
	pair := func(i int) (float64, float64) {
		if math.IsNaN(float64(predicted[i])) {
			return float64(gold[i]), 0
		}
		return float64(gold[i]), float64(predicted[i])
	}
	var sumX, sumY, squares, distances, xy, xx, yy float64
	for i := range gold {
		x, y := pair(i)
		sumX, sumY, squares, distances = sumX+x, sumY+y, squares+(x-y)*(x-y), distances+math.Abs(x-y)
	}
	for i := range gold {
		x, y := pair(i)
		x, y = x-sumX/n, y-sumY/n
		xy, xx, yy = xy+x*y, xx+x*x, yy+y*y
	}
	for metric, value := range map[string]float64{"mse": squares / n, "mae": distances / n, "pearson": xy / math.Sqrt(xx*yy)} {
		if !math.IsNaN(value) && !math.IsInf(value, 0) {
			s.Metrics[metric] = value
		}
	}
}
