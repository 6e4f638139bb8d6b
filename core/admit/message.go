package admit

import (
	"slices"
	"strings"

	"deputy/core/chat"
	"deputy/core/say"
	"deputy/storage"
)

// listen reports whether the bot takes part in a message's conversation in a group, and whether the message
// is meant for it: it is addressed, or it calls on no other bot and is in a channel that has all
// answered or in a thread where only the person who called the bot has spoken since.
func (a *arrival) listen() (joined, meant bool, err error) {
	if a.seat == nil || a.Direct {
		return false, a.Addressed, nil
	}
	conversation, alone := a.seat.Scope().Conversation(a.Place.Thread), false
	if a.Place.Thread != "" && !a.From.Bot {
		joined, alone, err = a.tx.NoteSpeaker(conversation, a.account, a.key)
	} else if !a.Addressed || !a.admitted() {
		joined, err = a.tx.Joined(conversation)
	}
	forAnother := slices.ContainsFunc(a.Mentions, func(user chat.User) bool { return user.Bot })
	return joined, a.Addressed || (alone || a.seat.AnswerAll) && !forAnother, err
}

// said handles a new message that is no command.
func (in *Inbox) said(a *arrival) error {
	if a.Album != "" && a.admitted() {
		return in.albumItem(a)
	}
	return in.message(a)
}

// message handles anything but a command. What is not answered is kept as context, where the bot takes part.
func (in *Inbox) message(a *arrival) error {
	joined, meant, err := a.listen()
	switch {
	case err != nil:
		return err
	case meant && a.admitted():
		return in.flood.request(a)
	case joined && (a.person == nil || a.person.Standing != storage.Blocked):
		a.Text = say.Clip(a.Text, maxContext)
		if _, err := a.tx.AddMessage(a.row(storage.Overheard)); err != nil {
			return err
		}
	}
	if a.From.Bot {
		return nil
	}
	if a.Addressed {
		err = in.turnAway(a)
	}
	// Catching up delivers it again, perhaps when it would be answered.
	a.tx.Ignore(a.row(storage.Ignored))
	return err
}

func (a *arrival) request() error {
	if err := a.enrol(); err != nil {
		return err
	}
	if len(a.Text) > MaxMessageBytes {
		return a.refuse(a.lang.F("That message is too long. I can read up to %d KB.", MaxMessageBytes>>10))
	}
	a.fillIn(a.extras)
	run := storage.NewRun(a.seat, a.person, a.here, storage.ByMessage)
	run.Language = string(a.lang)
	a.tx.AddRequest(a.row(storage.Request), run, &a.repeated)
	a.delay(run.LaneID)
	return nil
}

// fillIn gives words to a request that has neither text nor attachments.
func (a *arrival) fillIn(extras *storage.Extras) {
	if strings.TrimSpace(a.Text) == "" && (extras == nil || len(extras.Attachments) == 0) {
		a.Text = "(only a mention of you)"
	}
}

func (a *arrival) delay(lane storage.LaneID) {
	if a.wait > 0 {
		a.tx.Delay(lane, a.key, a.wait)
	}
}
