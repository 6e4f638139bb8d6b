package mcp

import (
	"os"
	"os/exec"
	"syscall"
)

// ownGroup keeps Ctrl-C from reaching cmd.
func ownGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// killGroup reaches only the leader.
func killGroup(leader *os.Process) { _ = leader.Kill() }
