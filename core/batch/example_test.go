package batch_test

import (
	"context"
	"fmt"
	"log"

	"github.com/batchloom/batchloom/core/batch"
	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/dataset"
	"github.com/batchloom/batchloom/core/label"
	"github.com/batchloom/batchloom/core/tokenize"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// The main job from Go: a treebank becomes padded batches with aligned labels.
func Example() {
	ctx := context.Background()
	text := "# global.columns = ID FORM UPOS\n1\tI\tPRON\n2\tam\tAUX\n\n1\tgo\tVERB\n"
	sentences := must(corpus.Read(ctx, []corpus.Source{{Path: "a.conllu", Data: []byte(text)}}, corpus.Options{}))
	labels := must(label.Fit(ctx, sentences, []label.Set{{Name: "labels", Spec: label.Spec{Field: "upos"}}}))
	rows := must(dataset.New(ctx, sentences, tokenize.Bytes(), labels, dataset.Options{}))
	collator := must(batch.NewCollator(ctx, rows, batch.Shape{}))
	loader := must(batch.NewLoader(collator, batch.Order{BatchSize: 2}))

	for b, err := range must(loader.Start(ctx, batch.Position{}, batch.Share{}, 0)).All() {
		must(b, err)
		for k, key := range loader.Keys() {
			fmt.Println(key.Name, b.Int64s(k)[:b.Rows*b.Arrays[k].Width])
		}
		b.Release()
	}
	// Output:
	// input_ids [73 97 109 103 111 256]
	// attention_mask [1 1 1 1 1 0]
	// labels [1 0 -100 2 -100 -100]
}
