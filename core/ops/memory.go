package ops

import (
	"errors"

	"deputy/core/audience"
	"deputy/core/gate"
	"deputy/core/identity"
	"deputy/core/say"
	"deputy/memory"
	"deputy/storage"
	"deputy/storage/keys"
)

// Notes is the memory that the actor has before them in one place.
type Notes struct {
	Ops
	audience.Audience
	seat *storage.Seat
}

// NotesIn returns the actor's notes in a seat that admits them.
func (o Ops) NotesIn(seat *storage.Seat, direct bool) (Notes, error) {
	who, err := gate.AuthorityOf(o.Tx, o.Host.Setup(), storage.NewRun(seat, o.Actor, storage.Target{}, storage.ByCommand))
	if err != nil && !errors.As(err, new(identity.State)) && !errors.Is(err, keys.ErrMissing) {
		return Notes{}, err
	}
	if who == nil { // A bot that may not act has no resources, and its memory can still be put right.
		who = &gate.Authority{Seat: seat, Person: o.Actor}
	}
	a, err := audience.Of(o.Tx, o.Host.Setup().Tools, who, direct, 0)
	return Notes{o, a, seat}, err
}

// Get returns a visible entry that is about to be shown.
func (n Notes) Get(id int64) (*storage.Memory, error) {
	m, err := memory.Get(n.Tx, n.Visible, id)
	if errors.Is(err, memory.ErrNotFound) {
		return nil, say.Errorf("There is no note #%d here.", id)
	} else if err == nil {
		n.Showing(*m)
	}
	return m, err
}

// Showing sees to it that a quote of these entries keeps their origin.
func (n Notes) Showing(entries ...storage.Memory) {
	var origin storage.Origin
	for _, m := range entries {
		origin.Inherit(m.Origin())
	}
	if n.seat.Channel.ID != 0 { // The console is no channel.
		n.Tx.NoteShown(n.seat.Channel.ID, origin)
	}
}

// change applies a change to an entry of the audience's own, or for the bot's holder and the admins to any that is visible.
func (n Notes) change(id int64, outcome string, apply func(m *storage.Memory) (*storage.Memory, error)) (*storage.Memory, error) {
	m, err := n.Get(id)
	if err != nil {
		return nil, err
	}
	if !n.Owns(m.Partition) {
		if !n.Actor.Admin && n.Actor.ID != n.seat.Bot.HolderID {
			return nil, say.Errorf("Other channels share that note, so only the bot's holder or an admin can change it.")
		}
		n.audit(storage.AuditMemory, LayerOf(n.seat).Subject, storage.Detail{Outcome: outcome, Note: entryNumber(id)})
	}
	m, err = apply(m)
	return m, explained(err)
}

func explained(err error) error {
	if errors.Is(err, memory.ErrLength) {
		return say.Errorf("A note can hold at most %d characters.", memory.MaxNote)
	}
	return err
}

// Add keeps what the actor typed, in the audience's home.
func (n Notes) Add(m *storage.Memory) error {
	_, err := memory.Add(n.Tx, n.Home, m)
	return explained(err)
}

// Correct puts what the actor typed in the place of an entry, which stays as its history.
func (n Notes) Correct(id int64, newer *storage.Memory) error {
	_, err := n.change(id, "corrected", func(old *storage.Memory) (*storage.Memory, error) {
		newer.ExpiresAt, newer.LocalOnly = old.ExpiresAt, newer.LocalOnly || old.LocalOnly
		if old.Outside != "" && newer.Topic == "" {
			newer.Topic = "corrected" // The old topic is outside content too.
		}
		if old.Pinned {
			if err := n.roomToPin(old.ID, newer); err != nil {
				return nil, err
			}
		}
		return newer, memory.Supersede(n.Tx, old.Partition, id, newer)
	})
	return err
}

// Pin sets whether an entry enters every run in its audience.
func (n Notes) Pin(id int64, pinned bool) (*storage.Memory, error) {
	outcome := "unpinned"
	if pinned {
		outcome = "pinned"
	}
	return n.change(id, outcome, func(m *storage.Memory) (*storage.Memory, error) {
		if pinned {
			if m.Outside != "" || m.Source == storage.FromEpisode {
				return nil, say.Errorf("Only a note can be pinned, and outside content only once it is confirmed.")
			}
			if err := n.roomToPin(id, m); err != nil {
				return nil, err
			}
		}
		return memory.Pin(n.Tx, m.Partition, id, pinned)
	})
}

// roomToPin refuses an entry that would not fit in a run beside the other pinned ones.
func (n Notes) roomToPin(id int64, m *storage.Memory) error {
	pinned, err := memory.List(n.Tx, n.Visible, storage.MemoryFilter{Pinned: true})
	size := memory.Size(*m)
	for _, other := range pinned {
		if other.ID != id {
			size += memory.Size(other)
		}
	}
	if size > audience.PinnedBytes {
		return say.Errorf("Pinned notes go with every request, so together they hold at most %d bytes. Unpin or shorten one first.", audience.PinnedBytes)
	}
	return err
}

// Confirm vouches for an entry.
func (n Notes) Confirm(id int64) (*storage.Memory, error) {
	return n.change(id, "confirmed", func(m *storage.Memory) (*storage.Memory, error) { return memory.Confirm(n.Tx, m.Partition, id) })
}

// Forget deletes an entry with its history.
func (n Notes) Forget(id int64) (*storage.Memory, error) {
	return n.change(id, "forgotten", func(m *storage.Memory) (*storage.Memory, error) { return memory.Forget(n.Tx, m.Partition, id) })
}
