// Package privatefile atomically writes files that only the user can read.
package privatefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// CreateSibling writes data to a new file whose name is path followed by suffixPattern,
// in which * is replaced by a random number. It returns the new file's path.
func CreateSibling(path, suffixPattern string, data []byte) (string, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+suffixPattern)
	if err != nil {
		return "", err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		os.Remove(file.Name())
	}
	return file.Name(), err
}

// Replace writes data to path. After a crash, path has either its old content or data.
func Replace(path string, data []byte) error { return writeAtomically(path, data, os.Rename) }

// Create writes data to path unless the file exists. If several processes call it
// concurrently, exactly one writes the file, and all return nil.
func Create(path string, data []byte) error {
	if err := writeAtomically(path, data, publishExclusively); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// Read returns the content of path. It is safe to call concurrently with [Create].
func Read(path string) ([]byte, error) { return readShared(path) }

func writeAtomically(path string, data []byte, publish func(temporaryPath, path string) error) error {
	temporaryPath, err := CreateSibling(path, ".*.tmp", data)
	if err != nil {
		return err
	}
	defer os.Remove(temporaryPath)
	return publish(temporaryPath, path)
}
