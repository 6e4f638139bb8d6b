package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"deputy/core/say"
	"deputy/memory"
	"deputy/storage"
)

func (a *app) memoryCommand() *cobra.Command {
	m := &memoryApp{app: a}
	cmd := &cobra.Command{
		Use:     "memory",
		Short:   "See and change what a bot remembers in a channel or of a person",
		Example: "  deputy memory list --channel ops\n  deputy memory import --channel ops notes.md\n  deputy memory list --person ana",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.PersistentFlags().StringVar(&m.channel, "channel", "", "a channel's `NAME` or address")
	cmd.PersistentFlags().BoolVar(&m.global, "global", false, "the memory that the channel's bot has in all its work, not the channel's own")
	cmd.PersistentFlags().StringVar(&m.person, "person", "", "the profile of this `NAME` or account, as the channel's bot or else the default bot has it")
	cmd.MarkFlagsMutuallyExclusive("global", "person")
	cmd.AddCommand(m.listCommand(), m.searchCommand(), m.addCommand(), m.importCommand(), m.exportCommand(), m.forgetCommand())
	return cmd
}

// listedEntry is an entry as list and search show it. Its id is its number, unless it came with one.
type listedEntry struct {
	memory.Record
	Number int64 `json:"number"`
}

func listEntries(found []storage.Memory, asJSON bool, empty string) error {
	rows := make([]listedEntry, len(found))
	for i, m := range found {
		rows[i] = listedEntry{memory.RecordOf(m), m.ID}
		rows[i].ID = cmp.Or(m.ExternalID, strconv.FormatInt(m.ID, 10))
	}
	return list(rows, asJSON, empty, "ID DATE AUTHOR SOURCE TEXT", func(e listedEntry) []string {
		source := string(e.Source)
		if e.Pinned {
			source += ", pinned"
		}
		if e.Outside != "" {
			source += ", outside"
		}
		return []string{e.ID, e.Time.Format(time.DateOnly), e.Author, source, say.Clip(strings.Join(strings.Fields(e.Text), " "), 200)}
	})
}

func (m *memoryApp) listCommand() *cobra.Command {
	filter, asJSON := storage.MemoryFilter{Outside: true}, false
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the entries, newest first",
		Example: "  deputy memory list --channel ops\n  deputy memory list --channel ops --episodes --limit 20 --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if filter.Limit < 0 {
				return errors.New("--limit cannot be negative")
			}
			return m.open(cmd.Context(), func(at *memoryPlace) error {
				found, err := storage.Get(cmd.Context(), at.store, func(tx *storage.Tx) ([]storage.Memory, error) { return tx.Memories(at.partition, filter) })
				if err != nil {
					return err
				}
				return listEntries(found, asJSON, "There are no entries.")
			})
		},
	}
	cmd.Flags().IntVar(&filter.Limit, "limit", 0, "show at most `N` (default: all)")
	cmd.Flags().BoolVar(&filter.Episodes, "episodes", false, "include the episodes of past runs")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func (m *memoryApp) searchCommand() *cobra.Command {
	var q memory.Query
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "search WORDS...",
		Short:   "Rank the channel's and the bot's global entries as a run would",
		Example: "  deputy memory search --channel ops when do we deploy\n  deputy memory search --channel ops --json --limit 3 billing-api",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if q.Text = strings.Join(args, " "); q.Limit < 1 || q.Limit > maxSearched {
				return fmt.Errorf("--limit must be between 1 and %d", maxSearched)
			}
			return m.open(cmd.Context(), func(at *memoryPlace) error {
				defer at.meter.Close(cmd.Context())
				q.Meaning = m.embedder(at.config).Meaning(cmd.Context(), at.meter, q.Text, at.labels.LocalOnly)
				found, err := storage.Get(cmd.Context(), at.store, func(tx *storage.Tx) ([]storage.Memory, error) {
					return memory.Search(tx, []storage.Partition{at.partition, storage.GlobalPartition(at.partition.Bot)}, q)
				})
				if err != nil {
					return err
				}
				return listEntries(found, asJSON, "No entry matches that.")
			})
		},
	}
	cmd.Flags().IntVar(&q.Limit, "limit", 10, "show at most `N`")
	cmd.Flags().BoolVar(&q.Episodes, "episodes", false, "include the episodes of past runs")
	cmd.Flags().BoolVar(&q.Outside, "outside", false, "include outside content that nobody has confirmed")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

const maxSearched = 10000

