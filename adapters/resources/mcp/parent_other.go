//go:build unix && !linux

package mcp

import "syscall"

// dieWithParent leaves the program to notice that its input has ended.
func dieWithParent(*syscall.SysProcAttr) {}
