// Package resourcetest helps test resource types against real servers.
package resourcetest

import (
	"os"
	"os/exec"
	"testing"
)

// Need returns the path of a program, looking in /usr/sbin too. If it is not installed
// the test is skipped, except under CI, which installs them all.
func Need(t testing.TB, program, debianPackage string) string {
	t.Helper()
	for _, name := range []string{program, "/usr/sbin/" + program} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	Skip(t, program+" is not installed; its package is "+debianPackage)
	return ""
}

// Skip skips a test that this machine cannot run, and fails it under CI.
func Skip(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(why)
	}
	t.Skip(why)
}
