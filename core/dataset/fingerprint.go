package dataset

import (
	"context"
	"encoding/json"

	"github.com/zeebo/xxh3"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/internal/mem"
)

// A Fingerprint tells a dataset from others, however its rows fall into blocks.
type Fingerprint struct {
	Rows   uint64 // their pieces and labels; all that a state of version 1 has
	Places uint64 // their examples, and where their texts start
	Words  uint64 // where their words start; 0 for raw text that has not been aligned
}

// Matches reports whether two fingerprints agree in all that both know.
func (f Fingerprint) Matches(other Fingerprint) bool {
	return f.Rows == other.Rows && f.Places == other.Places && (f.Words == other.Words || f.Words == 0 || other.Words == 0)
}

// Fingerprint hashes the dataset at its first call.
func (d *Dataset) Fingerprint() Fingerprint {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.fingerprint.Rows != 0 {
		return d.fingerprint
	}
	hash := func(seed uint64, column func(*Block) []int32) uint64 {
		h := xxh3.NewSeed(seed)
		for i := range d.blocks {
			_, _ = h.Write(mem.Cast[byte](column(&d.blocks[i])))
		}
		return h.Sum64()
	}
	f := Fingerprint{Rows: hash(xxh3.Hash(mem.Cast[byte](d.Lengths())), func(b *Block) []int32 { return b.IDs })}
	for k := range d.Schema.Keys {
		f.Rows = hash(f.Rows, func(b *Block) []int32 { return b.Labels[k] })
	}
	f.Places = hash(0, func(b *Block) []int32 { return mem.Cast[int32](b.appendSources(nil)) })
	f.Places = hash(f.Places, func(b *Block) []int32 { return b.Seconds })
	f.Places = hash(f.Places, func(b *Block) []int32 { return b.Positions })
	if d.Schema.Words {
		f.Words = hash(0, func(b *Block) []int32 { return b.WordStarts })
	}
	d.fingerprint = f
	return f
}

// packedContents hashes packed rows however they were packed, which depends on the parts
// that a stream or a cluster took: joined ones as one run, and isolated ones as a bag of examples.
func (d *Dataset) packedContents() (sum uint64) {
	run := xxh3.New()
	for _, b := range d.blocks {
		if d.Schema.Pack == Joined {
			_, _ = run.Write(mem.Cast[byte](b.IDs))
			continue
		}
		for end := len(b.IDs); end > 0; {
			start := max(0, end-1-int(max(0, b.Positions[end-1])))
			sum += xxh3.Hash(mem.Cast[byte](b.IDs[start:end]))
			end = start
		}
	}
	return sum + run.Sum64()
}

// Fingerprint hashes how the stream is encoded: its options, its labels, its tokenizer's pieces,
// and the rows of its first examples. It says little of the files.
func (s *Stream) Fingerprint(ctx context.Context) (uint64, error) {
	hash, err := s.head.Tokenizer.Fingerprint()
	if err != nil {
		return 0, err
	}
	for part, err := range s.from(ctx, corpus.Lanes{s.Source}, nil, 64) {
		if err != nil {
			return 0, err
		}
		hash ^= part.Fingerprint().Rows
		break
	}
	return hashSettings(s.head.Options, s.head.Labels, hash)
}

func hashSettings(options Options, labels any, seed uint64) (uint64, error) {
	options.Aligned = false
	settings, err := json.Marshal([]any{options, labels})
	return xxh3.HashSeed(settings, seed), err
}
