package dataset

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/internal/smallfile"
	"github.com/batchloom/batchloom/core/label"
	"github.com/batchloom/batchloom/core/tokenize"
	"github.com/batchloom/batchloom/core/work"
)

// Saved says where a loaded dataset came from.
type Saved struct {
	Folder string `json:"folder"`
	Hash   string `json:"hash"` // of its manifest, and so of everything in it
}

// Load maps a dataset that [Save] wrote, so processes share its memory and it
// may be larger than that. It reads every file once to check it. The result has no Corpus.
func Load(ctx context.Context, folder string) (*Dataset, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	for {
		m, err := readManifest(filepath.Join(folder, manifestName))
		if err != nil {
			return nil, err
		}
		// A save that ends meanwhile removes the files, and leaves others that are whole.
		if d, err := m.open(ctx, folder, true); err == nil || ctx.Err() != nil || (Saved{folder, m.Hash}).IsCurrent() {
			return d, err
		}
	}
}

// IsCurrent reports whether the folder still holds that dataset.
func (s Saved) IsCurrent() bool {
	m, err := readManifest(filepath.Join(s.Folder, manifestName))
	return err == nil && m.Hash == s.Hash
}

// Reopen is Load for a dataset that another process has loaded and checked.
func Reopen(ctx context.Context, saved Saved) (*Dataset, error) {
	m, err := readManifest(filepath.Join(saved.Folder, manifestName))
	if err != nil {
		return nil, err
	}
	if saved.Hash != m.Hash {
		return nil, fault.Position{Path: saved.Folder}.Errorf("another dataset was saved here after this one was loaded; load it again")
	}
	return m.open(ctx, saved.Folder, false)
}

func (m *manifest) open(ctx context.Context, folder string, verify bool) (_ *Dataset, err error) {
	d := &Dataset{Tokenizer: new(tokenize.Tokenizer), Options: m.Options, Schema: m.Schema, Saved: &Saved{folder, m.Hash}, recipe: m.Corpus}
	err = errors.Join(
		m.Tokenizer.read(folder, d.Tokenizer.UnmarshalBinary),
		m.Report.read(folder, func(data []byte) error { d.savedReport = data; return nil }))
	if err == nil && m.Labels != nil {
		d.Labels = new(label.Labels)
		err = m.Labels.read(folder, d.Labels.UnmarshalBinary)
	}
	if err != nil {
		return nil, err
	}

	d.Schema.TokenTypes = d.Schema.Pairs && d.Tokenizer.Traits().TokenTypes
	if o := &d.Options; o.SplitWords == nil { // the first release saved it
		o.EndToken, o.SplitWords = new(o.Pack != Isolated), new(false)
	}

	var size int64
	for _, shard := range m.Shards {
		size += shard.Size
	}
	progress := work.Begin(ctx, size)
	defer progress.End()
	blocks := make([][]Block, len(m.Shards))
	err = work.Each(ctx, len(m.Shards), func(_, i int) (err error) {
		blocks[i], err = m.Shards[i].view(ctx, folder, &d.Schema, verify, progress)
		return err
	})
	d.setBlocks(slices.Concat(blocks...))
	return d, err
}

func readManifest(path string) (*manifest, error) {
	data, err := smallfile.Read(path)
	if err != nil {
		return nil, err
	}
	text := []byte(smallfile.Text(data)) // git may have changed its line ends
	m := new(manifest)
	err = json.Unmarshal(text, m)
	switch {
	case m.Format == formatName && m.Version > formatVersion:
		return nil, fault.Position{Path: path}.Errorf("the dataset has format version %d, and this batchloom reads version %d; upgrade it", m.Version, formatVersion)
	case err != nil || m.Format != formatName || !bytes.Equal(seal(text), bytes.TrimSpace(text)):
		return nil, damaged(path, "it is not as it was written")
	}
	return m, nil
}

