package corpus

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/work"
)

// Digest hashes the options and every byte of the files, and neither their paths nor their times.
func (s *Stream) Digest(ctx context.Context) (uint64, error) {
	const stretch = 4 << 20
	type job struct {
		file *streamFile
		at   int64
	}
	var jobs []job
	for i := range s.files {
		for at := int64(0); at < s.files[i].size; at += stretch {
			jobs = append(jobs, job{&s.files[i], at})
		}
	}
	progress := work.Begin(ctx, s.Size())
	defer progress.End()
	sums, buffers := make([]uint64, len(jobs)), make([][]byte, work.Workers(len(jobs)))
	err := work.Each(ctx, len(jobs), func(worker, i int) error {
		file, _, err := s.openFile(jobs[i].file)
		if err != nil {
			return err
		}
		defer file.Close()
		if buffers[worker] == nil {
			buffers[worker] = make([]byte, 128<<10)
		}
		hash := xxh3.New()
		n, err := io.CopyBuffer(hash, io.NewSectionReader(file, jobs[i].at, stretch), buffers[worker])
		progress.Advance(int(n))
		sums[i] = hash.Sum64()
		return err
	})
	if err != nil {
		return 0, err
	}
	extents, err := s.hashFiles(func(io.Writer, *streamFile) error { return nil })
	return xxh3.HashSeed(mem.Cast[byte](sums), extents), err
}

// hashFiles hashes the options, and then each file's extent and what add writes of it.
func (s *Stream) hashFiles(add func(io.Writer, *streamFile) error) (uint64, error) {
	hash := xxh3.New()
	err := json.NewEncoder(hash).Encode(s.options)
	for i := 0; i < len(s.files) && err == nil; i++ {
		f := &s.files[i]
		fmt.Fprintln(hash, f.size, f.start, f.end)
		err = add(hash, f)
	}
	return hash.Sum64(), err
}

// Stamp hashes what the system changes whenever a file is written to, so an equal one vouches for an equal
// [Stream.Digest]. It is 0 where the system has no such thing, and for files so small that they could
// be written twice within one tick of its clock.
func (s *Stream) Stamp() uint64 {
	if s.Size() < 4<<20 {
		return 0
	}
	stamp, err := s.hashFiles(func(hash io.Writer, f *streamFile) error { return writeStamp(hash, f.origin) })
	if err != nil {
		return 0
	}
	return stamp
}

// Sample hashes the options and samples of the files. It is how a state of version 1 names them.
func (s *Stream) Sample() (uint64, error) {
	const samples, sampleSize = 16, 4096
	return s.hashFiles(func(hash io.Writer, f *streamFile) error {
		file, _, err := s.openFile(f)
		if err != nil {
			return err
		}
		defer file.Close()
		step := max(sampleSize, (f.size-sampleSize)/max(1, samples/int64(len(s.files))))
		for at := int64(0); at < f.size && err == nil; at += step {
			_, err = io.Copy(hash, io.NewSectionReader(file, at, sampleSize))
		}
		return err
	})
}
