// Package admit is the inbox: it commits what arrives, and decides whether it starts a run,
// is a command, is kept as context, or comes from a stranger and costs nothing.
package admit

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"deputy/core/approve"
	"deputy/core/chat"
	"deputy/core/command"
	"deputy/core/host"
	"deputy/core/ops"
	"deputy/core/say"
	"deputy/storage"
)

// MaxMessageBytes is the size of the longest message that is answered.
const MaxMessageBytes = 256 << 10

// Inbox is the chat.Inbox of one connection, short of Connected.
type Inbox struct {
	host       *host.Host
	connection chat.Connection
	platform   chat.Platform
	// strangers bounds the answers to all who are not admitted, together.
	strangers *rate.Limiter
}

// New returns a connection's inbox.
func New(h *host.Host, connection chat.Connection, platform chat.Platform) *Inbox {
	return &Inbox{host: h, connection: connection, platform: platform, strangers: rate.NewLimiter(rate.Every(3*time.Second), 20)}
}

// arrival is a message with what the directory knows of its author and its channel.
type arrival struct {
	chat.Message
	tx       *storage.Tx
	key      string
	platform chat.Platform
	account  chat.Account
	here     storage.Target
	lang     say.Lang
	// person is nil for someone never seen, channel has no ID if it was never seen, and seat is nil if it is not served.
	person  *storage.Person
	channel *storage.Channel
	seat    *storage.Seat
}

// Receive commits messages in order. Neighbouring ones share a transaction, and each command has its own.
func (in *Inbox) Receive(ctx context.Context, messages ...chat.Message) error {
	for len(messages) > 0 {
		count := slices.IndexFunc(messages, in.isCommand)
		if count < 0 {
			count = len(messages)
		}
		var err error
		if count == 0 {
			count, err = 1, in.command(ctx, messages[0])
		} else {
			err = in.each(ctx, messages[:count], in.message)
		}
		if err != nil {
			return err
		}
		messages = messages[count:]
	}
	return nil
}

func (in *Inbox) isCommand(m chat.Message) bool {
	if !m.Addressed && m.Place.Thread == "" || m.From.Bot || len(m.Text) > MaxMessageBytes {
		return false
	}
	_, _, ok := command.Parse(in.platform, m.Text)
	return ok && (m.Addressed || strings.HasPrefix(m.Text, "/"))
}

