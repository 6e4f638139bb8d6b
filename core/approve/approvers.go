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
	if err != nil {
		return approvers{}, err
	}
	return approversIn(tx, seat)
}

func approversIn(tx *storage.Tx, seat *storage.Seat) (approvers, error) {
	if seat == nil {
		return approvers{}, nil
	}
	known, err := tx.People()
	a := approvers{seat: seat}
	for _, p := range known {
		if seat.NamesApprover(&p) {
			a.people = append(a.people, p)
		}
	}
	if circle := seat.Approvers; circle != nil {
		a.groups, a.everyone = circle.Groups, circle.Everyone
	}
	return a, err
}

// named reports whether the account is an approver in their own right, and so in any channel.
func (a approvers) named(account chat.Account) bool {
	return slices.ContainsFunc(a.people, func(p storage.Person) bool { return p.Account == account })
}

// include reports whether someone may decide from where they are.
func (a approvers) include(tx *storage.Tx, who Decider) (bool, error) {
	person, err := tx.Person(who.Account)
	if err != nil || person != nil && person.Standing == storage.Blocked {
		return false, err
	}
	if a.named(who.Account) || slices.ContainsFunc(a.groups, func(g chat.Account) bool { return slices.Contains(who.groups, g) }) {
		return true, nil
	}
	where, err := tx.ChannelAt(who.At.Address)
	return a.everyone && where != nil && where.ID == a.seat.Channel.ID, err
}

// groupsOf asks the platform which of the approvers' user groups hold an account that is not named.
func (a approvers) groupsOf(ctx context.Context, setup *host.Setup, account chat.Account) []chat.Account {
	return slices.DeleteFunc(slices.Clone(a.groups), func(group chat.Account) bool {
		return a.named(account) || !slices.Contains(a.members(ctx, setup, group), account)
	})
}

// members asks the platform who is in a user group. A group that cannot be read has nobody.
func (a approvers) members(ctx context.Context, setup *host.Setup, group chat.Account) (members []chat.Account) {
	platform, id := group.Split()
	home, _ := a.seat.Channel.Address.Split()
	name, _ := setup.Reach(platform, home)
	directory, ok := setup.Connections[name].Adapter.(chat.Groups)
	if !ok {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookupLimit)
	defer cancel()
	users, err := directory.GroupMembers(ctx, id)
	if err != nil {
		slog.Warn("could not read a group of approvers", "group", group, "error", err)
	}
	for _, user := range users {
		members = append(members, platform.Account(user))
	}
	return members
}

// samePerson also knows an account that has no person yet.
func samePerson(a, b storage.Person) bool { return a.Account == b.Account || a.ID != 0 && a.ID == b.ID }

func among(people []storage.Person, p storage.Person) bool {
	return slices.ContainsFunc(people, func(other storage.Person) bool { return samePerson(p, other) })
}

// headcount counts people, however many accounts each has.
func headcount(accounts []storage.Person) (count int) {
	for i, p := range accounts {
		if !among(accounts[:i], p) {
			count++
		}
	}
	return count
}

func requesterOf(run *storage.Run) storage.Person {
	return storage.Person{ID: run.RequesterID, Account: run.Account}
}

// approvedBy lists the different people who have approved a card, and have not lost the right to since.
func approvedBy(tx *storage.Tx, card *storage.Card) (people []storage.Person, err error) {
	votes, err := tx.Votes(card.ID, approve)
	if err != nil || len(votes) == 0 {
		return nil, err
	}
	seat, err := tx.SeatIn(card.ChannelID)
	if err != nil || seat == nil {
		return nil, err
	}
	var voters []storage.PersonID // as they were then, since an account can pass to another person
	for _, vote := range votes {
		p, err := tx.Person(vote.Account)
		if err != nil {
			return nil, err
		}
		if p != nil && seat.MayApprove(p) && !among(people, *p) && !slices.Contains(voters, vote.PersonID) {
			people, voters = append(people, *p), append(voters, vote.PersonID)
		}
	}
	return people, nil
}
