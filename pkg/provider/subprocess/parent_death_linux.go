package subprocess

import "syscall"

// setParentDeathSignal terminates the child if this process is killed. A launcher script can forward SIGTERM, but not SIGKILL.
func setParentDeathSignal(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGTERM }
