package main

import (
	"bytes"

	"github.com/batchloom/batchloom/core/corpus"
)

func init() {
	restorable[corpus.Corpus]()
	restorable[corpus.Stream]()
	slow("corpus.expand", func(c *call, a struct {
		Path      string
		AnySuffix bool `json:"any_suffix"`
	},
	) (any, error) {
		return corpus.Expand(c, a.Path, a.AnySuffix)
	})
	slow("corpus.read", readCorpus)
	slow("corpus.open", openStream)
	slow("corpus.from_fields", fromFields)
	slow("corpus.from_words", func(c *call, a struct {
		Words  span[string]
		Counts span[int]
	},
	) (any, error) {
		return c.corpus(corpus.FromWords(a.Words, a.Counts))
	})
	slow("corpus.from_texts", func(c *call, a struct{ Texts span[string] }) (any, error) {
		return c.corpus(corpus.FromTexts(a.Texts))
	})
	slow("corpus.with_column", withColumn)
	slow("corpus.column", readColumn)
	slow("corpus.json", func(c *call, a struct{ Corpus ref[*corpus.Corpus] }) (any, error) {
		var text bytes.Buffer
		err := a.Corpus.value.WriteJSON(c, &text)
		return share(c, text.Bytes()), err
	})
}

// corpus describes a new corpus to the caller.
func (c *call) corpus(made *corpus.Corpus, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	return map[string]any{"handle": c.keep(made), "examples": made.Len(), "fields": made.Fields(), "format": made.Format()}, nil
}

func readCorpus(c *call, a struct {
	corpus.Options
	Sources []struct {
		Path   string
		Data   *span[byte]
		Opened string
	}
},
) (any, error) {
	sources := make([]corpus.Source, len(a.Sources))
	for i, source := range a.Sources {
		if sources[i].Path, sources[i].Opened = source.Path, source.Opened; source.Data != nil {
			sources[i].Data = append([]byte{}, *source.Data...)
		}
	}
	return c.corpus(corpus.Read(c, sources, a.Options))
}

func openStream(c *call, a struct {
	corpus.Options
	Paths []string
},
) (any, error) {
	stream, err := corpus.Open(c, a.Paths, a.Options)
	if err != nil {
		return nil, err
	}
	return c.stream(stream), nil
}

// stream describes a new stream to the caller.
func (c *call) stream(made *corpus.Stream) any {
	return map[string]any{"handle": c.keep(made), "fields": made.Fields(), "format": made.Format()}
}

// A givenField is a corpus.Field in the caller's memory.
type givenField struct {
	Name    string
	Syntax  corpus.Syntax
	Values  span[string]
	Text    span[byte]
	Starts  *span[int]
	Codes   *span[uint32]
	Counts  *span[int]
	Nulls   []int
	Present *span[int]
	Classes []string
}

func (g givenField) field() corpus.Field {
	f := corpus.Field{Name: g.Name, Syntax: g.Syntax, Values: g.Values, Text: g.Text, Nulls: g.Nulls, Classes: g.Classes}
	if g.Starts != nil {
		f.Starts = *g.Starts
	}
	if g.Present != nil {
		f.Present = *g.Present
	}
	if g.Codes != nil {
		f.Codes = *g.Codes
	}
	if g.Counts != nil {
		f.Counts = append([]int{}, *g.Counts...)
	}
	return f
}

func fromFields(c *call, a struct {
	corpus.Options
	Fields  []givenField
	Origins []corpus.Origin
},
) (any, error) {
	fields := make([]corpus.Field, len(a.Fields))
	for i, given := range a.Fields {
		fields[i] = given.field()
	}
	return c.corpus(corpus.FromFields(c, fields, a.Origins, a.Options))
}

func withColumn(c *call, a struct {
	Corpus ref[*corpus.Corpus]
	Field  givenField
},
) (any, error) {
	return c.corpus(a.Corpus.value.WithField(c, a.Field.field()))
}

// describeEdit gives the caller a field's values: a dictionary with codes, or spans.
func (c *call) describeEdit(from *corpus.Corpus, e corpus.Edit) map[string]any {
	if e.Column == nil {
		spans := make([][3]any, len(e.Spans))
		for i, span := range e.Spans {
			spans[i] = [3]any{span.Start, span.End, span.Label}
		}
		return map[string]any{"name": e.Field, "spans": spans, "bounds": share(c, e.SpanBounds)}
	}
	result := map[string]any{"name": e.Field, "values": e.Column.Values, "codes": share(c, e.Column.Codes), "bounds": nil}
	if e.Column.PerWord {
		result["bounds"] = share(c, from.WordBounds())
	}
	return result
}

// describeTable gives the caller what it needs to write edits to a Parquet or Arrow file.
func (c *call) describeTable(from *corpus.Corpus, path string, edits []corpus.Edit, overwriteSource bool) (map[string]any, error) {
	edits, err := from.CheckWrite(c, path, edits, overwriteSource)
	described := make([]any, len(edits))
	for i, e := range edits {
		described[i] = c.describeEdit(from, e)
	}
	origins, rows := from.Origins()
	return map[string]any{"edits": described, "origins": origins, "rows": rows}, err
}

func readColumn(c *call, a struct {
	Corpus ref[*corpus.Corpus]
	Name   string
},
) (any, error) {
	from, e := a.Corpus.value, corpus.Edit{Field: a.Name}
	var err error
	if from.IsSpans(a.Name) {
		e.Spans, e.SpanBounds, err = from.Spans(c, a.Name)
	} else {
		e.Column, err = from.Column(c, a.Name)
	}
	if err != nil {
		return nil, err
	}
	return c.describeEdit(from, e), nil
}
