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

// Slack and Discord want a click answered within three seconds.
const lookupLimit = 2 * time.Second

// approvers is who may decide a channel's cards at this moment.
type approvers struct {
	seat     *storage.Seat
	people   []storage.Person
	groups   []chat.Account
	everyone bool
}

// approversOf finds nobody for a channel that is no longer served.
func approversOf(tx *storage.Tx, channel storage.ChannelID) (approvers, error) {
	seat, err := tx.SeatIn(channel)
	if err != nil || seat == nil {
		return approvers{}, err
	}
	known, err := tx.People()
	a, circle := approvers{seat: seat}, seat.Approvers
	for _, p := range known {
		if p.Standing == storage.Blocked {
			continue
		}
		if circle == nil && (p.Admin || p.ID == seat.Bot.HolderID) || circle != nil && slices.Contains(circle.People, p.ID) {
			a.people = append(a.people, p)
		}
	}
	if circle != nil {
		a.groups, a.everyone = circle.Groups, circle.Everyone
	}
	return a, err
}

// named reports whether the account is an approver in their own right, and so in any channel.
func (a approvers) named(account chat.Account) bool {
	return slices.ContainsFunc(a.people, func(p storage.Person) bool { return p.Account == account })
}

// groupMembers asks the platform who is in the approvers' user groups. A group that cannot be read has nobody.
func (a approvers) groupMembers(ctx context.Context, setup *host.Setup) (members []chat.Account) {
	for _, group := range a.groups {
		platform, id := group.Split()
		home, _ := a.seat.Channel.Address.Split()
		name, _ := setup.Reach(platform, home)
		directory, ok := setup.Connections[name].Adapter.(chat.Groups)
		if !ok {
			continue
		}
		limited, cancel := context.WithTimeout(ctx, lookupLimit)
		users, err := directory.GroupMembers(limited, id)
		cancel()
		if err != nil {
			slog.Warn("could not read a group of approvers", "group", group, "error", err)
		}
		for _, user := range users {
			members = append(members, platform.Account(user))
		}
	}
	return members
}

// Placement is somewhere to show a card.
type Placement struct {
	To       storage.Target
	Mentions []chat.Mention
}

// Place finds where a run's card should go: to its conversation if an approver can see that, and else
// to the approvers' DMs. It finds nowhere if nobody may decide. It calls the platform, so it runs in no transaction.
func Place(ctx context.Context, h *host.Host, run *storage.Run, noSelfApproval bool) ([]Placement, error) {
	var a approvers
	var home Placement
	err := h.Store.Do(ctx, func(tx *storage.Tx) (err error) {
		if home.To, err = tx.ReplyTo(run); err == nil {
			a, err = approversOf(tx, run.ChannelID)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	setup, candidates := h.Setup(), a.people
	for _, member := range a.groupMembers(ctx, setup) {
		if !a.named(member) {
			candidates = append(candidates, storage.Person{Account: member})
		}
	}
	if noSelfApproval {
		candidates = slices.DeleteFunc(candidates, func(p storage.Person) bool { return p.ID == run.RequesterID || p.Account == run.Account })
		a.everyone = a.everyone && !run.Direct
	}
	if len(candidates) == 0 && !a.everyone {
		return nil, nil
	}

	ctx, cancel := context.WithTimeout(ctx, 5*lookupLimit)
	defer cancel()
	connection, _ := home.To.Address.Split()
	platform, _ := run.Account.Split()
	seen := a.everyone
	for _, p := range candidates {
		member := p.ID == 0
		if member && seen || len(home.Mentions) == chat.MaxCardMentions || !canSee(ctx, setup, run, home.To.Address, p.Account) {
			continue
		}
		if _, id := p.Account.Split(); !member && !run.Direct {
			home.Mentions = append(home.Mentions, chat.Mention{ID: id, Name: name(p.Name)})
		}
		seen = true
	}
	if !seen {
		if dms := directTo(ctx, setup, connection, candidates); len(dms) > 0 {
			return dms, nil
		}
	}
	for _, group := range a.groups {
		if on, id := group.Split(); on == platform && !run.Direct && len(home.Mentions) < chat.MaxCardMentions {
			home.Mentions = append(home.Mentions, chat.Mention{ID: id, Name: id, Group: true})
		}
	}
	return []Placement{home}, nil
}

func canSee(ctx context.Context, setup *host.Setup, run *storage.Run, address chat.Address, account chat.Account) bool {
	if account == run.Account {
		return true
	}
	name, channel := address.Split()
	platform, user := account.Split()
	connection, ok := setup.Connections[name]
	if !ok || run.Direct || connection.Platform() != platform {
		return false
	}
	sees, err := connection.CanSee(ctx, channel, user)
	return sees && err == nil
}

func directTo(ctx context.Context, setup *host.Setup, preferred chat.Connection, people []storage.Person) (dms []Placement) {
	for _, p := range people {
		platform, user := p.Account.Split()
		connection, ok := setup.Reach(platform, preferred)
		if !ok || len(dms) == chat.MaxCardMentions {
			continue
		}
		channel, err := setup.Connections[connection].OpenDM(ctx, user)
		if err != nil {
			slog.Warn("could not open an approver's DM", "account", p.Account, "error", err)
			continue
		}
		dms = append(dms, Placement{To: storage.Target{Address: connection.Address(channel), Direct: true}})
	}
	return dms
}
