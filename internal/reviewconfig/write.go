package reviewconfig

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	lockTimeout      = 30 * time.Second
	lockPollInterval = 10 * time.Millisecond
)

var errLocked = errors.New("another process is adding a dismissal")

// AddDismissal adds dismissal to the file in repositoryRoot, or replaces the entry that has its id.
// It creates the file if necessary, and leaves an invalid one unchanged. Concurrent calls lose no
// entry. If the process is killed, the file has its old or its new content, and the lock is released.
func AddDismissal(repositoryRoot string, dismissal Dismissal) error {
	if err := dismissal.normalize(); err != nil {
		return err
	}
	path := filepath.Join(repositoryRoot, FileName)
	lock, err := acquireLock(repositoryRoot)
	if err != nil {
		return fmt.Errorf("locking %s: %w", path, err)
	}
	defer lock.Close()
	original, err := readRegularFile(path)
	if err != nil {
		return err
	}
	updated, err := encodeWithDismissal(original, dismissal)
	if err != nil {
		return err
	}
	return replaceFile(path, updated)
}

// acquireLock waits up to lockTimeout for the lock of directory. Closing the result releases it.
func acquireLock(directory string) (*os.File, error) {
	for deadline := time.Now().Add(lockTimeout); ; time.Sleep(lockPollInterval) {
		if lock, err := tryLock(directory); !errors.Is(err, errLocked) || time.Now().After(deadline) {
			return lock, err
		}
	}
}

// encodeWithDismissal returns original with dismissal added, as UTF-8 with the same line endings.
func encodeWithDismissal(original []byte, dismissal Dismissal) ([]byte, error) {
	config, err := Parse(original)
	if err != nil {
		return nil, err
	}
	config.Dismissed = append(slices.DeleteFunc(config.Dismissed, func(entry Dismissal) bool { return entry.ID == dismissal.ID }), dismissal)
	data, err := json.Marshal(config, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if data = append(data, '\n'); bytes.Contains(original, []byte("\r")) {
		data = bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))
	}
	return data, err
}

// replaceFile atomically writes data to path, and keeps its permissions. The caller has the lock.
// The temporary file has a fixed name, so that the next call removes one that a killed process left.
func replaceFile(path string, data []byte) error {
	temporaryPath := path + ".tmp"
	os.Remove(temporaryPath)
	file, err := os.OpenFile(temporaryPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(temporaryPath)
	if info, err := os.Stat(path); err == nil {
		_ = file.Chmod(info.Mode()) // some file systems have no permissions
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(temporaryPath, path)
}

// readRegularFile returns no data if path does not exist.
func readRegularFile(path string) ([]byte, error) {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file; replace it with one", path)
	}
	return os.ReadFile(path)
}
