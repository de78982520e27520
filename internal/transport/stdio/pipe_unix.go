//go:build unix

package stdio

import (
	"errors"
	"io"
	"syscall"

	"golang.org/x/sys/unix"
)

func isClosedPipe(err error) bool {
	return errors.Is(err, io.ErrClosedPipe) || errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET)
}

// isReaderClosed reports, without writing, whether the other end of out is closed.
func isReaderClosed(out io.Writer) (closed bool) {
	file, ok := out.(syscall.Conn)
	if !ok {
		return false
	}
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			descriptors := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}
			_, _ = unix.Poll(descriptors, 0)
			closed = descriptors[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
		})
	}
	return closed
}
