package dataset

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/internal/safefile"
	"github.com/batchloom/batchloom/core/work"
)

// A saved dataset is a folder. Its files are named after their contents, so a
// save never changes one in use, and takes effect when it replaces the manifest.
const (
	manifestName  = "batchloom.json"
	formatName    = "batchloom-dataset"
	formatVersion = 1

	shardBytes = 256 << 20
)

var storedName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(rows-\d{1,20}|tokenizer|labels|report)-[0-9a-f]{16}\.(arrow|bin|json)$`)
})

type manifest struct {
	Format    string         `json:"format"`
	Version   int            `json:"version"`
	Options   Options        `json:"options"`
	Schema    Schema         `json:"schema"`
	Corpus    *corpus.Recipe `json:"corpus,omitempty"`
	Tokenizer StoredFile     `json:"tokenizer"`
	Labels    *StoredFile    `json:"labels,omitempty"`
	Report    StoredFile     `json:"report"`
	Shards    []Shard        `json:"shards"`
	Hash      string         `json:"hash"` // of the manifest with this left empty
}

// A StoredFile is one of the files of a saved dataset.
type StoredFile struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
	Hash string `json:"hash"` // XXH3-64
}

// A Shard is an Arrow IPC file of rows.
type Shard struct {
	StoredFile
	FirstExample int64 `json:"first_example"` // what its rows' sources count from
}

// Written is what [WriteRows] put in a folder, for [Saving.Commit] to make part of a dataset.
type Written struct {
	Shards []Shard `json:"shards"`
	Report Report  `json:"report"`
}

// Save writes a dataset, in memory or streamed, to a folder for [Load].
// Until it has succeeded, the folder opens as it did before. aligned adds what
// [Dataset.Aligned] does, which cannot be had later.
func Save(ctx context.Context, folder string, data Parts, aligned bool) (err error) {
	if aligned {
		if data, err = data.alignedParts(ctx); err != nil {
			return err
		}
	}
	saving, err := BeginSave(folder)
	if err != nil {
		return err
	}
	defer saving.Release()
	written, err := WriteRows(ctx, saving.Path, data, 0)
	if err != nil {
		return err
	}
	return saving.Commit(ctx, data.Head(), []Written{written})
}

// A Saving is a save in progress. Its files gather in a draft inside the folder, which
// releasing removes, so a failure leaves nothing and two saves do not meet until they commit.
type Saving struct{ *safefile.Draft }

// BeginSave makes the draft.
func BeginSave(folder string) (Saving, error) {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return Saving{}, err
	}
	s := Saving{safefile.NewDraft(folder)}
	err := os.Mkdir(s.Path, 0o777)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		failed.Path = folder
		s.Release()
	}
	return s, err
}

// WriteRows writes rows into a [Saving]'s draft, as files that are numbered from first.
// Several processes may write to one draft, each with a consecutive share of the corpus.
func WriteRows(ctx context.Context, folder string, data Parts, first int) (w Written, err error) {
	w.Report = *newReport()
	next, stop := iter.Pull2(work.Guarded(blocksOf(ctx, data, &w.Report)))
	defer stop()
	block, err, more := next()
	for more && err == nil {
		var file StoredFile
		file, err = store(folder, fmt.Sprintf("rows-%05d", first+len(w.Shards)), ".arrow", func(d *hashingWriter) error {
			rows, err := newArrowWriter(d, &data.Head().Schema)
			for more && err == nil && d.size < shardBytes {
				if err = rows.write(block); err == nil {
					block, err, more = next()
				}
			}
			if err != nil {
				return err
			}
			return rows.Close()
		})
		w.Shards = append(w.Shards, Shard{StoredFile: file})
	}
	return w, err
}

// blocksOf yields every block, with its sources counted from the first part's, and adds up the reports.
func blocksOf(ctx context.Context, data Parts, total *Report) iter.Seq2[Block, error] {
	return func(yield func(Block, error) bool) {
		for part, err := range data.Parts(ctx) {
			var report *Report
			if err == nil {
				err = part.Intact()
			}
			if err == nil {
				report, err = part.Report(ctx)
			}
			if err != nil {
				yield(Block{}, err)
				return
			}
			for _, b := range part.blocks {
				b.firstExample += int64(total.Examples)
				b.Sources, b.firstExample = b.appendSources(nil), 0
				if !yield(b, ctx.Err()) {
					return
				}
			}
			if err := part.Intact(); err != nil {
				yield(Block{}, err)
				return
			}
			total.add(report)
		}
	}
}

// Commit makes the written rows, in order, the dataset that the folder holds.
// head has their tokenizer, labels and schema.
func (s Saving) Commit(ctx context.Context, head *Dataset, written []Written) error {
	m := manifest{Format: formatName, Version: formatVersion, Options: head.Options, Schema: head.Schema, Corpus: head.recipe, Shards: []Shard{}}
	report := newReport()
	for _, w := range written {
		for _, shard := range w.Shards {
			m.Shards = append(m.Shards, Shard{shard.StoredFile, int64(report.Examples)})
		}
		report.add(&w.Report)
	}

	var err error
	keep := func(stem, extension string, marshal func() ([]byte, error)) (file StoredFile) {
		if err == nil {
			file, err = store(s.Path, stem, extension, func(d *hashingWriter) error {
				data, err := marshal()
				_, writeErr := d.Write(data)
				return errors.Join(err, writeErr)
			})
		}
		return file
	}
	m.Tokenizer = keep("tokenizer", ".bin", head.Tokenizer.MarshalBinary)
	m.Report = keep("report", ".json", func() ([]byte, error) { return json.Marshal(report) })
	if head.Labels != nil {
		m.Labels = new(keep("labels", ".json", head.Labels.MarshalBinary))
	}
	if err != nil {
		return err
	}
	text, err := json.MarshalIndent(m, "", " ")
	if err != nil {
		return err
	}
	folder := filepath.Dir(s.Path)
	return safefile.Exclusively(ctx, folder, func() (err error) {
		defer sweep(folder)
		for _, name := range m.files() {
			if err := os.Rename(filepath.Join(s.Path, name), filepath.Join(folder, name)); err != nil {
				return err
			}
		}
		return safefile.WriteBytes(filepath.Join(folder, manifestName), append(seal(text), '\n'))
	})
}

// files lists the names of the files, each once.
func (m *manifest) files() []string {
	names := []string{m.Tokenizer.Name, m.Report.Name}
	if m.Labels != nil {
		names = append(names, m.Labels.Name)
	}
	for _, shard := range m.Shards {
		names = append(names, shard.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// seal fills in the last field of a manifest with a hash of the text before it.
func seal(text []byte) []byte {
	body := slices.Clip(text[:max(0, bytes.LastIndex(text, []byte(`"hash"`)))])
	return fmt.Appendf(body, "\"hash\": \"%016x\"\n}", xxh3.Hash(body))
}

// sweep removes the stored files that the folder's manifest does not name. What stays behind only takes up space.
func sweep(folder string) {
	var inUse []string
	if m, err := readManifest(filepath.Join(folder, manifestName)); err == nil {
		inUse = m.files()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return
	}
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if _, used := slices.BinarySearch(inUse, entry.Name()); !used && storedName().MatchString(entry.Name()) {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
}

// A hashingWriter measures and hashes what passes through it.
type hashingWriter struct {
	out  io.Writer
	hash *xxh3.Hasher
	size int64
}

func (d *hashingWriter) Write(data []byte) (int, error) {
	_, _ = d.hash.Write(data)
	d.size += int64(len(data))
	return d.out.Write(data)
}

// Seek only tells the place, which is all that Arrow's writer asks of it.
func (d *hashingWriter) Seek(offset int64, whence int) (int64, error) {
	if offset != 0 || whence != io.SeekCurrent {
		return 0, errors.ErrUnsupported
	}
	return d.size, nil
}

// store writes a file, and names it after its contents.
func store(folder, stem, extension string, write func(*hashingWriter) error) (stored StoredFile, err error) {
	path := filepath.Join(folder, rand.Text())
	d := &hashingWriter{hash: xxh3.New()}
	err = safefile.Create(path, 0o666, func(out io.Writer) error {
		d.out = out
		return write(d)
	})
	if err != nil {
		return stored, err
	}
	stored = StoredFile{Size: d.size, Hash: fmt.Sprintf("%016x", d.hash.Sum64())}
	stored.Name = stem + "-" + stored.Hash + extension
	return stored, os.Rename(path, filepath.Join(folder, stored.Name))
}
