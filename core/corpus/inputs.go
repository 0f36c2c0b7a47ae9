package corpus

import (
	"context"
	"slices"
	"strings"

	"github.com/batchloom/batchloom/core/fault"
)

// The usual names of fields, the most telling first.
var (
	wordNames = []string{"form", "tokens", "words", "token", "word"}
	textNames = []string{"text", "sentence"}
	tagNames  = []string{"tag", "tags", "ner", "pos", "upos", "xpos", "label", "labels"}
)

func isOneOf(name string, names ...string) bool {
	return slices.ContainsFunc(names, func(usual string) bool { return strings.EqualFold(name, usual) })
}

func isTagName(name string) bool {
	return isOneOf(name[strings.LastIndexAny(name, "_- ")+1:], tagNames...)
}

// firstOf returns the field that has the first of the wanted names, or nothing.
func firstOf(fields []string, wanted ...string) string {
	for _, name := range wanted {
		if own, found := findName(fields, name); found {
			return own
		}
	}
	return ""
}

// chooseWords names the column of words.
func (t *table) chooseWords(o *Options) (words string, err error) {
	wanted := slices.Concat(wordNames, textNames[:1])
	if o.Words != "" {
		wanted = []string{o.Words}
	}
	for _, f := range t.files {
		where := fault.Position{Path: f.path}
		switch words = firstOf(f.columns, wanted...); {
		case o.Text != nil:
			return "", where.Errorf("the file has a word on each line, and no raw text; leave text= out, or pass another format=")
		case words == "":
			return "", where.Errorf("there is no column %s; pass words= with one of %s", fault.Quote(wanted[0]), quoteAll(f.columns))
		}
		wanted = []string{words}
	}
	if !t.hasColumn(words) {
		return "", differentLayouts(&t.files[0], &t.files[len(t.files)-1])
	}
	return words, nil
}

// whole names the source, for a fault that is in no one row.
func (c *Corpus) whole() fault.Position {
	if files := c.files(); files != nil {
		return fault.Position{Path: files[0].path}
	}
	return fault.Position{Path: c.frame.locate(0).Path}
}

// chooseInputs settles what gets tokenized, in a store of rows.
func (c *Corpus) chooseInputs(ctx context.Context, o *Options) error {
	fields := c.Fields()
	for _, name := range slices.Concat(o.Text, []string{o.Words}) {
		switch own, found := c.find(name); {
		case name == "":
		case !found:
			return c.whole().Errorf("there is no field %s; pass text= or words= with one of %s%s", fault.Quote(name), quoteAll(fields), c.headerHint())
		case name == o.Words:
			c.words = own
		default:
			c.texts = append(c.texts, own)
		}
	}
	if c.words != "" || c.texts != nil {
		return nil
	}

	name := firstOf(fields, slices.Concat(textNames[:1], wordNames[:3], textNames[1:])...)
	switch {
	case name == "" && len(fields) == 0 && c.examples == 0 && c.records != nil:
		name = textNames[0]
	case name == "" && len(fields) == 1 && fields[0] != "" && !c.Format().isDelimited():
		name = fields[0]
	case name == "" || isOneOf(name, "sentence") && firstOf(fields, "question") != "":
		return c.whole().Errorf("cannot tell which field to tokenize among %s; name it with text= (two names for pairs), or with words= if it holds lists of words%s",
			quoteAll(fields), c.headerHint())
	}
	if c.texts = []string{name}; isOneOf(name, wordNames...) {
		c.texts = nil // so that a table's cells may be lists
	}
	v, err := c.decode(ctx, name)
	if err != nil {
		return err
	}
	if v.bounds != nil || c.texts == nil {
		c.words, c.texts = name, nil
	} else if second := firstOf(fields, "text_pair"); second != "" {
		c.texts = append(c.texts, second)
	}
	return nil
}

func (c *Corpus) headerHint() string {
	if c.Format().isDelimited() {
		return "; if the file has no header, name its columns with columns="
	}
	return ""
}
