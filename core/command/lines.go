// Package command does the jobs of the command line that turn text into text.
package command

import (
	"context"
	"io"
	"iter"
	"strings"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/normalize"
)

// Files is plain text that is taken line by line, so that the output's lines match the input's.
type Files struct {
	Paths    []string `json:"paths"`
	Encoding string   `json:"encoding"`
}

// A run is some lines, parted from their endings.
type run struct{ texts, endings []string }

// runs yields all the lines. Only the very last can lack an ending.
func (f Files) runs(ctx context.Context) iter.Seq2[run, error] {
	return func(yield func(run, error) bool) {
		var endings []string
		for i, path := range f.Paths {
			for lines, err := range corpus.Lines(ctx, path, f.Encoding) {
				endings = endings[:0]
				for at, line := range lines {
					text, ended := strings.CutSuffix(line, "\n")
					lines[at] = strings.TrimSuffix(text, "\r")
					if endings = append(endings, line[len(lines[at]):]); !ended && i < len(f.Paths)-1 {
						endings[at] += "\n"
					}
				}
				if !yield(run{lines, endings}, err) || err != nil {
					return
				}
			}
		}
	}
}

// Normalize rewrites each line, and keeps its ending out of the rules' reach.
func Normalize(ctx context.Context, w io.Writer, rewriter normalize.Rewriter, files Files) error {
	var out []byte
	for lines, err := range files.runs(ctx) {
		if err != nil {
			return err
		}
		column, err := normalize.Rewrite(ctx, rewriter, lines.texts)
		if err != nil {
			return err
		}
		out = out[:0]
		for i, ending := range lines.endings {
			out = append(append(out, column.Text[column.Bounds[i]:column.Bounds[i+1]]...), ending...)
		}
		if _, err := w.Write(out); err != nil {
			return err
		}
	}
	return nil
}
