//go:build unix

package subprocess

import (
	"os/exec"
	"syscall"
)

// startProcessGroup starts command in a new session, which has no controlling terminal and its own
// process group. The caller must call killGroup once, after command.Wait.
func startProcessGroup(command *exec.Cmd) (killGroup func(), err error) {
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	setParentDeathSignal(command.SysProcAttr)
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	return func() { _ = command.Cancel() }, command.Start() // ESRCH means that the group is empty
}