func damaged(path, format string, args ...any) error {
	return fault.Position{Path: path}.Errorf("this file of a saved dataset is damaged: %s; copy or save the dataset again", fmt.Sprintf(format, args...))
}

// open opens a stored file, if it has the right size.
func (f *StoredFile) open(folder string) (*os.File, error) {
	if !storedName().MatchString(f.Name) {
		return nil, damaged(filepath.Join(folder, manifestName), "it names the file %s", fault.Quote(f.Name))
	}
	path := filepath.Join(folder, f.Name)
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, damaged(path, "it is missing")
	} else if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && info.Size() != f.Size {
		err = damaged(path, "it has %d bytes instead of %d", info.Size(), f.Size)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

func (f *StoredFile) check(file *os.File, hash uint64) error {
	if fmt.Sprintf("%016x", hash) != f.Hash {
		return damaged(file.Name(), "its checksum is wrong")
	}
	return nil
}

func (f *StoredFile) read(folder string, parse func([]byte) error) error {
	file, err := f.open(folder)
	if err != nil {
		return err
	}
	defer file.Close()
	data := mem.Make[byte](int(f.Size))
	if _, err = io.ReadFull(file, data); err == nil {
		err = f.check(file, xxh3.Hash(data))
	}
	if err != nil {
		return err
	}
	return parse(data)
}

func (s *Shard) view(ctx context.Context, folder string, schema *Schema, verify bool, progress *work.Progress) ([]Block, error) {
	file, err := s.open(folder)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if verify {
		// Reading, unlike the mapping, leaves the pages out of this process's resident set.
		hash, buffer := xxh3.New(), make([]byte, min(s.Size+1, 256<<10))
		for n := 0; err == nil; {
			n, err = file.Read(buffer)
			_, _ = hash.Write(buffer[:n])
			progress.Advance(n)
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
		}
		if errors.Is(err, io.EOF) {
			err = s.check(file, hash.Sum64())
		}
		if err != nil {
			return nil, err
		}
	}

	owner, err := mapFile(file)
	if err != nil {
		return nil, err
	}
	blocks, err := viewArrow(owner.data, schema)
	if err != nil {
		return nil, damaged(file.Name(), "%v", err)
	}
	for i := range blocks {
		blocks[i].firstExample, blocks[i].mapping = s.FirstExample, owner
	}
	return blocks, nil
}

// Recipe says how to read the dataset's files again. It is nil unless the dataset was made from files alone.
func (d *Dataset) Recipe() *corpus.Recipe { return d.recipe }

// WithCorpus returns the same rows with their Corpus. For a loaded dataset it encodes the files that
// it was made from, which must not have changed. It reads them itself unless c has them.
func (d *Dataset) WithCorpus(ctx context.Context, c *corpus.Corpus) (_ *Dataset, err error) {
	if d.Corpus != nil {
		return d, nil
	}
	const remedy = "encode the corpus again, as in Dataset(corpus, loaded.tokenizer, loaded.labels)"
	if d.recipe == nil || len(d.recipe.Paths) == 0 {
		return nil, fault.Argumentf("this needs the corpus, and the saved dataset was not made from files alone; %s", remedy)
	}
	if c == nil {
		c, err = d.recipe.Read(ctx)
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fault.Position{Path: failed.Path}.Errorf("this needs the file that the saved dataset was made from (%v); %s", failed.Err, remedy)
	} else if err != nil {
		return nil, err
	}
	fresh, err := New(ctx, c, d.Tokenizer, d.Labels, d.Options)
	switch {
	case err != nil:
		return nil, err
	case d.Schema.Pack == "" && fresh.Fingerprint().Matches(d.Fingerprint()):
	case d.Schema.Pack != "" && fresh.packedContents() == d.packedContents():
		fresh.setBlocks(slices.Clone(d.blocks))
	default:
		return nil, fault.Position{Path: d.recipe.Paths[0]}.Errorf("the corpus no longer gives the rows of the saved dataset; %s", remedy)
	}
	return fresh, nil
}