func (in *Inbox) each(ctx context.Context, messages []chat.Message, handle func(a *arrival) error) error {
	return in.host.Store.Do(ctx, func(tx *storage.Tx) error {
		for _, m := range messages {
			a, err := in.identify(tx, m)
			if err == nil {
				err = handle(a)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func name(text string) string { return say.Clip(say.Line(storage.Clean(text)), 100) }

func (in *Inbox) identify(tx *storage.Tx, m chat.Message) (a *arrival, err error) {
	m.Text, m.From.Name, m.ChannelName = storage.Clean(m.Text), name(m.From.Name), name(m.ChannelName)
	if m.Direct {
		m.ChannelName = m.From.Name
	}
	a = &arrival{
		Message: m, tx: tx, key: string(in.connection) + ":" + m.Key, platform: in.platform, account: in.platform.Account(m.From.ID),
		here: storage.Target{Address: in.connection.Address(m.Place.Channel), Direct: m.Direct, Thread: m.Place.Thread, ReplyTo: m.ID},
	}
	if a.person, err = tx.Person(a.account); err != nil {
		return nil, err
	}
	if a.channel, err = tx.ChannelAt(a.here.Address); err != nil {
		return nil, err
	}
	if a.channel == nil {
		a.channel = &storage.Channel{Address: a.here.Address, Name: m.ChannelName}
	}
	if a.seat, err = tx.Seat(a.channel); a.seat == nil && err == nil && m.Direct && !m.From.Bot {
		a.seat, err = ops.OpenDM(tx, a.person, a.here.Address)
	}
	if a.seat != nil {
		a.channel = a.seat.Channel
	}
	return a, err
}

func (a *arrival) admitted() bool { return a.seat != nil && !a.From.Bot && a.seat.Admits(a.person) }

// enrol gives the author and the channel their rows, which a wildcard entry admits without.
func (a *arrival) enrol() (err error) {
	if a.person, err = a.tx.EnsurePerson(a.account, a.From.Name); err != nil {
		return err
	}
	if a.channel, err = a.tx.EnsureChannel(a.here.Address, a.ChannelName); err != nil {
		return err
	}
	if a.channel.Name == "" && a.ChannelName != "" {
		named := *a.channel
		named.Name, a.channel = a.ChannelName, &named
		a.tx.NameChannel(named)
	}
	if a.seat != nil {
		a.seat.Channel = a.channel
	}
	return nil
}

func (a *arrival) row(kind storage.MessageKind) *storage.Message {
	m := &storage.Message{Key: a.key, Kind: kind, PlatformID: a.ID, AuthorName: a.From.Name, Text: a.Text, Labels: storage.Labels{ChannelID: a.channel.ID}}
	if a.seat != nil {
		m.ConversationID = a.seat.Scope().Conversation(a.Place.Thread)
	}
	if a.person != nil {
		m.AuthorID = a.person.ID
	}
	if a.admitted() {
		m.AuthorName = a.person.Name
	} else {
		m.Outside = string(a.account)
	}
	return m
}

// message handles anything but a command. In a group the bot answers when it is addressed, and in a
// thread also the person who called it, until someone else speaks there. The rest is context.
func (in *Inbox) message(a *arrival) (err error) {
	joined, answer := false, a.Addressed
	if a.seat != nil && !a.Direct {
		conversation := a.seat.Scope().Conversation(a.Place.Thread)
		if a.Place.Thread != "" && !a.From.Bot {
			var alone bool
			joined, alone, err = a.tx.NoteSpeaker(conversation, a.account)
			answer = answer || alone
		} else if !answer || !a.admitted() {
			joined, err = a.tx.Joined(conversation)
		}
	}
	switch {
	case err != nil:
		return err
	case answer && a.admitted():
		return a.request()
	case joined && (a.person == nil || a.person.Standing != storage.Blocked):
		a.Text = say.Clip(a.Text, MaxMessageBytes/4)
		if _, err := a.tx.AddMessage(a.row(storage.Overheard)); err != nil {
			return err
		}
	}
	if a.Addressed && !a.From.Bot {
		return in.turnAway(a)
	}
	return nil
}

func (a *arrival) request() error {
	if err := a.enrol(); err != nil {
		return err
	}
	if len(a.Text) > MaxMessageBytes {
		return a.refuse(a.lang.F("That message is too long. I can read up to %d KB.", MaxMessageBytes>>10))
	}
	if strings.TrimSpace(a.Text) == "" {
		a.Text = "(only a mention of you)"
	}
	run := storage.NewRun(a.seat, a.person, a.here, storage.ByMessage)
	run.Language = string(a.lang)
	a.tx.AddRequest(a.row(storage.Request), run)
	return nil
}

// refuse answers a message once, however often it is delivered.
func (a *arrival) refuse(sentence string) error {
	a.Text = say.Clip(a.Text, 1000)
	fresh, err := a.tx.AddMessage(a.row(storage.Command))
	if fresh {
		a.tx.Send(a.here, sentence)
	}
	return err
}

// command runs a command. If that fails, nothing of it stays, and a second transaction says why.
func (in *Inbox) command(ctx context.Context, m chat.Message) error {
	failure := in.each(ctx, []chat.Message{m}, in.runCommand)
	if failure == nil {
		return nil
	}
	return in.each(ctx, []chat.Message{m}, func(a *arrival) error {
		var refusal *say.Error
		if errors.As(failure, &refusal) {
			return a.refuse(refusal.In(a.lang))
		}
		slog.Error("a command failed", "channel", a.here.Address, "error", failure)
		return a.refuse(a.lang.F("That command failed inside the gateway, and changed nothing. Please try again."))
	})
}

func (in *Inbox) runCommand(a *arrival) error {
	name, arguments, _ := command.Parse(in.platform, a.Text)
	if name == command.Claim {
		a.Text = "/" + name // The code is not stored.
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

// Click commits a press on a button.
func (in *Inbox) Click(ctx context.Context, c chat.Click) (string, error) {
	click := approve.Click{Account: in.platform.Account(c.From.ID), Name: name(c.From.Name), MessageID: c.MessageID,
		At: storage.Target{Address: in.connection.Address(c.Place.Channel), Thread: c.Place.Thread}}
	card, err := storage.Get(ctx, in.host.Store, func(tx *storage.Tx) (card *storage.Card, err error) {
		if click.Button, err = tx.Button(c.Button); click.Button == nil || c.From.Bot {
			return nil, err
		}
		if card, err = tx.Card(click.Button.CardID); err != nil || card.Kind != storage.ToolsCard {
			return card, err
		}
		person, err := tx.Person(click.Account)
		if err != nil {
			return nil, err
		}
		return card, ops.Ops{Tx: tx, Host: in.host, Actor: person, Lang: click.Lang}.ChooseTools(card, click.Button.Choice)
	})
	var refusal *say.Error
	switch {
	case errors.As(err, &refusal):
		return refusal.In(click.Lang), nil
	case err != nil:
		return "", err
	case card == nil:
		return click.Lang.F("That button no longer does anything."), nil
	case card.Kind == storage.ToolsCard:
		return "", nil
	}
	return approve.Decide(ctx, in.host, card, click)
}

// Settled returns when a direct conversation has nothing at work and nothing left to send.
func (in *Inbox) Settled(ctx context.Context, place chat.Place) error {
	here := storage.Target{Address: in.connection.Address(place.Channel), Thread: place.Thread}
	for {
		settled, err := storage.Get(ctx, in.host.Store, func(tx *storage.Tx) (bool, error) {
			var conversation storage.ConversationID
			channel, err := tx.ChannelAt(here.Address)
			if channel != nil {
				var seat *storage.Seat
				if seat, err = tx.Seat(channel); seat != nil {
					conversation = seat.Scope().Conversation(place.Thread)
				}
			}
			if err != nil {
				return false, err
			}
			return tx.Settled(conversation, here)
		})
		if settled || err != nil {
			return err
		}
		storage.Pause(ctx, 5*time.Millisecond)
	}
}
