package ops

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"deputy/core/host"
	"deputy/storage"
)

// ErrUnseen means that there is no such thing, or that the actor may not see it. They cannot tell which.
var ErrUnseen = errors.New("there is no such thing, or it is not yours to see")

const (
	// rosterLife is how long a platform's word on who is in a channel is taken.
	rosterLife  = time.Minute
	rosterLimit = 2 * time.Second
)

// Roster asks the platforms who is still in a channel. Its zero value is ready, and it is safe for concurrent use.
type Roster struct {
	mu    sync.Mutex
	since time.Time
	in    map[storage.Speaker]bool
}

// Present returns those of the speakers who can read their channel now. Doubt leaves one out. It runs in no transaction.
func (r *Roster) Present(ctx context.Context, h *host.Host, spoken []storage.Speaker) []storage.Speaker {
	ctx, cancel := context.WithTimeout(ctx, rosterLimit)
	defer cancel()
	r.mu.Lock()
	if time.Since(r.since) > rosterLife {
		r.since, r.in = time.Now(), map[storage.Speaker]bool{}
	}
	in := r.in
	unknown := slices.DeleteFunc(slices.Clone(spoken), func(s storage.Speaker) bool { _, known := in[s]; return known || s.Direct })
	r.mu.Unlock()
	var asking errgroup.Group
	asking.SetLimit(8)
	for _, s := range unknown {
		asking.Go(func() error {
			sees, err := canSee(ctx, h, s)
			if err == nil {
				r.mu.Lock()
				defer r.mu.Unlock()
				in[s] = sees
			}
			return err
		})
	}
	_ = asking.Wait() // What failed is left out, and asked again next time.
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(spoken), func(s storage.Speaker) bool { return !s.Direct && !in[s] })
}

func canSee(ctx context.Context, h *host.Host, s storage.Speaker) (bool, error) {
	channel, err := storage.Get(ctx, h.Store, func(tx *storage.Tx) (*storage.Channel, error) { return tx.Channel(s.Channel) })
	if err != nil {
		return false, err
	}
	name, id := channel.Address.Split()
	connection, ok := h.Setup().Connections[name]
	if !ok {
		return false, nil
	}
	user, _ := connection.Platform().UserID(s.Account)
	return connection.CanSee(ctx, id, user)
}

// Sight is what an actor may see away from the chat, where no platform shows which channel they are in.
// Anyone sees their own channels. An admin sees the whole workspace, short of what is said in other people's DMs.
type Sight struct {
	Ops
	own map[storage.ChannelID]bool
	// dms holds DMOf for the channels that it has been asked about.
	dms map[storage.ChannelID]string
}

// Sight returns the actor's. A channel is their own if they are among the present, and it admits them now.
func (o Ops) Sight(present []storage.Speaker) (s Sight, err error) {
	s = Sight{Ops: o, own: map[storage.ChannelID]bool{}, dms: map[storage.ChannelID]string{}}
	for _, speaker := range present {
		seat, err := o.Tx.SeatIn(speaker.Channel)
		if err != nil {
			return s, err
		}
		person, err := o.Tx.Person(speaker.Account)
		if err != nil {
			return s, err
		}
		if seat != nil && person != nil && person.ID == o.Actor.ID && seat.Admits(person) {
			s.own[speaker.Channel] = true
		}
	}
	return s, nil
}

// AdminOnly returns ErrUnseen unless the actor is an admin.
func (s Sight) AdminOnly() error {
	if !s.Actor.Admin {
		return ErrUnseen
	}
	return nil
}

// Owns reports whether a channel is one of the actor's own.
func (s Sight) Owns(channel storage.ChannelID) bool { return s.own[channel] }

// DMOf names whose DM a channel is. It is empty for one that is not known to be a DM.
func (s Sight) DMOf(channel storage.ChannelID) string {
	if s.Meet(channel) != nil {
		return "someone" // Doubt keeps admins out, and the transaction fails with the error.
	}
	return s.dms[channel]
}

