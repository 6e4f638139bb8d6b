package files

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"
)

// What is made is private to the gateway's user.
const (
	folderMode = 0o700
	fileMode   = 0o600
)

const (
	errLink      refusal = "is, or leads through, a symbolic link; links are not followed"
	errSpecial   refusal = "is neither a plain file nor a folder"
	errFolder    refusal = "is a folder, not a file"
	errNotFolder refusal = "has a file where a folder is needed"
	errChanging  refusal = "changed while it was being opened; try again"
)

// within opens the folder that holds a path and hands it to do, with the path's last name.
// os.Root alone would follow a link that stays inside it, and so lead around a path constraint.
func within(folder *os.Root, path string, create bool, do func(*os.Root, string) (any, error)) (any, error) {
	name, rest, deeper := strings.Cut(path, "/")
	if !deeper {
		return do(folder, name)
	}
	if create {
		if err := makeFolder(folder, name); err != nil {
			return nil, err
		}
	}
	child, err := openFolder(folder, name)
	if err != nil {
		return nil, err
	}
	defer child.Close()
	return within(child, rest, create, do)
}

func makeFolder(parent *os.Root, name string) error {
	switch err := parent.Mkdir(name, folderMode); {
	case errors.Is(err, fs.ErrExist):
		return nil
	case err != nil:
		return err
	}
	return syncFolder(parent)
}

// inspect describes a plain file or a folder, and refuses anything else without opening it.
func inspect(folder *os.Root, name string) (fs.FileInfo, error) {
	info, err := folder.Lstat(name)
	switch {
	case err != nil:
		return nil, err
	case info.Mode()&fs.ModeSymlink != 0:
		return nil, errLink
	case !info.IsDir() && !info.Mode().IsRegular():
		return nil, errSpecial
	}
	return info, nil
}

// openFolder opens the very folder that it inspected, whatever is swapped in meanwhile.
func openFolder(parent *os.Root, name string) (*os.Root, error) {
	seen, err := inspect(parent, name)
	if err != nil {
		return nil, err
	}
	if !seen.IsDir() {
		return nil, errNotFolder
	}
	// With "/." the name is opened as a directory, which cannot block as a FIFO would.
	folder, err := parent.OpenRoot(name + "/.")
	if err != nil {
		return nil, err
	}
	if opened, err := folder.Stat("."); err != nil || !os.SameFile(seen, opened) {
		folder.Close()
		return nil, errChanging
	}
	return folder, nil
}

// openFile does the same for a plain file. It looks again when a write has just replaced the file.
func openFile(folder *os.Root, name string) (file *os.File, size int64, err error) {
	for range 20 {
		seen, err := inspect(folder, name)
		if err != nil {
			return nil, 0, err
		}
		if seen.IsDir() {
			return nil, 0, errFolder
		}
		file, err := folder.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return nil, 0, err
		}
		if opened, err := file.Stat(); err == nil && os.SameFile(seen, opened) && opened.Mode().IsRegular() {
			return file, opened.Size(), nil
		}
		file.Close()
	}
	return nil, 0, errChanging
}

// syncFolder makes a change to a folder's entries survive a power cut.
func syncFolder(folder *os.Root) error {
	file, err := folder.Open(".")
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}
