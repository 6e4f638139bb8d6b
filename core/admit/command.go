package admit

import (
	"context"
	"errors"
	"log/slog"
	"strings"

	"deputy/core/chat"
	"deputy/core/command"
	"deputy/core/ops"
	"deputy/core/say"
	"deputy/storage"
)

func (in *Inbox) isCommand(m chat.Message) bool { return m.Change == "" && in.readsAsCommand(m) }

func (in *Inbox) readsAsCommand(m chat.Message) bool {
	if m.From.Bot || m.Forwarded || len(m.Text) > MaxMessageBytes {
		return false
	}
	_, _, ok := command.Parse(in.platform, m.Text)
	return ok && (m.Addressed || strings.HasPrefix(m.Text, "/"))
}

// command runs a command. If that fails, nothing of it stays, and a second transaction says why.
func (in *Inbox) command(ctx context.Context, m chat.Message) error {
	name, arguments, _ := command.Parse(in.platform, storage.Clean(m.Text))
	if name == command.Claim {
		m.Text = "/" + name // The code is not stored.
	}
	failure := in.alone(ctx, m, func(a *arrival) error { return in.runCommand(a, name, arguments) })
	if failure == nil {
		return nil
	}
	return in.alone(ctx, m, func(a *arrival) error {
		var refusal *say.Error
		if errors.As(failure, &refusal) {
			return a.refuse(refusal.In(a.lang))
		}
		slog.Error("a command failed", "channel", a.here.Address, "error", failure)
		return a.refuse(a.lang.F("That command failed inside the gateway, and changed nothing. Please try again."))
	})
}

func (in *Inbox) runCommand(a *arrival, name, arguments string) error {
	if !a.Addressed {
		// Without a mention, a command is for the bot only where any other message would be.
		_, meant, err := a.listen()
		if err != nil {
			return err
		}
		if !meant {
			return in.message(a)
		}
	}
	if name == command.Claim {
		if done, err := in.claim(a, arguments); done || err != nil {
			return err
		}
	}
	if admin := a.person != nil && a.person.Admin; !a.admitted() && (!admin || !command.ForAdmins(name)) {
		return in.message(a)
	}
	if err := a.enrol(); err != nil {
		return err
	}
	message := a.row(storage.Command)
	if fresh, err := a.tx.AddMessage(message); !fresh {
		return err
	}
	answer, err := command.Call{
		Ops:  ops.Ops{Tx: a.tx, Host: in.host, Actor: a.person, Lang: a.lang},
		Name: name, Arguments: arguments, Platform: in.platform, Mentions: a.Mentions,
		Message: message, Here: a.here, Channel: a.channel, Seat: a.seat,
	}.Run()
	if answer != "" {
		a.tx.Send(a.here, answer)
	}
	return err
}
