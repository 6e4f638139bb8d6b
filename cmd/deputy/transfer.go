package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"deputy/core/host"
	"deputy/core/ops"
	"deputy/core/transfer"
	"deputy/storage"
)

const shortestPassphrase = 12

func (a *app) transferCommands() []*cobra.Command {
	var secrets, noSecrets, replace bool
	export := &cobra.Command{
		Use:     "export BOT FILE",
		Short:   "Write a bot's identity, grants and memory to a new file, for another gateway",
		Example: "  deputy export ops ops.bot\n  deputy export ops ops.bot --secrets < passphrase.txt",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.exportBot(cmd.Context(), args[0], args[1], secrets)
		},
	}
	export.Flags().BoolVar(&secrets, "secrets", false, "add the secrets of the bot's resources, under the passphrase on standard input")
	load := &cobra.Command{
		Use:     "import FILE",
		Short:   "Take in a bot that another gateway exported",
		Example: "  deputy import ops.bot\n  deputy import ops.bot --replace-secrets < passphrase.txt",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.importBot(cmd.Context(), args[0], !noSecrets, replace); err != nil {
				return fmt.Errorf("%s was not imported: %w", args[0], err)
			}
			return nil
		},
	}
	load.Flags().BoolVar(&noSecrets, "no-secrets", false, "leave the file's secrets out, and ask for no passphrase")
	load.Flags().BoolVar(&replace, "replace-secrets", false, "overwrite secrets that have the same name and another value")
	load.MarkFlagsMutuallyExclusive("no-secrets", "replace-secrets")
	return []*cobra.Command{export, load}
}

func readPassphrase(ctx context.Context, prompt string) (string, error) {
	if term.IsTerminal(int(os.Stdin.Fd())) {
		fmt.Fprintln(os.Stderr, prompt)
	}
	return readSecret(ctx)
}

func choosePassphrase(ctx context.Context) (string, error) {
	passphrase, err := readPassphrase(ctx, "Choose a passphrase for the secrets.")
	if err == nil && utf8.RuneCountInString(passphrase) < shortestPassphrase {
		return "", fmt.Errorf("give a passphrase of at least %d characters on standard input", shortestPassphrase)
	}
	if err != nil || !term.IsTerminal(int(os.Stdin.Fd())) {
		return passphrase, err
	}
	again, err := readPassphrase(ctx, "Type it again.")
	if err == nil && again != passphrase {
		err = errors.New("the passphrases differ")
	}
	return passphrase, err
}

func (a *app) exportBot(ctx context.Context, name, path string, secrets bool) (err error) {
	var passphrase string
	if secrets {
		if passphrase, err = choosePassphrase(ctx); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	moved, err := operate(ctx, a, func(o ops.Ops) (transfer.Moved, error) {
		if err := file.Truncate(0); err != nil { // The transaction may be a repeat.
			return transfer.Moved{}, err
		}
		out := &weighed{Writer: io.NewOffsetWriter(file, 0)}
		defer advancing("Exporting", out.String)()
		return transfer.Export(o, name, passphrase, out)
	})
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	fmt.Printf("Exported %s to %s (%s).\nThe bot is unchanged here. Its notes are in the file unencrypted.\n", name, path, moved)
	return nil
}

func (a *app) importBot(ctx context.Context, path string, secrets, replace bool) (err error) {
	source, err := follow(path)
	if err != nil {
		return err
	}
	defer source.file.Close()
	done := advancing("Checking the file", source.String)
	file, err := transfer.Open(source.contents())
	if done(); err != nil {
		return err
	}
	a.policyOnly = true
	c, err := a.load(true)
	if err != nil {
		return err
	}
	name := file.Terms.Name()
	if _, declared := c.Bots[name]; !declared {
		return fmt.Errorf("the config does not declare the bot %q. Add the following, and import again.\n\n%s", name, file.Terms.Snippet())
	}
	if secrets = secrets && len(file.Secrets) > 0; secrets {
		passphrase, err := readPassphrase(ctx, "The file's secrets need its passphrase.")
		if err != nil {
			return err
		}
		if err := file.Unlock(passphrase); err != nil {
			return err
		}
	}
	db, err := a.openDatabase(ctx, c)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.close()) }()
	if _, err = db.Keys().Root(ctx); err == nil && secrets {
		_, err = db.Keys().Master(ctx)
	}
	if err != nil {
		return err
	}
	h := host.New(db.Store, outline(c))
	moved, err := storage.Get(ctx, db.Store, func(tx *storage.Tx) (transfer.Moved, error) {
		source.done.Store(0) // It is read again.
		defer advancing("Importing", source.String)()
		// Declared in the same transaction, a new bot never serves without its revocations.
		bot, err := tx.BotNamed(name)
		if bot == nil && err == nil {
			err = tx.Declare(declaration(c), c.Modified)
		}
		if err != nil {
			return transfer.Moved{}, err
		}
		return file.Import(ops.Ops{Tx: tx, Host: h, Actor: ops.Operator}, replace)
	})
	return printUnless(err, "Imported %s (%s).\nIf the config has changed, reload any gateway that is running.", name, moved)
}