func (m *memoryApp) addCommand() *cobra.Command {
	entry, expires := storage.Memory{Source: storage.FromPerson}, ""
	cmd := &cobra.Command{
		Use:     "add TEXT...",
		Short:   "Add an entry",
		Example: "  deputy memory add --channel ops We deploy on Tuesdays\n  deputy memory add --channel ops --pin --expires 2030-01-01 'Deploys are frozen'",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return m.open(cmd.Context(), func(at *memoryPlace) (err error) {
				if expires != "" {
					if entry.ExpiresAt, err = memory.ParseTime(expires, at.config.Timezone); err != nil {
						return fmt.Errorf("--expires: %w", err)
					} else if time.Until(entry.ExpiresAt) <= 0 {
						return errors.New("--expires is in the past")
					}
				}
				entry.Text, entry.Labels = strings.Join(args, " "), at.labels
				added, err := storage.Get(cmd.Context(), at.store, func(tx *storage.Tx) (int, error) { return memory.Add(tx, at.partition, &entry) })
				if err == nil {
					fmt.Printf([]string{"That is entry %d already.\n", "Added as entry %d.\n"}[added], entry.ID)
				}
				return err
			})
		},
	}
	cmd.Flags().StringVar(&entry.AuthorName, "author", "", "who says so")
	cmd.Flags().StringVar(&entry.Topic, "topic", "", "what it is about")
	cmd.Flags().BoolVar(&entry.Pinned, "pin", false, "put it in every run, whatever the words")
	cmd.Flags().StringVar(&expires, "expires", "", "forget it at this `TIME`, such as 2030-01-01")
	return cmd
}

func (m *memoryApp) importCommand() *cobra.Command {
	var markdown bool
	cmd := &cobra.Command{
		Use:     "import [FILE]",
		Short:   "Add entries from JSON Lines or Markdown notes: all, or none if a line is bad",
		Long:    "Add entries from a file or standard input. Each line is a JSON object with text, and optionally id, author and time.\nA file named *.md is read as Markdown notes. What is there already is not added again.",
		Example: "  deputy memory import --channel ops history.jsonl\n  deputy memory import --channel ops MEMORY.md",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return m.open(cmd.Context(), func(at *memoryPlace) error {
				name := append(args, "-")[0]
				records, err := readRecords(name, markdown, at.config.Timezone)
				if err != nil {
					return fmt.Errorf("nothing was imported from %s: %w", name, err)
				}
				added, err := storage.Get(cmd.Context(), at.store, func(tx *storage.Tx) (int, error) { return memory.Import(tx, at.partition, at.labels, records) })
				if err == nil {
					fmt.Printf("Imported: %d. Already there or expired: %d.\n", added, len(records)-added)
				}
				return err
			})
		},
	}
	cmd.Flags().BoolVar(&markdown, "markdown", false, "read Markdown notes, whatever the file's name")
	return cmd
}

func readRecords(name string, markdown bool, zone *time.Location) ([]memory.Record, error) {
	var from io.Reader = os.Stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		from = file
	}
	if markdown || slices.Contains([]string{".md", ".markdown"}, strings.ToLower(filepath.Ext(name))) {
		return memory.ReadMarkdown(from)
	}
	return memory.ReadLines(from, zone)
}

func (m *memoryApp) exportCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "export",
		Short:   "Print every entry as JSON Lines, oldest first",
		Example: "  deputy memory export --channel ops > ops.jsonl",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return m.open(cmd.Context(), func(at *memoryPlace) error {
				records, err := storage.Get(cmd.Context(), at.store, func(tx *storage.Tx) ([]memory.Record, error) { return memory.Export(tx, at.partition) })
				out := bufio.NewWriter(os.Stdout)
				encoder := json.NewEncoder(out)
				encoder.SetEscapeHTML(false)
				for i := 0; i < len(records) && err == nil; i++ {
					err = encoder.Encode(records[i])
				}
				return cmp.Or(err, out.Flush())
			})
		},
	}
}

func (m *memoryApp) forgetCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "forget ID...",
		Short:   "Delete entries with their history, and keep them from being learned again",
		Long:    "Delete entries by the ids that list and search show. '#12' always means the entry with the number 12.",
		Example: "  deputy memory forget --channel ops 12 15",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return m.open(cmd.Context(), func(at *memoryPlace) error { return at.forget(cmd.Context(), args) })
		},
	}
}

func (at *memoryPlace) forget(ctx context.Context, ids []string) error {
	report, err := storage.Get(ctx, at.store, func(tx *storage.Tx) (report string, _ error) {
		for _, id := range ids {
			entry, err := at.entryNamed(tx, id)
			if err == nil {
				_, err = memory.Forget(tx, at.partition, entry.ID)
			}
			if err != nil {
				return "", fmt.Errorf("nothing was forgotten: %q: %w", id, err)
			}
			report += "Forgotten: " + say.Reveal(say.Clip(entry.Text, 200)) + "\n"
		}
		return report, nil
	})
	if err == nil {
		fmt.Print(report)
	}
	return err
}
