//go:build unix

package reviewconfig

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// tryLock locks directory itself, so that the repository gets no lock file.
func tryLock(directory string) (*os.File, error) {
	lock, err := os.Open(directory)
	if err != nil {
		return nil, err
	}
	if err = unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
		return lock, nil
	}
	lock.Close()
	if errors.Is(err, unix.EWOULDBLOCK) {
		return nil, errLocked
	}
	return nil, err
}
