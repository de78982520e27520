package subprocess

import (
	"os/exec"
	"unsafe"

	"golang.org/x/sys/windows"
)

// startProcessGroup starts command in a job object, whose processes are killed when its handle
// is closed. The caller must call killGroup once, after command.Wait.
func startProcessGroup(command *exec.Cmd) (killGroup func(), err error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	killGroup = func() { _ = windows.CloseHandle(job) }
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		killGroup()
		return nil, err
	}
	if err = assignToJob(job, command.Process.Pid); err != nil {
		_ = command.Process.Kill()
		_ = command.Wait()
		killGroup()
		return nil, err
	}
	return killGroup, nil
}

func assignToJob(job windows.Handle, processID int) error {
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, uint32(processID))
	if err != nil {
		return err
	}
	defer windows.CloseHandle(process)
	return windows.AssignProcessToJobObject(job, process)
}
