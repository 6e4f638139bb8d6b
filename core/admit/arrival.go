package admit

import (
	"slices"
	"time"

	"deputy/core/chat"
	"deputy/core/host"
	"deputy/core/ops"
	"deputy/core/say"
	"deputy/storage"
)

// arrival is a message with what the directory knows of its author and its channel.
type arrival struct {
	chat.Message
	tx       *storage.Tx
	key      string
	platform chat.Platform
	account  chat.Account
	here     storage.Target
	lang     say.Lang
	extras   *storage.Extras
	// wait holds back the run that the message starts.
	wait time.Duration
	// repeated says, after the commit, that its request had been stored before.
	repeated bool
	// person is nil for someone never seen, channel has no ID if it was never seen, and seat is nil if it is not served.
	person  *storage.Person
	channel *storage.Channel
	seat    *storage.Seat
}

// name makes what someone chose to be called fit to store and to show.
func name(text string) string { return say.Clip(say.Line(storage.Clean(text)), 100) }

// identify looks the author and the channel up, and opens the DM of someone who is entitled to one.
func (in *Inbox) identify(tx *storage.Tx, m chat.Message) (a *arrival, err error) {
	m.Text, m.From.Name, m.ChannelName = storage.Clean(m.Text), name(m.From.Name), name(m.ChannelName)
	m.Mentions = slices.Clone(m.Mentions)
	for i, user := range m.Mentions {
		m.Mentions[i].Name = name(user.Name)
	}
	if m.Direct {
		m.ChannelName = m.From.Name
	}
	a = &arrival{
		Message: m, tx: tx, key: in.keyOf(m), platform: in.platform, account: in.platform.Account(m.From.ID),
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
	if a.channel.Address != a.here.Address { // It was said just before the channel moved.
		a.here.Address, a.here.ReplyTo, a.ID = a.channel.Address, "", ""
	}
	if err := in.findSeat(a); err != nil {
		return nil, err
	}
	a.lang = host.Language(a.person, a.seat, m.From.Locale)
	a.extras, err = a.readExtras()
	return a, err
}

func (in *Inbox) findSeat(a *arrival) (err error) {
	if a.Direct && !a.From.Bot {
		a.seat, err = ops.Ops{Tx: a.tx, Host: in.host}.OpenDM(a.person, a.channel)
	} else {
		a.seat, err = a.tx.Seat(a.channel)
	}
	if a.seat != nil {
		a.channel = a.seat.Channel
	}
	return err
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
	a.tx.NoteSpoken(storage.Speaker{Account: a.account, Channel: a.channel.ID, Direct: a.here.Direct})
	return nil
}

func (a *arrival) row(kind storage.MessageKind) *storage.Message {
	m := &storage.Message{
		Key: a.key, Kind: kind, PlatformID: a.ID, Account: a.account, AuthorName: a.From.Name, Text: a.Text, Extras: a.extras,
		Labels: storage.Labels{ChannelID: a.channel.ID},
	}
	if a.seat != nil {
		m.ConversationID = a.seat.Scope().Conversation(a.Place.Thread)
		m.LocalOnly = a.seat.LocalOnly
	}
	if a.person != nil {
		m.AuthorID = a.person.ID
	}
	if !a.admitted() {
		m.Outside = string(a.account)
	} else if a.person != nil { // A guest whose first command is refused has not been enrolled.
		m.AuthorName = a.person.Name
	}
	if a.Forwarded {
		m.Outside = forward
	}
	return m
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
