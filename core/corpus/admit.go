package corpus

import (
	"context"
	"slices"
	"strings"

	"github.com/batchloom/batchloom/core/fault"
)

// admit validates a store of rows. flaws are those that parsing found.
func (c *Corpus) admit(ctx context.Context, o *Options, flaws []flaw) error {
	rejected := c.rejected()
	err := c.chooseInputs(ctx, o)
	if err == nil {
		var found []flaw
		found, err = c.inputFlaws(ctx)
		flaws = mergeFlaws(flaws, found)
	}
	switch {
	case len(flaws) > 0 && (!o.SkipMalformed || len(c.Fields()) == 0):
		return c.refuse(flaws[0])
	case err != nil:
		return err
	}
	if left := mergeFlaws(rejected, flaws); len(left) > 0 {
		c.skip(left)
	}
	if c.words == "" {
		return nil
	}
	words, err := c.decode(ctx, c.words)
	if err != nil {
		return err
	}
	if c.bounds = slices.Clone(words.bounds); c.bounds == nil {
		c.bounds = []int{0}
		c.remember(&Column{Name: c.words, PerWord: true})
	}
	// Columns take a sixth of the room of decoded lists.
	for name, v := range c.decoded {
		if v.bounds == nil {
			continue
		}
		if column, err := c.intern(ctx, name); err == nil {
			c.remember(column)
		}
	}
	c.decoded = nil
	return ctx.Err()
}

const rejection = "the annotator rejected or ignored the example, so its labels are not known to be right"

// rejected finds the examples that were not accepted in Prodigy.
func (c *Corpus) rejected() (flaws []flaw) {
	if c.examples == 0 || !c.rows().has("answer") || !c.rows().has("_task_hash") {
		return nil
	}
	answers := c.rows().values("answer")
	for row := 0; answers.bounds == nil && row < answers.rows; row++ {
		if isOneOf(strings.Trim(string(answers.at(row)), `"`), "reject", "ignore") {
			flaws = append(flaws, flaw{row, rejection})
		}
	}
	return flaws
}

// inputFlaws finds the rows with nothing to tokenize, or with tags that do not match their words.
func (c *Corpus) inputFlaws(ctx context.Context) (flaws []flaw, err error) {
	for _, name := range c.texts {
		v, err := c.decode(ctx, name)
		if err != nil {
			return nil, err
		}
		if flaws = append(flaws, v.flaws...); v.bounds != nil && v.rows > 0 {
			return nil, c.Locate(0).Errorf("%s holds lists, not raw text; name it with words=", fault.Quote(name))
		}
	}
	if c.words == "" {
		return flaws, nil
	}
	words, err := c.decode(ctx, c.words)
	switch {
	case err != nil:
		return nil, err
	case words.bounds == nil && len(words.flaws) < words.rows:
		return nil, c.Locate(0).Errorf("%s does not hold lists of words; name the field of raw text with text=, or that of words with words=", fault.Quote(c.words))
	case words.bounds == nil:
		return words.flaws, nil
	}
	flaws = slices.Clone(words.flaws)
	for _, name := range c.Fields() {
		if !isTagName(name) || c.IsSpans(name) {
			continue
		}
		tags, err := c.decode(ctx, name)
		if err != nil {
			return nil, err
		}
		var uneven []flaw
		for row := 0; tags.bounds != nil && row < tags.rows; row++ {
			if tags.count(row) != words.count(row) && !tags.isNull(row) {
				uneven = append(uneven, lengthFlaw(row, name, tags.count(row), words.count(row)))
			}
		}
		// Under these names, lists that seldom fit the words are about the whole example.
		if !isOneOf(name, "label", "labels") || 2*len(uneven) <= tags.rows {
			flaws = append(flaws, uneven...)
		}
	}
	return flaws, nil
}

// skip leaves out the rows that have flaws, each with a note.
func (c *Corpus) skip(flaws []flaw) {
	kept := make([]int, 0, c.examples-len(flaws))
	for row := range c.examples {
		if len(flaws) == 0 || flaws[0].row != row {
			kept = append(kept, row)
			continue
		}
		note := fault.Note{Kind: "malformed", Position: c.Locate(row), Detail: flaws[0].message}
		if note.Detail == rejection {
			note.Kind = "rejected"
		}
		c.notes, flaws = append(c.notes, note), flaws[1:]
	}
	c.kept, c.examples, c.decoded = kept, len(kept), nil
}
