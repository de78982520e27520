package logs

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// retentionFactor is the total size of the retained backups, as a multiple of maxBytes.
	retentionFactor  = 5
	backupTimeLayout = ".20060102T150405.000000000"
)

// A rotatingFile is a log that several processes share. Each line is one append,
// and rotation renames the file to a unique name, so no line is overwritten.
type rotatingFile struct {
	path        string
	maxBytes    int64
	reportError func(error)

	mu        sync.Mutex
	file      *os.File
	fileInfo  fs.FileInfo
	isFailing bool
}

func (f *rotatingFile) writeLine(line []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	// If rotation fails, the line is still appended. On Windows it fails while
	// another program, such as a log viewer, has the file open.
	info, err := os.Stat(f.path)
	var rotateErr, writeErr error
	if err == nil && info.Size() >= f.maxBytes {
		rotateErr = f.rotate()
		writeErr = f.reopen()
	} else if err != nil || f.file == nil || !os.SameFile(info, f.fileInfo) {
		writeErr = f.reopen()
	}
	if writeErr == nil {
		writeErr = appendLine(f.file, line)
	}
	err = errors.Join(rotateErr, writeErr)
	if err != nil && !f.isFailing {
		f.reportError(err)
	}
	f.isFailing = err != nil
}

// reopen opens or creates the file that is now at f.path.
func (f *rotatingFile) reopen() error {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	// On Windows, only os.Root opens with FILE_SHARE_DELETE, which lets other processes rename the file.
	root, err := os.OpenRoot(filepath.Dir(f.path))
	if err != nil {
		return err
	}
	defer root.Close()
	file, err := root.OpenFile(filepath.Base(f.path), accessMode|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	f.file.Close()
	f.file = file
	f.fileInfo, err = file.Stat()
	return err
}

func (f *rotatingFile) rotate() error {
	// The Windows clock is coarse, so a timestamp alone could overwrite another process's backup.
	backupPath := f.path + time.Now().UTC().Format(backupTimeLayout) + "-" + rand.Text()[:8]
	if err := os.Rename(f.path, backupPath); err != nil && !os.IsNotExist(err) {
		return err
	}
	directory, fileName := filepath.Split(f.path)
	entries, err := os.ReadDir(directory)
	remainingBytes := retentionFactor * f.maxBytes
	for _, entry := range slices.Backward(entries) { // newest first
		suffix, hasPrefix := strings.CutPrefix(entry.Name(), fileName)
		timestamp, _, _ := strings.Cut(suffix, "-")
		if _, err := time.Parse(backupTimeLayout, timestamp); !hasPrefix || err != nil {
			continue
		}
		// Retention counts bytes, not files, because concurrent rotation creates nearly empty backups.
		if remainingBytes <= 0 {
			os.Remove(directory + entry.Name())
		} else if info, err := entry.Info(); err == nil {
			remainingBytes -= info.Size()
		}
	}
	return err
}

func (f *rotatingFile) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.file.Close()
	f.file = nil
}
