package corpus

import (
	"context"
	"io/fs"
	"iter"
	"math"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/batchloom/batchloom/core/fault"
)

// A Stream is a list of files that are read a block at a time, in bounded memory.
// It never changes and holds no file open.
type Stream struct {
	files   []streamFile
	options Options // with the field to tokenize settled
	format  Format
	fields  []string // those of the first block
	host    string   // where it was opened; another machine's copies of the files have other times
	leftOut []fault.Note
	located bool // see [Lanes.Located]
}

// A streamFile is a file, or a range of its examples.
type streamFile struct {
	path, origin string
	size         int64
	modified     int64 // in nanoseconds
	start        int64 // in its text
	linesBefore  int
	end          int64 // 0 for the end of the file

	// known is set for a range that [Stream.Ranges] made. Its start and end are yet to be moved to those of examples.
	known *knownLayout
}

const probeExamples = 256

// Open returns a stream of files. It validates only their first examples.
func Open(ctx context.Context, paths []string, options Options) (*Stream, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	if len(paths) == 0 {
		return nil, errNoSources
	}
	s := &Stream{options: options, host: hostName(), leftOut: options.LeftOut}
	s.options.LeftOut = nil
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
	for block, err := range (Lanes{s}).From(ctx, nil, probeExamples) {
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
		for block, err := range (Lanes{s}).blocks(ctx, nil, math.MaxInt, 8<<20) {
			if !yield(block.Corpus, err) {
				return
			}
		}
	}
}

// Having returns a stream whose every block has some fields, if any example does. JSON
// leaves out a key where it has nothing to say, so this reads on until it has met each.
func (s *Stream) Having(ctx context.Context, names ...string) (*Stream, error) {
	having := *s
	missing := func(name string) bool {
		_, found := findName(having.fields, name)
		return !found
	}
	if s.format.family() != JSON || !slices.ContainsFunc(names, missing) {
		return s, nil
	}
	for c, err := range s.Blocks(ctx) {
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if own, found := c.find(name); found && missing(name) {
				having.fields = append(slices.Clip(having.fields), strings.Clone(own))
			}
		}
		if !slices.ContainsFunc(names, missing) {
			break
		}
	}
	return &having, nil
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
