package corpus

import (
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/batchloom/batchloom/core/work"
)

func TestAPassReportsItsShareOfAllFiles(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var sources []Source
	var paths []string
	for _, name := range []string{"a.txt.gz", "b.txt"} {
		path := filepath.Join(t.TempDir(), name)
		err := WriteFile(path, func(w io.Writer) (err error) {
			for i := 0; i < 100_000 && err == nil; i++ {
				_, err = fmt.Fprintf(w, "line %x\n", random.Uint64())
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		sources, paths = append(sources, Source{Path: path}), append(paths, path)
	}
	var progress work.Progress
	ctx := work.WithProgress(t.Context(), &progress)
	stream, err := Open(ctx, paths, Options{Format: Text})
	if err != nil {
		t.Fatal(err)
	}
	size, last := sizeOf(sources...), int64(0)
	for _, err := range (Lanes{stream}).From(ctx, nil, 5000) {
		done := progress.Done.Load()
		if err != nil || progress.Total.Load() != size || done < last || done-last > size/5 {
			t.Fatalf("from %d to %d of %d, want small steps to %d: %v", last, done, progress.Total.Load(), size, err)
		}
		last = done
	}
	if last < size*9/10 || progress.Total.Load() != 0 {
		t.Errorf("the pass ended at %d of %d, and left a total of %d", last, size, progress.Total.Load())
	}
}
