package private

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
)

// privateGroup is in a range that distributions leave unassigned. Linux lets
// one process look into another (its memory, its open files, its working
// folder) only if both user and group match, so this group shuts out the other
// processes of nobody.
const privateGroup = 65123

// account is who Postgres runs as. The zero value is the current user; root,
// whom Postgres refuses, borrows nobody.
type account struct {
	borrowed bool
	uid, gid int
}

func serverAccount() (account, error) {
	if os.Geteuid() != 0 {
		return account{}, nil
	}
	const waysOut = "run Deputy as an ordinary user, or set DATABASE_URL"
	if runtime.GOOS != "linux" {
		return account{}, fmt.Errorf("root can start it only on Linux: %s", waysOut)
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return account{}, fmt.Errorf("root needs the account nobody to run it as (%w): add it, %s", err, waysOut)
	}
	uid, err := strconv.Atoi(nobody.Uid)
	return account{borrowed: true, uid: uid, gid: privateGroup}, err
}

func (a account) String() string {
	if a.borrowed {
		return "the account nobody, which root runs Postgres as,"
	}
	return "this user"
}

// reach returns the path by which cmd finds dir. A borrowed account cannot pass
// through root's folders, so it is handed dir already open.
func (a account) reach(cmd *exec.Cmd, dir *os.File) string {
	if !a.borrowed {
		return dir.Name()
	}
	cmd.ExtraFiles = []*os.File{dir}
	return "/proc/self/fd/3"
}

// give makes the account the owner of all in dir, which root may have restored
// from a backup.
func (a account) give(dir string) error {
	return a.eachFile(dir, func(root *os.Root, name string, _ fs.FileInfo) error {
		return root.Lchown(name, a.uid, a.gid)
	})
}

// share lets the account read and run, but not change, the programs in dir.
func (a account) share(dir string) error {
	return a.eachFile(dir, func(root *os.Root, name string, info fs.FileInfo) error {
		if info.Mode()&fs.ModeSymlink != 0 {
			return nil
		}
		owner := info.Mode() & 0o700
		return root.Chmod(name, owner|owner&0o500>>3|owner&0o500>>6)
	})
}

// eachFile visits all in dir without following links out of it, unless the
// account is the current user, who needs no change.
func (a account) eachFile(dir string, visit func(*os.Root, string, fs.FileInfo) error) error {
	if !a.borrowed {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		return visit(root, name, info)
	})
}

// cacheDir is where downloads go. Postgres finds its own files by their real
// path, so root's cannot be in its home or its data directory.
func (a account) cacheDir() (string, error) {
	if a.borrowed {
		return "/var/cache/deputy-postgres", nil
	}
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "deputy-postgres"), err
}
