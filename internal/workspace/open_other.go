//go:build !linux

package workspace

import (
	"errors"
	"os"
)

func openWithoutSymlinks(string) (*os.File, error) { return nil, errors.ErrUnsupported }
