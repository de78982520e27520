//go:build !windows

package logs

import "os"

const accessMode = os.O_WRONLY

// appendLine needs no lock, because a write with O_APPEND is atomic.
func appendLine(file *os.File, line []byte) error {
	_, err := file.Write(line)
	return err
}
