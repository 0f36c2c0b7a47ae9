package safefile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

func TestAWriteInProgressIsNotSweptAway(t *testing.T) {
	folder := t.TempDir()
	err := Write(filepath.Join(folder, "a"), func(w io.Writer) error {
		_, err := io.WriteString(w, "first")
		return errors.Join(err, WriteBytes(filepath.Join(folder, "b"), nil))
	})
	text, _ := os.ReadFile(filepath.Join(folder, "a"))
	if entries, _ := os.ReadDir(folder); err != nil || string(text) != "first" || len(entries) != 2 {
		t.Errorf("got %v, %q and the files %v", err, text, entries)
	}
}

func TestOneChangeAtATime(t *testing.T) {
	folder := t.TempDir()
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			for range 20 {
				path := filepath.Join(folder, "held")
				err := Exclusively(t.Context(), folder, func() error { return errors.Join(os.Mkdir(path, 0o700), os.Remove(path)) })
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
	if entries, _ := os.ReadDir(folder); len(entries) > 0 {
		t.Errorf("%v stayed behind", entries)
	}
}
