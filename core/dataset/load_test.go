package dataset

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/tokenize"
)

// saved returns a small dataset, and the folder that it was saved to.
func saved(t testing.TB) (*Dataset, string) {
	c, _ := corpus.FromWords([]string{"to", "be", "or"}, []int{2, 1})
	d, err := New(t.Context(), c, tokenize.Bytes(), nil, Options{})
	folder := t.TempDir()
	if err == nil {
		err = Save(t.Context(), folder, d, false)
	}
	if err != nil {
		t.Fatal(err)
	}
	return d, folder
}

// FuzzManifest seals what it writes, so as to go past the manifest's own checksum.
func FuzzManifest(f *testing.F) {
	_, folder := saved(f)
	path := filepath.Join(folder, manifestName)
	text, _ := os.ReadFile(path)
	f.Add(text)
	f.Fuzz(func(t *testing.T, text []byte) {
		if err := os.WriteFile(path, seal(text), 0o600); err != nil {
			t.Fatal(err)
		}
		loaded, err := Load(t.Context(), folder)
		if err == nil {
			loaded.Fingerprint()
			_, err = loaded.Report(t.Context())
		}
		if _, refused := errors.AsType[*fault.DataError](err); err != nil && !refused {
			t.Errorf("got neither a DataError nor a dataset: %v", err)
		}
	})
}

// FuzzArrowFile goes past the checksums, to the code that follows Arrow's metadata.
func FuzzArrowFile(f *testing.F) {
	d, folder := saved(f)
	paths, _ := filepath.Glob(filepath.Join(folder, "*.arrow"))
	file, _ := os.ReadFile(paths[0])
	f.Add(file)
	f.Fuzz(func(t *testing.T, file []byte) {
		blocks, _ := viewArrow(slices.Clip(file), &d.Schema)
		for _, b := range blocks {
			if len(b.Bounds) != len(b.Sources)+1 || 4*len(b.IDs) > len(file) {
				t.Errorf("a block has %d bounds for %d rows, and %d ids", len(b.Bounds), len(b.Sources), len(b.IDs))
			}
		}
	})
}
