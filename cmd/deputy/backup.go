package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"deputy/cmd/internal/config"
	"deputy/core/backup"
	"deputy/core/ops"
	"deputy/core/secret"
	"deputy/storage"
	"deputy/storage/keys"
)

func (a *app) backupCommands() []*cobra.Command {
	var keyFile string
	var replace bool
	save := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the database and the bots' files into a new file, while the gateway runs or not",
		Long: "Copy the database of every workspace, the bots' files and the audit checkpoints into a new zip file. " +
			"The private keys are never in it: --keys writes them to another file, which belongs in another place. The config is not copied.",
		Example: "  deputy backup deputy.zip --keys deputy-keys.env\n  deputy backup /backups/deputy-$(date +%F).zip",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withDeployment(cmd.Context(), func(d backup.Deployment) error {
				err := writeBackup(cmd.Context(), d, args[0], keyFile)
				if err == nil && a.configPath != "" {
					fmt.Printf("The config is not in it. Keep a copy of %s too.\n", a.configPath)
				}
				return err
			})
		},
	}
	save.Flags().StringVar(&keyFile, "keys", "", "new `FILE` for the private keys")
	restore := &cobra.Command{
		Use:     "restore FILE",
		Short:   "Put a backup in place, while no gateway runs",
		Long:    "Put a backup in the database and the data directory that the config and --data-dir name. They must be unused, unless you give --replace.",
		Example: "  deputy restore deputy.zip --keys deputy-keys.env\n  deputy restore deputy.zip --replace",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.restoreBackup(cmd.Context(), args[0], keyFile, replace)
		},
	}
	restore.Flags().StringVar(&keyFile, "keys", "", "`FILE` with the private keys, unless this machine has them")
	restore.Flags().BoolVar(&replace, "replace", false, "discard what the database holds now, and move the present files aside")
	return []*cobra.Command{save, restore}
}

func (a *app) withDeployment(ctx context.Context, work func(backup.Deployment) error) (err error) {
	if a.workspace != "" {
		return errors.New("a backup holds every workspace, so leave out --workspace; `deputy export` copies one bot")
	}
	c, err := a.load(true)
	if err != nil {
		return err
	}
	db, err := a.reachDatabase(ctx, c, func(_ context.Context, url string) (*storage.Store, error) { return storage.OpenAsIs(url) })
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.close()) }()
	return work(backup.Deployment{Store: db.Store, Files: filepath.Join(a.dataDir, config.FilesFolder), Tell: remark})
}

func writeBackup(ctx context.Context, d backup.Deployment, path, keyFile string) error {
	var dump storage.Dump
	write := func(w io.Writer) (err error) {
		out := &weighed{Writer: w}
		defer advancing("Backing up", out.String)()
		dump, err = d.Write(ctx, out)
		return err
	}
	if keyFile == "" {
		return printUnless(writeOnce(path, write), "Wrote %s. It holds no keys, and its secrets and audit trail need them: --keys FILE saves them.", path)
	}
	err := writeOnce(keyFile, func(keysOut io.Writer) error {
		return writeOnce(path, func(w io.Writer) error {
			if err := write(w); err != nil {
				return err
			}
			lines, err := secret.Vault{Store: d.Store, Actor: ops.Operator.Account}.Keys(ctx)
			if err != nil {
				return err
			}
			text := strings.Join(lines, "\n") + "\n"
			if _, err := keys.Match(text, dump.Marks); err != nil {
				return errors.New("the master key was rotated during the backup; make it again")
			}
			_, err = io.WriteString(keysOut, text)
			return err
		})
	})
	return printUnless(err, "Wrote %s, and the keys to %s. Keep them in different places: together they give every secret.", path, keyFile)
}

// writeOnce makes a file that only its owner can read. It overwrites none, and leaves none if write fails.
func writeOnce(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists; choose another name", path)
	} else if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func (a *app) restoreBackup(ctx context.Context, path, keyFile string, replace bool) error {
	source, err := follow(path)
	if err != nil {
		return err
	}
	defer source.file.Close()
	b, err := backup.Open(source.contents())
	if err != nil {
		return fmt.Errorf("%s is not a whole backup of Deputy: %w", path, err)
	}
	var set keys.Set
	if keyFile != "" {
		text, err := readSmallFile(keyFile)
		if err != nil {
			return err
		}
		if set, err = keys.Match(string(text), b.Marks); err != nil {
			return fmt.Errorf("%s: %w", keyFile, err)
		}
	}
	return a.withDeployment(ctx, func(d backup.Deployment) error {
		done := advancing("Restoring", source.String)
		err := d.Restore(ctx, b, set, replace)
		if done(); errors.Is(err, backup.ErrOccupied) {
			return fmt.Errorf("%w; --replace puts the backup in its place", err)
		} else if err != nil {
			return err
		}
		fmt.Printf("Restored the backup of %s. What was approved, revoked or erased since then is forgotten.\n", b.At.Local().Format(time.DateTime+" MST"))
		if err := d.Store.Keys().Has(b.Marks); err != nil {
			fmt.Printf("Warning: %v\n", err)
		}
		return nil
	})
}
