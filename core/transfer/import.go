package transfer

import (
	"fmt"
	"slices"
	"strings"

	"deputy/core/chat"
	"deputy/core/identity"
	"deputy/core/ops"
	"deputy/policy"
	"deputy/storage"
)

type importer struct {
	ops.Ops
	Moved
	bot *storage.Bot
	// The transaction has changed the directory, which the store then does not cache.
	channels map[chat.Address]*storage.Channel
	people   map[chat.Account]storage.PersonID
}

// Import adds the file to the declared bot of its name, and refuses if that bot could then do more than it could before.
// The root key, and for secrets the master key, must have been asked for before the transaction.
func (f *File) Import(o ops.Ops, replaceSecrets bool) (Moved, error) {
	bot, err := o.BotNamed(f.Terms.Name())
	if err != nil {
		return Moved{}, err
	}
	m := &importer{Ops: o, bot: bot, channels: map[chat.Address]*storage.Channel{}, people: map[chat.Account]storage.PersonID{}}
	for _, step := range []func() error{
		func() error { return m.identity(f.Header) },
		func() error { return m.commands(f.Terms) },
		o.Tx.Lapse,
		func() error { return m.check(f.Terms) },
		func() error { return m.secrets(f.secrets, replaceSecrets) },
		func() error { return m.memory(f) },
		func() error { return m.schedules(f.Schedules) },
	} {
		if err := step(); err != nil {
			return Moved{}, err
		}
	}
	record(o, storage.AuditIdentity, storage.Subject{BotID: bot.ID}, "imported", m.String())
	_, err = identity.Of(o.Tx, bot) // This signs the card.
	return m.Moved, err
}

func (m *importer) identity(h Header) error {
	stored, err := m.Tx.Identity(m.bot.ID)
	if err != nil {
		return err
	}
	if stored.ID != h.ID {
		if err := m.vacant(h.ID); err != nil {
			return err
		}
		stored.ID, stored.Generation, stored.Card = h.ID, h.Generation, ""
		if stored.State == storage.IdentityActive && h.State != storage.IdentityActive {
			stored.State = storage.IdentityPaused
		}
	}
	if err := m.Tx.SaveIdentity(stored); err != nil { // This also makes imports take turns.
		return err
	}
	if m.ID, m.State = stored.ID, stored.State; h.State == storage.IdentityRevoked && stored.State != h.State {
		m.State = h.State
		_, err = m.RevokeIdentity(m.bot)
	}
	return err
}

// vacant refuses to give an identity to a second bot, or to one that has a life of its own.
func (m *importer) vacant(id string) error {
	if taken, err := m.Tx.IdentityTaken(id, m.bot.ID); err != nil {
		return err
	} else if taken {
		return fmt.Errorf("another bot in this database already has the identity %s", id)
	}
	partitions, err := m.Tx.LastingPartitions(m.bot.ID)
	for _, p := range partitions {
		if notes, err := m.Tx.CountMemories(p.Partition, storage.MemoryFilter{Outside: true}); err != nil {
			return err
		} else if notes > 0 {
			return fmt.Errorf("the bot %s here is another one, with notes of its own; import into another workspace", m.bot.Name)
		}
	}
	return err
}

// commands repeats what commands did. Where this gateway's own commands were stricter, they stand.
func (m *importer) commands(t Terms) error {
	if err := m.grants(storage.Subject{BotID: m.bot.ID}, t.own().Grants); err != nil {
		return err
	}
	for _, c := range t.Channels {
		if err := m.serve(c); err != nil {
			return err
		}
	}
	for _, c := range t.Disabled {
		if err := m.disable(c); err != nil {
			return err
		}
	}
	for _, account := range t.Blocked {
		if err := m.block(account); err != nil {
			return err
		}
	}
	return nil
}

func (m *importer) grants(subject storage.Subject, grants []grant) error {
	for _, g := range grants {
		if g.Declared && !g.Revoked || g.Revoked && g.Spec.Mode == policy.Deny {
			continue // The config declares grants, and an import lifts no denial.
		}
		changed, err := m.Tx.MergeGrant(storage.Grant{Subject: subject, Spec: g.Spec, Declared: g.Declared, Revoked: g.Revoked, Owner: g.Owner})
		if err != nil {
			return err
		}
		if changed {
			record(m.Ops, map[bool]storage.AuditKind{false: storage.AuditGrant, true: storage.AuditRevoke}[g.Revoked], subject, "imported", g.Spec.String())
		}
	}
	return nil
}

