package admit

import (
	"context"
	"errors"

	"deputy/core/approve"
	"deputy/core/chat"
	"deputy/core/host"
	"deputy/core/notify"
	"deputy/core/ops"
	"deputy/core/say"
	"deputy/storage"
)

// Click commits a press on a button.
func (in *Inbox) Click(ctx context.Context, c chat.Click) (string, error) {
	click := approve.Click{Decider: in.decider(c.From, c.Place), MessageID: c.MessageID}
	card, err := storage.Get(ctx, in.host.Store, func(tx *storage.Tx) (card *storage.Card, err error) {
		person, err := tx.Person(click.Account)
		if err != nil {
			return nil, err
		}
		if click.Lang, err = languageAt(tx, click.At.Address, person, c.From.Locale); err != nil {
			return nil, err
		}
		if click.Button, err = tx.Button(c.Button); click.Button == nil || c.From.Bot {
			return nil, err
		}
		if card, err = tx.Card(click.Button.CardID); err != nil || card.Asks() || card.Kind == storage.NoticeCard {
			return card, err
		}
		o := ops.Ops{Tx: tx, Host: in.host, Actor: person, Lang: click.Lang}
		switch card.Kind {
		case storage.MemoryCard:
			return card, o.PressNote(card, click.Button.Choice, click.At.Address)
		case storage.LinkCard:
			return card, o.PressLink(card.ID, click.Button.Choice)
		}
		return card, o.ChooseTools(card, click.Button.Choice)
	})
	var refusal *say.Error
	switch {
	case errors.As(err, &refusal):
		return refusal.Plain(click.Lang), nil
	case err != nil:
		return "", err
	case card == nil:
		return click.Lang.F("That button no longer does anything."), nil
	case card.Kind == storage.NoticeCard:
		return notify.Press(ctx, in.host, click)
	case !card.Asks():
		return "", nil
	}
	note, err := approve.Decide(ctx, in.host, card, click)
	if err == nil && note == "" && card.Kind == storage.ApprovalCard {
		notify.Propose(ctx, in.host, card.ID)
	}
	return note, err
}

func languageAt(tx *storage.Tx, address chat.Address, person *storage.Person, locale string) (say.Lang, error) {
	var seat *storage.Seat
	channel, err := tx.ChannelAt(address)
	if channel != nil {
		seat, err = tx.Seat(channel)
	}
	return host.Language(person, seat, locale), err
}
