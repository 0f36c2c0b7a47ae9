package main

import (
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/work"
)

// FuzzArguments checks that any JSON is taken or refused as an argument. It runs no
// operation, since those trust the addresses and paths that they are given.
func FuzzArguments(f *testing.F) {
	names := slices.Sorted(maps.Keys(operations))
	for i := range names {
		f.Add(uint(i), `{}`)
	}
	for name, seed := range map[string]string{
		"corpus.from_fields": `{"fields": [{"name": "a", "starts": [0, 0], "nulls": [1]}], "text": ["a"]}`,
		"dataset.new":        `{"corpus": 1, "labels": null, "max_length": 3}`,
		"loader.new":         `{"arrays": [{"shape": [1], "memory": [0, 0]}], "order": {"seed": 1}}`,
	} {
		f.Add(uint(slices.Index(names, name)), seed)
	}
	f.Fuzz(func(t *testing.T, operation uint, text string) {
		err := work.Guard(func() error {
			_, err := operations[names[operation%uint(len(names))]]([]byte(text))
			return err
		})
		if _, refused := errors.AsType[fault.ArgumentError](err); err != nil && !refused {
			t.Error(err)
		}
	})
}
