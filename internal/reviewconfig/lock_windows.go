package reviewconfig

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// tryLock creates a lock file that Windows deletes when its handle is closed, also if the process is killed.
func tryLock(directory string) (*os.File, error) {
	lock, err := os.OpenFile(filepath.Join(directory, FileName+".lock"), os.O_WRONLY|os.O_CREATE|os.O_EXCL|windows.O_FILE_FLAG_DELETE_ON_CLOSE, 0o666)
	// Access is denied while the deletion of the previous lock file is pending.
	if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("%w, or the directory is read-only: %w", errLocked, err)
	}
	return lock, err
}
