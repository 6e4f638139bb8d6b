// Deputy-recall-bench measures how well and how fast memory is recalled, with no model, on a private Postgres of its own.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"

	"deputy/memory"
	"deputy/storage"
	"deputy/storage/private"
)

func main() {
	entries := flag.Int("entries", 0, "measure speed instead, with `N` entries in all, such as 1000000")
	channel := flag.Int("channel", 100_000, "with -entries, `N` entries in each channel")
	tools := flag.String("tools", "", "measure the tool search instead, over the descriptions in `TOOLS.json`")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "Usage: deputy-recall-bench [flags] LOCOMO.json\n       deputy-recall-bench -tools TOOLS.json REQUESTS.csv")
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() != 1 || *entries < 0 || *channel < 1 {
		flag.Usage()
		os.Exit(2)
	}
	var err error
	if *tools != "" {
		err = findTools(*tools, flag.Arg(0))
	} else {
		err = run(flag.Arg(0), *entries, min(*channel, *entries))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(path string, entries, channel int) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	conversations, err := readLoCoMo(path)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	dir, err := os.MkdirTemp("", "deputy-recall-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	server, err := private.Open(ctx, dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	store, err := storage.Open(ctx, server.URL())
	if err != nil {
		return err
	}
	defer store.Close()
	if entries > 0 {
		return bench{ctx, store}.speed(conversations, entries, channel)
	}
	return bench{ctx, store}.quality(conversations)
}

type bench struct {
	ctx   context.Context
	store *storage.Store
}

func partition(channel int) storage.Partition {
	return storage.ChannelPartition(1, storage.ChannelID(channel+1))
}

func (b bench) load(channel int, records []memory.Record) error {
	return b.store.Do(b.ctx, func(tx *storage.Tx) error {
		_, err := memory.Import(tx, partition(channel), storage.Labels{}, records)
		return err
	})
}
