//go:build !unix

package corpus

import (
	"errors"
	"io"
)

func writeStamp(io.Writer, string) error { return errors.ErrUnsupported }
