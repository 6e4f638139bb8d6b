package private

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
)

const (
	systemSettings = ""

	createNoWindow   = 0x08000000
	sharingViolation = syscall.Errno(32)
)

func shortTempDir() string { return os.TempDir() }

// detach gives cmd a hidden console of its own, which Ctrl-C does not reach.
func (account) detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP | createNoWindow}
}

// lockForChild returns errHeld, or a file that nobody else can open until it is
// closed here and in every process that inherited it.
func lockForChild(path string) (*os.File, error) {
	name, err := syscall.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	handle, err := syscall.CreateFile(name, syscall.GENERIC_READ, 0, nil, syscall.OPEN_ALWAYS, syscall.FILE_ATTRIBUTE_NORMAL, 0)
	if errors.Is(err, sharingViolation) {
		return nil, errHeld
	} else if err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return os.NewFile(uintptr(handle), path), nil
}

// interrupt sends SIGINT to a postmaster, if it is still there, through the
// pipe with which Postgres emulates signals.
func interrupt(pid int) error {
	pipe, err := os.OpenFile(fmt.Sprintf(`\\.\pipe\pgsignal_%d`, pid), os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	_, err = pipe.Write([]byte{byte(syscall.SIGINT)})
	return errors.Join(err, pipe.Close())
}

// makePrivate leaves the folder with the access list that it inherits, which in
// a user's profile admits no other user.
func makePrivate(string) error { return nil }

// syncDir does nothing, since Windows cannot flush a folder.
func syncDir(string) error { return nil }
