package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"deputy/adapters/terminal"
	"deputy/cmd/internal/config"
	"deputy/core"
	"deputy/core/chat"
	"deputy/core/command"
	"deputy/core/host"
	"deputy/core/ops"
	"deputy/storage"
)

// Container runtimes and systemd commonly kill a process 30 s or more after SIGTERM.
const drainLimit = 25 * time.Second

func (a *app) serveCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "serve",
		Short:   "Run the gateway (the default command)",
		Long:    "Run the gateway. With no platform token it chats in the terminal. SIGTERM finishes the work in hand and stops; SIGHUP reloads the config.",
		Example: "  deputy\n  TELEGRAM_BOT_TOKEN=… OPENAI_API_KEY=… deputy\n  deputy serve --config deputy.yaml",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context()) },
	}
}

// server is a running gateway with the wiring that it runs on.
type server struct {
	*app
	*wiring
	db      database
	gateway *core.Gateway
	// down holds the last complaint of each connection that is not receiving.
	down map[chat.Connection]core.Event
}

func (a *app) serve(ctx context.Context) (err error) {
	reloads := make(chan os.Signal, 1)
	signal.Notify(reloads, syscall.SIGHUP)
	c, err := a.load(false)
	if err != nil {
		return err
	}
	s := &server{app: a, down: map[chat.Connection]core.Event{}}
	if s.wiring, err = wire(c, nil); err != nil {
		return err
	}
	if s.db, err = a.openDatabase(ctx, c); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.db.close()) }()
	if err := s.begin(ctx); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	port, err := openPort(c.Listen)
	if err != nil {
		return err
	}
	go s.db.keepUp(ctx)

	events := make(chan core.Event, 64)
	s.gateway, err = core.Start(ctx, host.New(s.db.Store, s.setup), func(e core.Event) {
		select {
		case events <- e:
		case <-ctx.Done():
		}
	})
	if err != nil {
		return err
	}
	drainPort := s.answer(port)
	defer func() {
		stop()
		draining, cancel := context.WithTimeout(context.Background(), drainLimit)
		defer cancel()
		drainPort(draining)
		s.gateway.Stop(draining)
	}()
	for s.alive() {
		select {
		case <-ctx.Done():
			fmt.Println("\nFinishing the work in hand, then stopping.")
			return nil
		case <-reloads:
			s.reload(ctx)
		case event := <-events:
			if errors.Is(event.Err, chat.ErrClosed) {
				return nil
			}
			s.announce(event)
		}
	}
	return errors.New("no platform can be used; mend the settings above and start again")
}

// begin applies the config and says what this gateway works with and what to do next.
func (s *server) begin(ctx context.Context) error {
	err := declare(ctx, s.db.Store, s.config, s.config.Modified)
	if errors.Is(err, storage.ErrSuperseded) {
		fmt.Printf("Warning: a newer config has replaced %s since it was saved, so its people, bots, channels and grants are not applied. To go back to them, save the file again or send SIGHUP.\n", s.config.Path)
	} else if err != nil {
		return fmt.Errorf("apply the config: %w", err)
	}
	if s.db.server != nil {
		fmt.Printf("Database: a private Postgres %s in %s\n", s.db.server.Version(), s.dataDir)
	} else {
		fmt.Println("Database: your own Postgres")
	}
	if s.config.Path != "" {
		fmt.Println("Config:", s.config.Path)
	}
	return s.introduce(ctx)
}

