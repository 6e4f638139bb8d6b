package approve

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"deputy/core/chat"
	"deputy/core/host"
	"deputy/storage"
)

// placement is somewhere to show a card.
type placement struct {
	to       storage.Target
	mentions []chat.Mention
}

// audience is who could still approve a card. Its methods call the platform, so they run in no transaction.
type audience struct {
	approvers
	setup *host.Setup
	run   *storage.Run
	home  storage.Target
	// candidates are accounts, and needed is how many people must yet approve.
	candidates []storage.Person
	needed     int
	// admin says that someone who may grant could approve.
	admin bool
	// quiet is when they may next be disturbed about the run, or zero if that is now.
	quiet time.Time
}

func audienceOf(ctx context.Context, h *host.Host, run *storage.Run, card *storage.Card) (audience, error) {
	a := audience{setup: h.Setup(), run: run}
	err := h.Store.Do(ctx, func(tx *storage.Tx) (err error) {
		if a.home, err = tx.ReplyTo(run); err == nil {
			a.approvers, err = decidersOf(tx, card, run.ChannelID)
		}
		return err
	})
	if err != nil {
		return a, err
	}
	var unnamed []chat.Account
	for _, group := range a.groups {
		unnamed = append(unnamed, a.members(ctx, a.setup, group)...)
	}
	if a.everyone && run.Direct {
		a.everyone, unnamed = false, append(unnamed, run.Account)
	}
	slices.Sort(unnamed)
	unnamed = slices.DeleteFunc(slices.Compact(unnamed), a.named)
	err = h.Store.Do(ctx, func(tx *storage.Tx) (err error) {
		if err = a.count(tx, card, unnamed); err == nil {
			a.quiet, err = a.quietUntil(tx, time.Now())
		}
		return err
	})
	return a, err
}

func (a *audience) count(tx *storage.Tx, card *storage.Card, unnamed []chat.Account) error {
	barred, err := approvedBy(tx, card)
	if err != nil {
		return err
	}
	if a.needed = max(card.Approvals-len(barred), 1); card.NoSelfApproval {
		barred = append(barred, requesterOf(a.run))
	}
	a.candidates = slices.Clone(a.people)
	for _, account := range unnamed {
		p, err := tx.Person(account)
		if err != nil {
			return err
		}
		if p == nil {
			p = &storage.Person{Account: account}
		}
		a.candidates = append(a.candidates, *p)
	}
	a.candidates = slices.DeleteFunc(a.candidates, func(p storage.Person) bool { return p.Standing == storage.Blocked || among(barred, p) })
	pool := a.candidates
	if a.everyone {
		pool, err = tx.People()
	}
	a.admin = slices.ContainsFunc(pool, func(p storage.Person) bool { return p.Admin && !among(barred, p) })
	return err
}

// places finds where the card should go: to its conversation if an approver can see that, and to the
// DMs of the others if those are too few. It finds nowhere if too few people may approve.
func (a audience) places(ctx context.Context) []placement {
	if !a.everyone && headcount(a.candidates) < a.needed {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 5*lookupLimit)
	defer cancel()
	home := placement{to: a.home}
	var seeing []storage.Person
	enough := func() bool { return a.everyone || headcount(seeing) >= a.needed }
	for _, p := range a.candidates {
		mention := a.named(p.Account) && !a.run.Direct && len(home.mentions) < chat.MaxCardMentions
		again := a.home.Address.SharedRoom() && among(seeing, p) // There, all of a person's accounts are one reader.
		if again || !mention && enough() || !a.canSee(ctx, p.Account) {
			continue
		}
		if _, id := p.Account.Split(); mention {
			home.mentions = append(home.mentions, chat.Mention{ID: id, Name: name(p.Name)})
		}
		seeing = append(seeing, p)
	}
	platform, _ := a.run.Account.Split()
	for _, group := range a.groups {
		if on, id := group.Split(); on == platform && !a.run.Direct && len(home.mentions) < chat.MaxCardMentions {
			home.mentions = append(home.mentions, chat.Mention{ID: id, Name: id, Group: true})
		}
	}
	var dms []placement
	if !enough() {
		dms = a.directs(ctx, seeing)
	}
	if len(seeing) == 0 && len(dms) > 0 {
		return dms
	}
	return append([]placement{home}, dms...)
}

func (a audience) canSee(ctx context.Context, account chat.Account) bool {
	if account == a.run.Account {
		return true
	}
	name, channel := a.home.Address.Split()
	connection, ok := a.setup.Connections[name]
	if !ok || a.run.Direct {
		return false
	}
	user, ok := connection.Platform().UserID(account)
	if !ok {
		return false
	}
	sees, err := connection.CanSee(ctx, channel, user)
	return sees && err == nil
}

// directs opens the DMs of the candidates, but for some.
func (a audience) directs(ctx context.Context, except []storage.Person) (dms []placement) {
	ctx, cancel := context.WithTimeout(ctx, 5*lookupLimit)
	defer cancel()
	preferred, _ := a.home.Address.Split()
	for _, p := range a.candidates {
		platform, user := p.Account.Split()
		connection, ok := a.setup.Reach(platform, preferred)
		if !ok || len(dms) == chat.MaxCardMentions || among(except, p) {
			continue
		}
		channel, err := a.setup.Connections[connection].OpenDM(ctx, user)
		if err != nil {
			slog.Warn("could not open an approver's DM", "account", p.Account, "error", err)
			continue
		}
		dms = append(dms, placement{to: storage.Target{Address: connection.Address(channel), Direct: true}})
	}
	return dms
}
