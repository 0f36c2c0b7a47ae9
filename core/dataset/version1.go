package dataset

import (
	"context"
	"slices"

	"github.com/zeebo/xxh3"
)

// A loader state of version 1 points into the rows that the first release made. This file makes those again.

// asVersion1 settles the options that the first release did not have.
func (o Options) asVersion1() Options {
	o.EndToken, o.SplitWords = new(o.Pack == Joined), new(false)
	return o
}

// Version1 returns the rows that the first release made of the same corpus. A loaded dataset has only its own.
func (d *Dataset) Version1(ctx context.Context) (*Dataset, error) {
	if d.Corpus == nil {
		old := d.withBlocks(slices.Clone(d.blocks))
		old.Options = d.Options.asVersion1()
		return old, nil
	}
	tokenizer, _, err := d.Tokenizer.Unconfigured()
	if err != nil {
		return nil, err
	}
	return New(ctx, d.Corpus, tokenizer, d.Labels, d.Options.asVersion1())
}

// Version1 returns the stream that the first release made of the same files, and the fingerprints that it may have had.
func (s *Stream) Version1(ctx context.Context) (old *Stream, fingerprints []uint64, err error) {
	tokenizer, forms, err := s.head.Tokenizer.Unconfigured()
	if err != nil {
		return nil, nil, err
	}
	files, err := s.Source.Sample()
	if err != nil {
		return nil, nil, err
	}
	options := s.head.Options
	options.EndToken, options.SplitWords = nil, nil
	for _, form := range forms {
		fingerprint, err := hashSettings(options, s.head.Labels.Version1(), xxh3.HashSeed(form, files))
		if err != nil {
			return nil, nil, err
		}
		fingerprints = append(fingerprints, fingerprint)
	}
	old, err = NewStream(ctx, s.Source, tokenizer, s.head.Labels, options.asVersion1())
	return old, fingerprints, err
}
