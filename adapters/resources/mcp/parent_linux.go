package mcp

import "syscall"

// dieWithParent has the kernel end the program, though not its children, with the thread that started it.
func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
