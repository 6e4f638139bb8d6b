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

// isCommand also holds for a reply that may turn out to deny a card.
func (in *Inbox) isCommand(m chat.Message) bool {
	return m.Change == "" && (in.readsAsCommand(m) || repliesNo(m))
}

func (in *Inbox) readsAsCommand(m chat.Message) bool {
	if m.From.Bot || m.Forwarded || len(m.Text) > MaxMessageBytes {
		return false
	}
	if command.Dictated(m.Text) {
		return len(m.Attachments) == 0 // Reading an attachment takes a model.
	}
	_, _, ok := command.Parse(in.platform, m.Text)
	return ok && (m.Addressed || strings.HasPrefix(m.Text, "/"))
}

func (in *Inbox) command(ctx context.Context, m chat.Message) (err error) {
	name, arguments, ok := command.Parse(in.platform, storage.Clean(m.Text))
	call := command.Call{Name: name, Arguments: arguments}
	switch {
	case !ok:
		return in.reply(ctx, m)
	case name == command.Claim:
		m.Text = "/" + name // The code is not stored.
	case name == command.Deny:
		if call.Docket, err = in.docket(ctx, m); err != nil {
			return err
		}
	}
	return in.obey(ctx, m, call)
}

// obey runs a command. If that fails, nothing of it stays, and a second transaction says why.
func (in *Inbox) obey(ctx context.Context, m chat.Message, call command.Call) error {
	failure := in.alone(ctx, m, func(a *arrival) error { return in.runCommand(a, call) })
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

func (in *Inbox) runCommand(a *arrival, call command.Call) error {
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
	if call.Name == command.Claim {
		if done, err := in.claim(a, call.Arguments); done || err != nil {
			return err
		}
	}
	if admin := a.person != nil && a.person.Admin; !a.admitted() && call.Docket.Empty() && (!admin || !command.ForAdmins(call.Name)) {
		return in.message(a)
	}
	if err := a.enrol(); err != nil {
		return err
	}
	message := a.row(storage.Command)
	if fresh, err := a.tx.AddMessage(message); !fresh {
		return err
	}
	call.Ops, call.Platform, call.Mentions = ops.Ops{Tx: a.tx, Host: in.host, Actor: a.person, Lang: a.lang}, in.platform, a.Mentions
	call.Message, call.Here, call.Channel, call.Seat = message, a.here, a.channel, a.seat
	answer, err := call.Run()
	if answer != "" {
		a.tx.Send(a.here, answer)
	}
	return err
}
