// Package transfer moves a bot to another gateway, through a file.
//
// The file is gzipped JSON Lines: a stamp, a Header, and then the bot's memory in pages. It holds no row's
// id that the target relies on: channels go by address, and people by account.
package transfer

import (
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"deputy/core/chat"
	"deputy/storage"
)

const (
	formatName    = "deputy-bot"
	formatVersion = 1
	// maxLineBytes bounds what one line, a page of entries, may unpack to.
	maxLineBytes = 128 << 20
)

var errDamaged = errors.New("the file is damaged, or was not written by deputy export")

// stamp is the first line in every version of the format.
type stamp struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

// Header is all of a file but the memory.
type Header struct {
	ID         string                `json:"id"`
	Generation int                   `json:"generation"`
	State      storage.IdentityState `json:"state"`
	Terms      Terms                 `json:"terms"`
	Schedules  []schedule            `json:"schedules,omitempty"`
	// Secrets is an age file under a passphrase, or empty.
	Secrets []byte `json:"secrets,omitempty"`
}

// page is a part of one partition. A partition's pages are adjacent, and its tombstones are on the last.
type page struct {
	Kind       storage.PartitionKind `json:"kind"`
	Channel    chat.Address          `json:"channel,omitempty"`
	Person     *person               `json:"person,omitempty"`
	Resource   string                `json:"resource,omitempty"`
	Entries    []entry               `json:"entries,omitempty"`
	Tombstones []tombstone           `json:"tombstones,omitempty"`
}

type tombstone struct {
	Digest string   `json:"digest"`
	Terms  []string `json:"terms"`
}

// entry has an ID only so that SupersededBy can name it.
type entry struct {
	ID           int64                `json:"id"`
	SupersededBy int64                `json:"superseded_by,omitempty"`
	Text         string               `json:"text"`
	Topic        string               `json:"topic,omitempty"`
	Source       storage.MemorySource `json:"source"`
	ExternalID   string               `json:"external_id,omitempty"`
	AuthorName   string               `json:"author_name,omitempty"`
	Author       *person              `json:"author,omitempty"`
	Channel      chat.Address         `json:"channel,omitempty"`
	Conversation *conversation        `json:"conversation,omitempty"`
	Outside      string               `json:"outside,omitempty"`
	LocalOnly    bool                 `json:"local_only,omitempty"`
	Pinned       bool                 `json:"pinned,omitempty"`
	Confirmed    bool                 `json:"confirmed,omitempty"`
	ExpiresAt    time.Time            `json:"expires_at,omitzero"`
	CreatedAt    time.Time            `json:"created_at"`
}

type conversation struct {
	Channel chat.Address `json:"channel"`
	Thread  string       `json:"thread,omitempty"`
}

// File is an export that has been read once to its end and found whole.
type File struct {
	Header
	source  io.ReadSeeker
	secrets []credential
}

// Open checks a file's version and checksum. The source must stay open while the File is used.
func Open(source io.ReadSeeker) (*File, error) {
	f := &File{source: source}
	if err := f.read(&f.Header, func(*page) error { return nil }); err != nil {
		return nil, err
	}
	if f.ID == "" || len(f.Terms.Line) == 0 || slices.ContainsFunc(f.Terms.Line, func(b bot) bool { return b.Name == "" }) {
		return nil, errDamaged
	}
	return f, nil
}

func (f *File) read(header *Header, visit func(*page) error) error {
	if _, err := f.source.Seek(0, io.SeekStart); err != nil {
		return err
	}
	text, err := gzip.NewReader(f.source)
	if err != nil {
		return fmt.Errorf("%w: it is not gzipped", errDamaged)
	}
	line, count := &io.LimitedReader{R: text}, 0
	lines := json.NewDecoder(line)
	next := func(into any) error {
		line.N, count = maxLineBytes, count+1
		if err := lines.Decode(into); line.N == 0 {
			return fmt.Errorf("%w: line %d is longer than %d MiB", errDamaged, count, maxLineBytes>>20)
		} else if err != nil {
			return fmt.Errorf("%w: line %d: %w", errDamaged, count, err)
		}
		return nil
	}
	var s stamp
	switch err := next(&s); {
	case err != nil || s.Format != formatName:
		return cmp.Or(err, errDamaged)
	case s.Version > formatVersion:
		return fmt.Errorf("the file is in format %d, from a newer Deputy, and this one reads format %d; upgrade it", s.Version, formatVersion)
	}
	lines.DisallowUnknownFields() // An unknown field could be a limit.
	if err := next(header); err != nil {
		return err
	}
	for {
		var p page
		if err := next(&p); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := visit(&p); err != nil {
			return err
		}
	}
}
