package command

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/normalize"
)

// copied sends data through rules that change nothing.
func copied(t *testing.T, data []byte) ([]byte, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "text")
	identity, err := normalize.ParseCharsMap(nil)
	if err = errors.Join(err, os.WriteFile(path, data, 0o600)); err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	err = Normalize(t.Context(), &out, identity, Files{Paths: []string{path}})
	return out.Bytes(), err
}

func FuzzLinesKeepEveryByte(f *testing.F) {
	for _, seed := range []string{"", "\n", "a", "a\r\n\r\nb\r", "\ufeffé\n\ufeff\n", "a\n\xff\n", "\x1f\x8b"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		out, err := copied(t, data)
		if _, bad := errors.AsType[*fault.DataError](err); err != nil && !bad {
			t.Fatal(err)
		}
		// A skippable zstd frame can be valid UTF-8.
		if want := bytes.TrimPrefix(data, []byte("\ufeff")); utf8.Valid(data) && !bytes.Contains(data, []byte("*M\x18")) && !bytes.Equal(out, want) {
			t.Fatalf("%q became %q: %v", data, out, err)
		}
	})
}

func TestLinesMayCrossRuns(t *testing.T) {
	data := []byte(strings.Repeat("é\r\n", 1<<20) + strings.Repeat("long ", 2<<20) + "\nlast")
	if out, err := copied(t, data); err != nil || !bytes.Equal(out, data) {
		t.Errorf("%d bytes became %d: %v", len(data), len(out), err)
	}
}

func TestAnEndlessLineIsRefused(t *testing.T) {
	_, err := copied(t, append([]byte("a\n"), bytes.Repeat([]byte("b"), corpus.MaxLine+1)...))
	if bad, ok := errors.AsType[*fault.DataError](err); !ok || bad.Line != 2 {
		t.Errorf("got %v, want an error on line 2", err)
	}
}
