// Package backup copies a whole deployment, but for its private keys, into one zip file, and puts it back.
package backup

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"deputy/storage"
	"deputy/storage/keys"
)

const manifest = "deputy-backup.json"

func tableEntry(table string) string { return "database/" + table + ".tsv" }

// Deployment is what a backup is made of, or restored into.
type Deployment struct {
	// Store comes from storage.OpenAsIs, and knows its key directory.
	Store *storage.Store
	// Files is the folder of the bots' files.
	Files string
	// Tell is given a line for each step, and for each file that is left out or moved aside.
	Tell func(format string, args ...any)
}

// records is what lies beside the keys without being secret.
func (d Deployment) records() tree {
	return tree{"records.tar", d.Store.Keys().Dir(), []string{"audit-*.checkpoints", "ssh"}, d.Tell}
}

func (d Deployment) files() tree { return tree{"files.tar", d.Files, []string{"[^.]*"}, d.Tell} }

// Write makes a backup, whether or not gateways are at work.
func (d Deployment) Write(ctx context.Context, w io.Writer) (dump storage.Dump, err error) {
	archive := zip.NewWriter(w)
	create := func(name string) (io.Writer, error) {
		return archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Now()})
	}
	// The checkpoints come before the database, so that none is ahead of its chain. The files come after, so that it knows of none that is missing.
	if err := d.records().pack(ctx, create); err != nil {
		return dump, err
	}
	d.Tell("Copying the database…")
	if dump, err = d.Store.Dump(ctx, func(table string) (io.Writer, error) { return create(tableEntry(table)) }); err != nil {
		return dump, err
	}
	d.Tell("Copying the bots' files…")
	if err := d.files().pack(ctx, create); err != nil {
		return dump, err
	}
	entry, err := create(manifest)
	if err != nil {
		return dump, err
	}
	return dump, errors.Join(json.NewEncoder(entry).Encode(dump), archive.Close())
}

// maxManifestBytes bounds the one part of a backup that is held in memory.
const maxManifestBytes = 16 << 20

// Backup is a backup file, and its description.
type Backup struct {
	storage.Dump
	archive *zip.Reader
}

// Open reads a backup's description.
func Open(file *io.SectionReader) (*Backup, error) {
	archive, err := zip.NewReader(file, file.Size())
	if err != nil {
		return nil, err
	}
	text, err := archive.Open(manifest)
	if err != nil {
		return nil, err
	}
	defer text.Close()
	b, limited := &Backup{archive: archive}, &io.LimitedReader{R: text, N: maxManifestBytes}
	if err = json.NewDecoder(limited).Decode(&b.Dump); err != nil && limited.N == 0 {
		err = fmt.Errorf("its description is larger than %d MiB", maxManifestBytes>>20)
	}
	return b, err
}

// ErrOccupied means that a restore would take the place of something, and was not asked to.
var ErrOccupied = errors.New("nothing was restored")

// Restore puts a backup in place, with its keys if any are given. All that can be wrong with the backup shows before anything is replaced.
func (d Deployment) Restore(ctx context.Context, b *Backup, set keys.Set, replace bool) error {
	if err := d.Store.MayLoad(ctx, b.Dump, replace); errors.Is(err, storage.ErrOccupied) {
		return fmt.Errorf("%w: %w", ErrOccupied, err)
	} else if err != nil {
		return err
	}
	trees := []tree{d.records(), d.files()}
	for _, t := range trees {
		if present := t.present(); len(present) > 0 && !replace {
			return fmt.Errorf("%w: %s already holds %s", ErrOccupied, t.dir, present[0])
		}
	}
	d.Tell("Unpacking the bots' files…")
	var unpacked []staged
	for _, t := range trees {
		s, err := t.stage(ctx, b.archive)
		defer s.discard()
		if err != nil {
			return fmt.Errorf("unpack %s: %w", t.entry, err)
		}
		unpacked = append(unpacked, s)
	}
	if err := d.Store.Keys().Keep(set); err != nil {
		return err
	}
	d.Tell("Loading the database…")
	if err := d.Store.Load(ctx, b.Dump, replace, func(table string) (io.ReadCloser, error) { return b.archive.Open(tableEntry(table)) }); err != nil {
		return fmt.Errorf("nothing was restored: %w", err)
	}
	for _, s := range unpacked {
		if err := s.install(); err != nil {
			return fmt.Errorf("the database is restored, but not all files; mend this and restore again: %w", err)
		}
	}
	return d.Store.Do(context.WithoutCancel(ctx), func(tx *storage.Tx) error {
		tx.Audit(storage.Audit{Kind: storage.AuditConfig, Detail: storage.Detail{Outcome: "restored", Note: "from the backup of " + b.At.UTC().Format(time.RFC3339)}})
		return nil
	})
}
