package workspace

import (
	"os"

	"golang.org/x/sys/unix"
)

// openWithoutSymlinks fails if any component of absolutePath is a symbolic link. It makes one
// system call, where an [os.Root] makes several for each component.
func openWithoutSymlinks(absolutePath string) (*os.File, error) {
	fd, err := unix.Openat2(unix.AT_FDCWD, absolutePath, &unix.OpenHow{
		Flags: unix.O_RDONLY | unix.O_NONBLOCK | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), absolutePath), nil
}
