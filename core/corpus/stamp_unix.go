//go:build unix

package corpus

import (
	"fmt"
	"io"

	"golang.org/x/sys/unix"
)

// writeStamp writes a file's number and the time of its last change, which no program can set.
func writeStamp(w io.Writer, path string) error {
	var status unix.Stat_t
	if err := unix.Stat(path, &status); err != nil {
		return err
	}
	_, err := fmt.Fprintln(w, status.Ino, status.Ctim.Nano(), status.Mtim.Nano())
	return err
}
