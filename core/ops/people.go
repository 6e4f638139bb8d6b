package ops

import (
	"slices"
	"strings"

	"deputy/core/chat"
	"deputy/core/host"
	"deputy/core/say"
	"deputy/storage"
)

// Claimed reports whether the gateway has an admin on a chat platform.
func Claimed(tx *storage.Tx) (bool, error) {
	people, err := tx.People()
	return slices.ContainsFunc(people, func(p storage.Person) bool {
		platform, _ := p.Account.Split()
		return p.Admin && platform != chat.Terminal
	}), err
}

// OfferClaim returns a new code with which the first owner can claim the gateway, or "" if it has one.
// The codes of earlier starts stop working.
func OfferClaim(tx *storage.Tx) (string, error) {
	if claimed, err := Claimed(tx); claimed || err != nil {
		return "", err
	}
	code := NewCode(12)
	return code, tx.OfferClaim(code)
}

// Claim makes an account the owner if the code is on offer, and reports whether it was.
func Claim(tx *storage.Tx, account chat.Account, name, code string) (bool, error) {
	if claimed, err := Claimed(tx); claimed || err != nil {
		return false, err
	}
	if taken, err := tx.TakeClaim(sameCode(code)); !taken {
		return false, err
	}
	return true, MakeOwner(tx, account, name)
}

// MakeOwner makes an account an admin whose DM has all of its bot's tools.
func MakeOwner(tx *storage.Tx, account chat.Account, name string) error {
	tx.Audit(storage.Audit{Kind: storage.AuditAdmission, Detail: storage.Detail{Account: account, Outcome: "owner"}})
	return tx.SetStanding(account, name, storage.Owner)
}

// OpenDM returns the seat in a person's DM, which need not have a row, or nil. It starts serving that of an owner,
// with all the tools of the connection's bot, and that of someone who was paired, with none, unless it was disabled.
func (o Ops) OpenDM(person *storage.Person, dm *storage.Channel) (*storage.Seat, error) {
	seat, err := o.Tx.Seat(dm)
	if err != nil || person == nil || !person.Known || dm.Disabled {
		return seat, err
	}
	o.Actor = person
	if seat != nil {
		return seat, o.equipOwner(seat)
	}
	bot, err := o.Tx.BotNamed(o.botAt(dm.Address))
	if bot == nil {
		return nil, err
	}
	owner := person.Owns(bot)
	if !owner && person.Standing != storage.Paired {
		return nil, nil
	}
	stored, err := o.Tx.EnsureChannel(dm.Address, person.Name)
	if err != nil {
		return nil, err
	}
	channel, subject := *stored, storage.Subject{BotID: bot.ID, ChannelID: stored.ID}
	channel.Name, channel.Enabled = person.Name, &storage.Settings{BotID: bot.ID}
	if err := o.Tx.SaveChannel(channel); err != nil {
		return nil, err
	}
	o.audit(storage.AuditAdmission, subject, storage.Detail{Outcome: "enabled"})
	if o.Tx.DropKnock(person.Account, dm.Address); owner && channel.Declared == nil {
		err = o.equip(subject)
	}
	if err != nil {
		return nil, err
	}
	return o.Tx.Seat(&channel)
}

// equipOwner gives all tools, once, to the DM of the actor if they claimed the gateway and a wildcard entry serves it.
func (o Ops) equipOwner(seat *storage.Seat) (err error) {
	if connection, _ := seat.Channel.Address.Split(); seat.Template == 0 || o.Actor.Standing != storage.Owner || connection == chat.WebConnection {
		return nil // EnterRoom equips a chat in the console.
	}
	if seat.Channel, err = o.Tx.EnsureChannel(seat.Channel.Address, o.Actor.Name); err != nil {
		return err
	}
	if !seat.Admits(o.Actor) { // The entry's list of members cannot name someone who is not in the config.
		channel, settings := *seat.Channel, seat.Settings
		channel.Enabled, settings.Members = &settings, nil
		seat.Channel, seat.Settings, seat.Template = &channel, settings, 0
		if err := o.Tx.SaveChannel(channel); err != nil {
			return err
		}
	}
	if ever, err := o.Tx.EverGranted(LayerOf(seat).Subject); ever || err != nil {
		return err
	}
	return o.equip(LayerOf(seat).Subject)
}

