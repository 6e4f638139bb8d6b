package files

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"deputy/core/tool"
)

// draftPrefix starts the name of a file that is still being written.
const draftPrefix = ".deputy-draft-"

type entry struct {
	Name string `json:"name"`
	// Type is "file", "folder" or "other".
	Type  string `json:"type"`
	Bytes int64  `json:"bytes,omitempty"`
}

// listingBytes bounds one page of a listing.
const listingBytes = 32_000

type listing struct {
	Entries    []entry `json:"entries"`
	NextOffset int64   `json:"next_offset,omitempty"`
}

func list(parent *os.Root, name string, args arguments) (any, error) {
	folder, err := openFolder(parent, name)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	file, err := folder.Open(".")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	names, err := file.Readdirnames(0)
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	result, room := listing{Entries: []entry{}}, listingBytes
	for i := args.Offset; i < int64(len(names)); i++ {
		if strings.HasPrefix(names[i], draftPrefix) {
			continue
		}
		e := entry{Name: names[i], Type: "other"}
		switch info, err := inspect(folder, e.Name); {
		case err != nil:
		case info.IsDir():
			e.Type = "folder"
		default:
			e.Type, e.Bytes = "file", info.Size()
		}
		if room -= len(tool.Encode(e)) + 1; room < 0 {
			result.NextOffset = i
			break
		}
		result.Entries = append(result.Entries, e)
	}
	return result, nil
}

type page struct {
	Content    string `json:"content"`
	Bytes      int64  `json:"bytes"`
	NextOffset int64  `json:"next_offset,omitempty"`
}

func read(folder *os.Root, name string, args arguments) (any, error) {
	file, size, err := openFile(folder, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if args.Offset > size {
		return nil, refusal(fmt.Sprintf("has only %d bytes, so the offset is past its end", size))
	}
	// The spare bytes complete the characters, and show the mask the secrets, at both ends.
	margin := int64(args.mask.Margin())
	before := min(args.Offset, margin)
	data, err := io.ReadAll(io.NewSectionReader(file, args.Offset-before, before+tool.MaxResultBytes+2*utf8.UTFMax+margin))
	if err != nil {
		return nil, err
	}
	text, from := string(data), min(int(before), len(data))
	for last := min(len(text), from+utf8.UTFMax-1); args.Offset > 0 && from < last && !utf8.RuneStart(text[from]); {
		from++
	}
	content := tool.Fit(text[from:], tool.MaxResultBytes)
	if !utf8.ValidString(content) || strings.Contains(content, "\x00") {
		return nil, refusal(fmt.Sprintf("is a binary file of %d bytes; only UTF-8 text can be read", size))
	}
	result := page{Content: args.mask.Part(text, from, from+len(content)), Bytes: size}
	if end := args.Offset - before + int64(from+len(content)); end < size {
		result.NextOffset = end
	}
	return result, nil
}

type written struct {
	Path  string `json:"path"`
	Bytes int    `json:"bytes"`
}

// write renames a finished draft into place, so that a reader or a crash sees the old file or the new.
func write(folder *os.Root, name string, args arguments) (any, error) {
	mode := fs.FileMode(fileMode)
	switch old, err := inspect(folder, name); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, err
	case old.IsDir():
		return nil, errFolder
	default:
		mode = old.Mode().Perm()
	}
	if strings.Contains(args.Path, draftPrefix) {
		return nil, refusal("has a reserved name")
	}
	draft := draftPrefix + rand.Text()
	file, err := folder.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return nil, err
	}
	_, err = file.WriteString(args.Content)
	if err = errors.Join(err, file.Chmod(mode), file.Sync(), file.Close()); err == nil {
		err = folder.Rename(draft, name)
	}
	if err != nil {
		return nil, errors.Join(err, folder.Remove(draft))
	}
	return written{args.Path, len(args.Content)}, confirm(folder)
}

type deleted struct {
	Path string `json:"deleted"`
}

func remove(folder *os.Root, name string, args arguments) (any, error) {
	if name == "." {
		return nil, refusal("is the root, which cannot be deleted")
	}
	if _, err := inspect(folder, name); err != nil {
		return nil, err
	}
	switch err := folder.Remove(name); {
	case errors.Is(err, syscall.ENOTEMPTY):
		return nil, refusal("is a folder that is not empty")
	case err != nil:
		return nil, err
	}
	return deleted{args.Path}, confirm(folder)
}

func confirm(folder *os.Root) error {
	if err := syncFolder(folder); err != nil {
		return fmt.Errorf("%w: %s", errUnsynced, cause(err))
	}
	return nil
}
