package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"deputy/core/host"
	"deputy/core/ops"
	"deputy/core/say"
	"deputy/storage"
)

// attend opens the database for a command, whether or not a gateway is running on it.
func (a *app) attend(ctx context.Context, work func(h *host.Host) error) (err error) {
	c, err := a.load(true)
	if err != nil {
		return err
	}
	db, err := a.openDatabase(ctx, c)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.close()) }()
	bot, err := storage.Get(ctx, db.Store, func(tx *storage.Tx) (*storage.Bot, error) { return tx.BotNamed("") })
	if err != nil {
		return err
	}
	if bot == nil {
		return fmt.Errorf("no gateway has served the workspace %s from this database yet; start or reload one first, or name its --config and --data-dir", c.Workspace)
	}
	h, err := hostFor(ctx, db.Store, c)
	if err != nil {
		return err
	}
	return work(h)
}

// operate runs an operation in one transaction, as the operator.
func operate[T any](ctx context.Context, a *app, work func(o ops.Ops) (T, error)) (result T, err error) {
	err = a.attend(ctx, func(h *host.Host) (err error) {
		result, err = storage.Get(ctx, h.Store, func(tx *storage.Tx) (T, error) { return work(ops.Ops{Tx: tx, Host: h, Actor: ops.Operator}) })
		return err
	})
	return result, err
}

// tell is operate for an operation that answers with a sentence.
func (a *app) tell(ctx context.Context, work func(o ops.Ops) (string, error)) error {
	sentence, err := operate(ctx, a, work)
	if err == nil {
		fmt.Println(sentence)
	}
	return err
}

func printJSON[T any](value T) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// list prints rows as JSON, or as a table of their cells.
func list[T any](rows []T, asJSON bool, empty, header string, cells func(T) []string) error {
	if asJSON {
		return printJSON(append([]T{}, rows...))
	}
	if len(rows) == 0 {
		fmt.Println(empty)
		return nil
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.ReplaceAll(header, " ", "\t"))
	for _, row := range rows {
		line := cells(row)
		for i, cell := range line {
			line[i] = say.Reveal(cell)
		}
		fmt.Fprintln(table, strings.Join(line, "\t"))
	}
	return table.Flush()
}
