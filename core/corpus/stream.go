package corpus

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math"
	"os"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/work"
)

// A Stream is a list of files that are read a block at a time, in bounded memory.
// It never changes and holds no file open.
type Stream struct {
	files   []streamFile
	options Options // with the field to tokenize settled
	format  Format
	fields  []string // those of the first block
	host    string   // where it was opened; another machine's copies of the files have other times
}

// A streamFile is a file, or a range of its examples.
type streamFile struct {
	path, origin string
	size         int64
	modified     int64 // in nanoseconds
	start        int64 // in its text
	linesBefore  int
	end          int64 // 0 for the end of the file
}

// An Offset is where a block starts. The zero Offset is the beginning of any stream.
type Offset struct {
	File    int   `json:"file"`
	Byte    int64 `json:"byte"`    // in the file's text, once it is decompressed and decoded
	Line    int   `json:"line"`    // how many lines of the file come before
	Example int   `json:"example"` // how many examples of the stream come before
}

// A Block is a run of a stream's examples.
type Block struct {
	*Corpus
	Start, Next Offset
}

const (
	maxBlockSize  = 64 << 20
	probeExamples = 256
)

// Open returns a stream of files. It validates only their first examples.
func Open(ctx context.Context, paths []string, options Options) (*Stream, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	if len(paths) == 0 {
		return nil, errNoSources
	}
	s := &Stream{options: options, host: hostName()}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		f := streamFile{path: path, origin: Source{Path: path}.origin(), size: info.Size(), modified: info.ModTime().UnixNano()}
		if f.origin == "" {
			return nil, fault.Argumentf("a stream is read again in every epoch, so %s must be a regular file", path)
		}
		s.files = append(s.files, f)
	}
	for block, err := range s.From(ctx, Offset{}, probeExamples) {
		if err != nil {
			return nil, err
		}
		s.options.Words, s.options.Text, s.format, s.fields = block.words, block.texts, block.Format(), block.Fields()
		break
	}
	return s, nil
}

// Format returns the format of the first file that has examples.
func (s *Stream) Format() Format { return s.format }

// Fields lists the fields of the first examples.
func (s *Stream) Fields() []string { return slices.Clone(s.fields) }

// WordField names the field of pre-split words. It is empty for raw text.
func (s *Stream) WordField() string { return s.options.Words }

// TextFields names the field of raw text, or two for pairs. It is empty for words.
func (s *Stream) TextFields() []string { return s.options.Text }

// Blocks yields the whole stream, a few megabytes at a time.
func (s *Stream) Blocks(ctx context.Context) iter.Seq2[*Corpus, error] {
	return func(yield func(*Corpus, error) bool) {
		for block, err := range s.blocks(ctx, Offset{}, math.MaxInt, 8<<20) {
			if !yield(block.Corpus, err) {
				return
			}
		}
	}
}

// From yields the blocks from an offset on, and stops at the first error. Each has the
// given number of examples, less any that are skipped as malformed; but it ends early at
// 64 MiB of text. Starting from any block's Start gives the same blocks from there on.
func (s *Stream) From(ctx context.Context, at Offset, examples int) iter.Seq2[Block, error] {
	return s.blocks(ctx, at, examples, maxBlockSize)
}

func (s *Stream) blocks(ctx context.Context, from Offset, examples, size int) iter.Seq2[Block, error] {
	return func(yield func(Block, error) bool) {
		if examples < 1 || from.File < 0 || from.File > len(s.files) || from.Byte < 0 {
			yield(Block{}, fault.Argumentf("the stream has no block of %d examples at %+v", examples, from))
			return
		}
		r := &streamReader{Stream: s, at: from}
		defer r.close()
		starts := s.starts()
		progress := work.Begin(ctx, starts[len(s.files)])
		defer progress.End()
		for {
			progress.Reach(starts[r.at.File] + r.source.consumed())
			block, err := r.nextBlock(ctx, examples, size)
			if err == nil && block.Corpus == nil {
				return
			}
			if (err != nil || block.Len() > 0 || block.notes != nil) && (!yield(block, err) || err != nil) {
				return
			}
		}
	}
}

// Fingerprint identifies the data and the options cheaply, by sizes and samples, and not by paths or times.
func (s *Stream) Fingerprint() (uint64, error) {
	hash := xxh3.New()
	if err := json.NewEncoder(hash).Encode(s.options); err != nil {
		return 0, err
	}
	const samples, sampleSize = 16, 4096
	for _, f := range s.files {
		fmt.Fprintln(hash, f.size, f.start, f.end)
		file, _, err := s.openFile(&f)
		if err != nil {
			return 0, err
		}
		step := max(sampleSize, (f.size-sampleSize)/max(1, samples/int64(len(s.files))))
		for at := int64(0); at < f.size && err == nil; at += step {
			_, err = io.Copy(hash, io.NewSectionReader(file, at, sampleSize))
		}
		if file.Close(); err != nil {
			return 0, err
		}
	}
	return hash.Sum64(), nil
}

var hostName = sync.OnceValue(func() string {
	name, _ := os.Hostname()
	return name
})

// openFile opens one of the stream's files, if it is as it was.
func (s *Stream) openFile(f *streamFile) (*os.File, fs.FileInfo, error) {
	file, err := os.Open(f.origin)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && (info.Size() != f.size || s.host == hostName() && info.ModTime().UnixNano() != f.modified) {
		err = f.changed()
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

func (f *streamFile) changed() error {
	return fault.Position{Path: f.path}.Errorf("the file has changed since the stream was made; call read again")
}
