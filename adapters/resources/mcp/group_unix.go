//go:build unix

package mcp

import (
	"os"
	"os/exec"
	"syscall"
)

// ownGroup gives cmd a session, and so a process group of its own and no terminal.
func ownGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	dieWithParent(cmd.SysProcAttr)
}

func killGroup(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }
