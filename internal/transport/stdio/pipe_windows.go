package stdio

import (
	"errors"
	"io"

	"golang.org/x/sys/windows"
)

func isClosedPipe(err error) bool {
	return errors.Is(err, io.ErrClosedPipe) || errors.Is(err, windows.ERROR_BROKEN_PIPE) || errors.Is(err, windows.ERROR_NO_DATA)
}

// isReaderClosed always returns false: on Windows only a write detects a closed pipe.
func isReaderClosed(io.Writer) bool { return false }
