package corpus

import (
	"cmp"
	"context"
	"math"

	"github.com/batchloom/batchloom/core/fault"
)

// Shards cuts the stream into streams of about the given size, in order. A file that
// is compressed, or not UTF-8, stays whole.
func (s *Stream) Shards(ctx context.Context, bytes int64) (shards []*Stream, err error) {
	if bytes < 1 {
		return nil, fault.Argumentf("a shard must have at least one byte")
	}
	var room int64
	add := func(f streamFile, size int64) {
		if room <= 0 {
			shards, room = append(shards, s.of()), bytes
		}
		shard := shards[len(shards)-1]
		if n := len(shard.files); n > 0 && f.start > 0 && shard.files[n-1].end == f.start {
			shard.files[n-1].end = f.end
		} else {
			shard.files = append(shard.files, f)
		}
		room -= size
	}
	r := &streamReader{Stream: s}
	defer r.close()
	for r.at.File < len(s.files) {
		f := s.files[r.at.File]
		if err := r.open(ctx); err != nil {
			return nil, err
		}
		if !r.source.plain {
			add(f, f.size)
			r.endFile()
			continue
		}
		f.start, f.linesBefore = r.at.Byte, r.at.Line
		piece, _, err := r.next(ctx, math.MaxInt, int(min(cmp.Or(max(room, 0), bytes), 4<<20)))
		if err != nil {
			return nil, err
		}
		if piece.continues && r.source != nil {
			f.end = r.at.Byte
		}
		add(f, int64(len(piece.data)))
	}
	if len(shards) > 0 {
		shards[0].leftOut = s.leftOut
	}
	return shards, nil
}