// Meet finds out about some channels in one round trip, where DMOf and Reads would take one for each.
func (s Sight) Meet(channels ...storage.ChannelID) error {
	channels = slices.DeleteFunc(slices.Clone(channels), func(id storage.ChannelID) bool { _, met := s.dms[id]; return met })
	if len(channels) == 0 {
		return nil
	}
	whose, err := s.Tx.DirectChannels(channels)
	if err != nil {
		return err
	}
	for _, id := range channels {
		s.dms[id] = whose[id]
	}
	return nil
}

// Known lists the channels that the actor knows. It is nil for an admin, who knows all, and for nobody else.
func (s Sight) Known() []storage.ChannelID {
	if s.Actor.Admin {
		return nil
	}
	return s.owned()
}

func (s Sight) owned() []storage.ChannelID {
	return slices.AppendSeq([]storage.ChannelID{}, maps.Keys(s.own))
}

// Knows reports whether the actor may see a channel's settings, and that things happen there.
func (s Sight) Knows(channel storage.ChannelID) bool { return s.Actor.Admin || s.own[channel] }

// Reads reports whether the actor may read what is said and remembered in a channel.
// direct is what the thing in hand says of the channel, which counts even if nobody has spoken there.
func (s Sight) Reads(channel storage.ChannelID, direct bool) bool {
	return s.own[channel] || s.Actor.Admin && !direct && s.DMOf(channel) == ""
}

// Follows reports whether the actor may see a run's course, and steer it.
func (s Sight) Follows(run *storage.Run) bool {
	return s.Actor.Admin || s.own[run.ChannelID] && run.RequesterID == s.Actor.ID
}

// ReadsRun reports whether the actor may read a run's transcript. One that has borrowed holds another channel's memory.
func (s Sight) ReadsRun(run *storage.Run) bool {
	return s.Follows(run) && s.Reads(run.ChannelID, run.Direct) && !run.Borrowed
}

// Minds reports whether the actor answers for a bot.
func (s Sight) Minds(bot *storage.Bot) bool { return s.Actor.Admin || bot.HolderID == s.Actor.ID }

// Seats returns a page of the served channels that the actor knows, and the After of the next page, or zero.
func (s Sight) Seats(f storage.SeatFilter, limit int) (_ []*storage.Seat, next storage.ChannelID, err error) {
	if f.Among = s.Known(); !s.Knows(f.After) {
		f.After = 0
	}
	return s.page(s.Tx.Seats, f, limit)
}

func (s Sight) page(list func(storage.SeatFilter, int) ([]*storage.Seat, error), f storage.SeatFilter, limit int) (_ []*storage.Seat, next storage.ChannelID, err error) {
	seats, err := list(f, limit+1)
	if len(seats) > limit {
		seats, next = seats[:limit], seats[limit-1].Channel.ID
	}
	ids := make([]storage.ChannelID, len(seats))
	for i, seat := range seats {
		ids[i] = seat.Channel.ID
	}
	return seats, next, cmp.Or(err, s.Meet(ids...))
}

// Seat returns one of Seats.
func (s Sight) Seat(channel storage.ChannelID) (*storage.Seat, error) {
	seats, err := s.Tx.Seats(storage.SeatFilter{Among: []storage.ChannelID{channel}}, 1)
	if len(seats) == 0 || !s.Knows(channel) {
		return nil, cmp.Or(err, ErrUnseen)
	}
	return seats[0], nil
}

// Record audits something that only the console does.
func (s Sight) Record(run *storage.Run, outcome string) {
	s.Tx.Audit(storage.Audit{Kind: storage.AuditConsole, BotID: run.BotID, ChannelID: run.ChannelID, RunID: run.ID, PersonID: s.Actor.ID,
		Detail: storage.Detail{Account: s.Actor.Account, Outcome: outcome}})
}