func (m *importer) serve(c channel) error {
	row, err := m.Tx.EnsureChannel(c.Address, c.Name)
	if err != nil {
		return err
	}
	subject := storage.Subject{BotID: m.bot.ID, ChannelID: row.ID}
	seat, err := m.Tx.Seat(row)
	if err != nil {
		return err
	}
	if c.Enabled && seat != nil && seat.Bot.ID != m.bot.ID {
		return fmt.Errorf("%s is served here by the bot %s; give it to %s in the config", c.Address, seat.Bot.Name, m.bot.Name)
	}
	if c.Enabled && row.Declared == nil && row.Enabled == nil && !row.Disabled {
		enabled := *row
		if enabled.Enabled = (&storage.Settings{BotID: m.bot.ID, AnswerAll: c.AnswerAll}); c.Members != nil {
			enabled.Enabled.Members = &storage.Circle{Everyone: c.Members.Everyone}
		}
		if err := m.Tx.SaveChannel(enabled); err != nil {
			return err
		}
		record(m.Ops, storage.AuditAdmission, subject, "enabled", "imported")
	}
	return m.grants(subject, c.Grants)
}

// disable leaves other bots' channels alone.
func (m *importer) disable(c channel) error {
	row, err := m.Tx.EnsureChannel(c.Address, "")
	if err != nil {
		return err
	}
	if err := m.grants(storage.Subject{BotID: m.bot.ID, ChannelID: row.ID}, c.Grants); err != nil {
		return err
	}
	if seat, err := m.Tx.Seat(row); err != nil || seat == nil || seat.Bot.ID != m.bot.ID {
		return err
	}
	return m.Disable(row)
}

func (m *importer) block(account chat.Account) error {
	p, err := m.Tx.EnsurePerson(account, string(account))
	if err != nil || p.Standing == storage.Blocked {
		return err
	}
	if p.Standing != storage.Guest || p.Admin {
		return fmt.Errorf("%s was unpaired where the bot comes from, and is paired or an admin here; unpair them here, or pair them there and export again", account)
	}
	record(m.Ops, storage.AuditAdmission, storage.Subject{BotID: m.bot.ID}, "blocked", string(account))
	return m.Tx.SetStanding(account, p.Name, storage.Blocked)
}

func (m *importer) check(had Terms) error {
	now, err := surveyOf(m.Ops, m.bot)
	if err != nil {
		return err
	}
	if more := exceeding(now.Terms, had); len(more) > 0 {
		return fmt.Errorf("%s would have more here than it had:\n  %s\nMake the config match the following and reload it, revoke what commands added here, and import any parent first.\n\n%s",
			m.bot.Name, strings.Join(more, "\n  "), had.Snippet())
	}
	return nil
}

// channel returns a row with ID zero for the empty address.
func (m *importer) channel(address chat.Address) (row *storage.Channel, err error) {
	if address == "" {
		return &storage.Channel{}, nil
	}
	if m.channels[address] == nil {
		m.channels[address], err = m.Tx.EnsureChannel(address, "")
	}
	return m.channels[address], err
}

// person returns who holds the first of the accounts that is known here, or else a new guest. Nil gives zero.
func (m *importer) person(p *person) (storage.PersonID, error) {
	if p == nil || len(p.Accounts) == 0 {
		return 0, nil
	}
	if id, ok := m.people[p.Accounts[0]]; ok {
		return id, nil
	}
	known := slices.IndexFunc(p.Accounts, func(a chat.Account) bool {
		holder, err := m.Tx.Person(a)
		return holder != nil || err != nil // The next statement reports the error.
	})
	holder, err := m.Tx.EnsurePerson(p.Accounts[max(known, 0)], p.Name)
	if err != nil {
		return 0, err
	}
	m.people[p.Accounts[0]] = holder.ID
	return holder.ID, nil
}
