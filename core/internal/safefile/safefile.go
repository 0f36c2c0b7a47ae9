// Package safefile writes files so that a reader, or a crash, meets either the
// old contents or the new.
package safefile

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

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

	draft := NewDraft(filepath.Dir(path))
	defer draft.Release()
	permissions := fs.FileMode(0o666)
	if exists {
		permissions = old.Mode().Perm()
	}
	err = Create(draft.Path, permissions, write)
	if err == nil && exists {
		err = os.Chmod(draft.Path, permissions) // the umask may have taken some
	}
	if err == nil {
		err = os.Rename(draft.Path, path)
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == draft.Path {
		failed.Path = path
	}
	return err
}

// WriteCompressed is [Write], with the compression that the file's name suggests.
func WriteCompressed(path string, write func(io.Writer) error) error {
	kind, _ := compression.Named(path)
	return Write(path, func(w io.Writer) error { return kind.Write(w, write) })
}

// Create writes a new file through to the disk. Only a draft should be written so.
func Create(path string, permissions fs.FileMode, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := fill(file, write); err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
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
