//go:build unix

package private

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// systemSettings keeps shared memory out of /dev/shm, where the account's other
// processes could open it and a crash would leave it behind.
const systemSettings = "dynamic_shared_memory_type = mmap\n"

// shortTempDir ignores TMPDIR, which may be long and differ between processes.
func shortTempDir() string { return "/tmp" }

// detach gives cmd a session of its own, which no terminal signals.
func (a account) detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if a.borrowed {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(a.uid), Gid: uint32(a.gid)}
	}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}

// lockForChild returns errHeld, or a file that stays locked until it is closed
// here and in every process that inherited it.
func lockForChild(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, errHeld
		}
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return file, nil
}

// interrupt sends SIGINT to a postmaster, if it is still there.
func interrupt(pid int) error {
	if err := syscall.Kill(pid, syscall.SIGINT); !errors.Is(err, syscall.ESRCH) {
		return err
	}
	return nil
}

// makePrivate closes a folder to others. It refuses one that belongs to another user.
func makePrivate(dir string) error {
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if owner := int(info.Sys().(*syscall.Stat_t).Uid); owner != os.Geteuid() {
		return fmt.Errorf("%s belongs to user %d: run Deputy as that user, or choose another --data-dir", dir, owner)
	}
	return os.Chmod(dir, 0o700)
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
