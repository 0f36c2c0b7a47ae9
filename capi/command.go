package main

import (
	"errors"
	"io"
	"os"

	"github.com/batchloom/batchloom/core/command"
	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/label"
	"github.com/batchloom/batchloom/core/normalize"
	"github.com/batchloom/batchloom/core/predict"
	"github.com/batchloom/batchloom/core/tokenize"
)

func init() {
	slow("command.tokenize", writeTokens)
	slow("command.filter", filterCorpus)
	slow("command.normalize", func(c *call, a struct {
		command.Files
		Rewriter ref[normalize.Rewriter]
		Output   output
	},
	) (any, error) {
		return nil, a.Output.write(func(w io.Writer) error { return command.Normalize(c, w, a.Rewriter.value, a.Files) })
	})
	slow("command.score", func(c *call, a struct {
		Labels          ref[*label.Labels]
		Gold, Predicted ref[*corpus.Corpus]
		SkipCopies      bool `json:"skip_copies"`
	},
	) (any, error) {
		return predict.Compare(c, a.Labels.value, a.Gold.value, a.Predicted.value, a.SkipCopies)
	})
	slow("command.write", func(_ *call, a struct {
		Data   span[byte]
		Output output
	},
	) (any, error) {
		return nil, a.Output.write(func(w io.Writer) error {
			_, err := w.Write(a.Data)
			return err
		})
	})
}

// An output is a file's path, or else a descriptor that the operation closes. That must not be
// standard output itself, since Go ends the process when a pipe there breaks.
type output struct {
	Path       string
	Descriptor uintptr
}

func (o output) write(write func(io.Writer) error) error {
	if o.Path != "" {
		return corpus.WriteFile(o.Path, write)
	}
	file := os.NewFile(o.Descriptor, "<stdout>")
	return errors.Join(write(file), file.Close())
}

func writeTokens(c *call, a struct {
	command.Files
	command.TokenOptions
	Corpus    optional[*corpus.Corpus] // in place of the files
	Tokenizer ref[*tokenize.Tokenizer]
	Output    output
},
) (any, error) {
	return nil, a.Output.write(func(w io.Writer) error {
		tokens := command.NewTokenWriter(w, a.Tokenizer.value, a.TokenOptions)
		if a.Corpus.value != nil {
			return tokens.WriteCorpus(c, a.Corpus.value)
		}
		return tokens.WriteLines(c, a.Files)
	})
}

func filterCorpus(c *call, a struct {
	Corpus        ref[*corpus.Corpus]
	Tokenizer     optional[*tokenize.Tokenizer]
	Words, Pieces command.Range
	Output        output
},
) (any, error) {
	var kept int
	err := a.Output.write(func(w io.Writer) (err error) {
		kept, err = command.Filter(c, w, a.Corpus.value, a.Tokenizer.value, a.Words, a.Pieces)
		return err
	})
	return kept, err
}
