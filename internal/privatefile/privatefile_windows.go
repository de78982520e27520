package privatefile

import (
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// publishExclusively renames temporaryPath to path, and fails if path exists. With a hard
// link, deleting temporaryPath could fail while another process has path open.
func publishExclusively(temporaryPath, path string) error {
	source, err := windows.UTF16PtrFromString(temporaryPath)
	if err != nil {
		return err
	}
	destination, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return err
	}
	return windows.MoveFileEx(source, destination, 0)
}

// readShared opens path with FILE_SHARE_DELETE, which os.ReadFile does not set. Without
// it, opening fails with a sharing violation while another process renames the file.
func readShared(path string) ([]byte, error) {
	file, err := os.OpenInRoot(filepath.Dir(path), filepath.Base(path))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}
