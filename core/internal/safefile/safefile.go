// Package safefile writes files so that a reader, or a crash, meets either the
// old contents or the new.
package safefile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/batchloom/batchloom/core/internal/compression"
)

// Write replaces the file at path with what write produces. If that fails, the
// old file stays. Links are followed, and an existing file keeps its permissions.
// A device or a pipe cannot be replaced, so it is written directly.
func Write(path string, write func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	old, err := os.Stat(path)
	exists := err == nil
	if exists && !old.Mode().IsRegular() {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(fill(file, write), file.Close())
	}

	err = writeDraft(filepath.Join(filepath.Dir(path), ".batchloom-"), func(file *os.File) (string, error) {
		if exists {
			if err := file.Chmod(old.Mode().Perm()); err != nil {
				return "", err
			}
		}
		return path, fill(file, write)
	})
	if failed, ok := errors.AsType[*fs.PathError](err); ok && strings.HasPrefix(filepath.Base(failed.Path), ".batchloom-") {
		failed.Path = path
	}
	return err
}

// WriteCompressed is [Write], with the compression that the file's name suggests.
func WriteCompressed(path string, write func(io.Writer) error) error {
	kind, _ := compression.Named(path)
	return Write(path, func(w io.Writer) error { return kind.Write(w, write) })
}

// WriteThenName writes a file whose path depends on its contents. Until write
// has returned that path, the file's own starts with prefix.
func WriteThenName(prefix string, write func(io.Writer) (path string, err error)) error {
	return writeDraft(prefix, func(file *os.File) (path string, err error) {
		err = fill(file, func(w io.Writer) (err error) {
			path, err = write(w)
			return err
		})
		return path, err
	})
}

func writeDraft(prefix string, write func(*os.File) (path string, err error)) error {
	draft := prefix + rand.Text()
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	path, err := write(file)
	if err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft)
	}
	return err
}

// WriteBytes is [Write] for contents that are already in memory.
func WriteBytes(path string, data []byte) error {
	return Write(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

func fill(file *os.File, write func(io.Writer) error) error {
	buffered := bufio.NewWriterSize(file, 1<<18)
	if err := write(buffered); err != nil {
		return err
	}
	return buffered.Flush()
}