func (s *server) introduce(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(s.config.Models)) {
		fmt.Printf("Model %s: %s\n", name, describe(s.config.Models[name]))
	}
	if len(s.config.Models) == 0 {
		fmt.Println("Model: none, so only commands work. Set OPENAI_API_KEY or ANTHROPIC_API_KEY, or OPENAI_BASE_URL and DEPUTY_MODEL for a local server such as Ollama.")
	}
	if t := s.config.Transcription; t != nil {
		fmt.Println("Voice notes:", t.Model)
	}
	for _, name := range slices.Sorted(maps.Keys(s.platforms)) {
		if s.platforms[name].Posted() {
			fmt.Printf("%s posts its events to %s%s, which must be reachable over https.\n", name, config.EventsPath, name)
		}
	}
	printNotes(s.config)
	for name, err := range s.broken {
		s.announce(core.Event{Connection: name, Err: err, Final: true})
	}
	if _, ok := s.platforms[terminalConnection]; ok {
		return s.introduceTerminal(ctx)
	}
	code, err := storage.Get(ctx, s.db.Store, ops.OfferClaim)
	if code != "" && err == nil {
		fmt.Println("This gateway has no owner yet. To claim it, send the bot a direct message:")
		for _, name := range slices.Sorted(maps.Keys(s.setup.Connections)) {
			fmt.Printf("  on %s: %s\n", name, command.Form(s.platforms[name].Type, "claim "+code))
		}
	}
	return err
}

// describe names a model with the settings that decide where data goes.
func describe(m config.Model) string {
	traits := []string{m.API + " API"}
	if m.Local {
		traits = append(traits, "local")
	}
	if m.Mask {
		traits = append(traits, "masked")
	}
	if len(m.Fallback) > 0 {
		traits = append(traits, "falls back to "+strings.Join(m.Fallback, " then "))
	}
	return fmt.Sprintf("%s (%s)", m.Model, strings.Join(traits, ", "))
}

// introduceTerminal makes the person at the keyboard an owner: they hold the database's credentials anyway.
func (s *server) introduceTerminal(ctx context.Context) error {
	fmt.Println("No platform token is set, so the chat is here. For Slack, Telegram or Discord see the README. Ctrl-D ends.")
	if s.setup.Tools.Get("files.delete") != nil {
		fmt.Println("Try /help, or see an approval:\n  /run files.write path=hello.txt content=hi\n  /run files.delete path=hello.txt")
	}
	return s.db.Do(ctx, func(tx *storage.Tx) error {
		account := chat.Terminal.Account(terminal.Local)
		if person, err := tx.Person(account); person != nil || err != nil {
			return err
		}
		return ops.MakeOwner(tx, account, terminal.UserName())
	})
}

// announce reports a change in a connection, but not the same complaint twice in a row.
func (s *server) announce(e core.Event) {
	last, wasDown := s.down[e.Connection]
	if s.down[e.Connection] = e; e.Name != "" || e.Err == nil {
		delete(s.down, e.Connection)
	}
	switch {
	case e.Final:
		fmt.Printf("%s is not in use: %v\n", e.Connection, e.Err)
	case e.Err != nil && (!wasDown || last.Err.Error() != e.Err.Error()):
		fmt.Printf("%s is not connected, and will be tried again: %v\n", e.Connection, e.Err)
	case e.Name != "" && e.Connection != terminalConnection:
		fmt.Printf("%s: connected as %s\n", e.Connection, e.Name)
	}
}

func (s *server) alive() bool {
	for name := range s.platforms {
		if !s.down[name].Final {
			return true
		}
	}
	return false
}

// reload puts the config file in force again. With any fault, the old config goes on serving.
func (s *server) reload(ctx context.Context) {
	var next *wiring
	c, err := s.load(false)
	if err == nil && (c.Database != s.config.Database || c.Listen != s.config.Listen) {
		err = errors.New("a change to database or listen needs a restart")
	}
	if err == nil {
		next, err = wire(c, s.wiring)
	}
	if err == nil {
		err = next.unusable()
	}
	if err == nil {
		saved := c.Modified
		if c.Path != "" {
			saved = time.Now() // A reload is no accident, however old the file.
		}
		err = declare(ctx, s.db.Store, c, saved)
	}
	if err != nil {
		fmt.Printf("The config was not reloaded, and the old one goes on serving:\n%v\n", err)
		return
	}
	s.wiring = next
	clear(s.down)
	s.gateway.Reload(next.setup)
	if err := s.introduce(ctx); err != nil {
		slog.Error("could not finish the reload", "error", err)
	}
	fmt.Println("The config is reloaded.")
}