// Knocks lists who has asked to be let in, and the unknown channels where the bot was called.
func (o Ops) Knocks() ([]storage.Knock, error) {
	if err := o.requireAdmin(); err != nil {
		return nil, err
	}
	return o.Tx.Knocks()
}

// Candidate is someone who could be paired or unpaired.
type Candidate struct {
	Account chat.Account
	Name    string
	// Knock is set if they asked to be let in.
	Knock *storage.Knock
}

// FindCandidate understands a pairing code and an account such as telegram:1001.
// It takes no name, since a stranger can call themselves anything.
func (o Ops) FindCandidate(typed string) (Candidate, error) {
	knocks, err := o.Knocks()
	if err != nil {
		return Candidate{}, err
	}
	for _, knock := range knocks {
		if knock.Account != "" && (knock.Code == sameCode(typed) || string(knock.Account) == typed) {
			return Candidate{Account: knock.Account, Name: knock.Name, Knock: &knock}, nil
		}
	}
	if platform, id := chat.Account(typed).Split(); id != "" && platform.Known() {
		return Candidate{Account: chat.Account(typed), Name: typed}, nil
	}
	return Candidate{}, say.Errorf("%s is not a pairing code that still works. They get a new one when they write to the bot.", say.Code(typed))
}

// FindKnown returns the accounts of someone who was declared or paired, given their name or one account.
func (o Ops) FindKnown(typed string) (found []Candidate, err error) {
	if strings.Contains(typed, ":") {
		candidate, err := o.FindCandidate(typed)
		return []Candidate{candidate}, err
	}
	people, err := o.Tx.People()
	var id storage.PersonID
	for _, p := range people {
		if !strings.EqualFold(p.Name, strings.TrimPrefix(typed, "@")) {
			continue
		}
		if id != 0 && id != p.ID {
			return nil, say.Errorf("Several people are called %s. Name the account, such as %s.", say.Literal(p.Name), say.Code(p.Account))
		}
		id, found = p.ID, append(found, Candidate{Account: p.Account, Name: p.Name})
	}
	if err == nil && found == nil {
		err = say.Errorf("Nobody who is admitted is called %s.", say.Code(typed))
	}
	return found, err
}

// Pair admits a person. If they asked in a DM, it returns the seat that they now have there.
func (o Ops) Pair(c Candidate) (*storage.Seat, error) {
	if err := o.requireAdmin(); err != nil {
		return nil, err
	}
	person, err := o.Tx.Person(c.Account)
	if err == nil && (person == nil || person.Standing != storage.Owner) {
		err = o.Tx.SetStanding(c.Account, c.Name, storage.Paired)
	}
	o.audit(storage.AuditAdmission, storage.Subject{}, storage.Detail{Outcome: "paired", Note: string(c.Account)})
	if err != nil || c.Knock == nil {
		return nil, err
	}
	if o.Tx.DropKnock(c.Account, c.Knock.Address); !c.Knock.Direct {
		return nil, nil
	}
	if person, err = o.Tx.Person(c.Account); err != nil {
		return nil, err
	}
	channel, err := o.Tx.EnsureChannel(c.Knock.Address, c.Name)
	if err != nil {
		return nil, err
	}
	seat, err := o.OpenDM(person, channel)
	if seat != nil && seat.Admits(person) {
		o.Tx.Send(storage.Target{Address: c.Knock.Address, Direct: true}, host.Language(person, seat, c.Knock.Locale).F("An admin has let you in. What can I do for you?"))
	}
	return seat, err
}

// Unpair shuts a person out, whatever the config says and even where everyone is a member, until they are paired again.
func (o Ops) Unpair(c Candidate) error {
	if err := o.requireAdmin(); err != nil {
		return err
	}
	if c.Account == o.Actor.Account {
		return say.Errorf("You cannot unpair yourself. Another admin or the command line can.")
	}
	o.audit(storage.AuditAdmission, storage.Subject{}, storage.Detail{Outcome: "unpaired", Note: string(c.Account)})
	return o.Tx.SetStanding(c.Account, c.Name, storage.Blocked)
}
