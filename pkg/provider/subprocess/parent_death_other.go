//go:build unix && !linux

package subprocess

import "syscall"

// setParentDeathSignal has no effect, because macOS has no parent death signal.
func setParentDeathSignal(*syscall.SysProcAttr) {}
