package logs

import (
	"math"
	"os"

	"golang.org/x/sys/windows"
)

// accessMode includes read access, which LockFileEx requires of an append-only handle.
const accessMode = os.O_RDWR

// appendLine writes line under a lock, because a network file system or Wine may implement
// FILE_APPEND_DATA as a seek and a write. The locked byte is past any real end of file,
// so readers are not blocked. If locking fails, the line is written without the lock.
func appendLine(file *os.File, line []byte) error {
	handle := windows.Handle(file.Fd())
	lockRange := windows.Overlapped{OffsetHigh: math.MaxInt32}
	if windows.LockFileEx(handle, windows.LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, &lockRange) == nil {
		defer func() { _ = windows.UnlockFileEx(handle, 0, 1, 0, &lockRange) }() // closing the file also unlocks it
	}
	_, err := file.Write(line)
	return err
}
