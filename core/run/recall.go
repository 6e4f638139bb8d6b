package run

import (
	"time"

	"deputy/core/audience"
	"deputy/core/chat"
	"deputy/core/tool"
	"deputy/memory"
	"deputy/storage"
)

const rememberName, recallName = "remember", "recall"

func (t *turn) audience(tx *storage.Tx) (audience.Audience, error) {
	return audience.Of(tx, t.host.Setup().Tools, t.authority, t.Direct, t.ID)
}

// note is an entry as a model sees it.
type note struct {
	ID    int64  `json:"id"`
	Text  string `json:"text,omitempty"`
	Topic string `json:"topic,omitempty"`
	By    string `json:"by,omitempty"`
	On    string `json:"on,omitempty"`
	// In is left out for the channel's own notes.
	In string `json:"in,omitempty"`
	// Caveat is what the model should know of a note that it has just made.
	Caveat string `json:"caveat,omitempty"`
}

// noted refers to an entry, and has the run inherit its origin.
func (t *turn) noted(m storage.Memory) storage.StepNote {
	t.Inherit(m.Origin())
	day := m.CreatedAt.In(t.host.Setup().Zone(t.authority.Person)).Format(time.DateOnly)
	n := storage.StepNote{ID: m.ID, Text: m.Text, Topic: m.Topic, By: m.AuthorName, On: day, Outside: m.Outside != ""}
	switch kind := m.Partition.Kind; {
	case m.Source == storage.FromEpisode:
		n.In = "past conversation"
	case kind == storage.PersonMemory:
		n.In = "profile"
	case kind == storage.ResourceMemory:
		n.In = m.Partition.Key
	case kind != storage.ChannelMemory:
		n.In = string(kind)
	}
	return n
}

func worded(n storage.StepNote) note {
	if n.Outside {
		n.Text = quoted("[outside content]", n.Text)
	}
	return note{ID: n.ID, Text: n.Text, Topic: n.Topic, By: n.By, On: n.On, In: n.In}
}

// lenderLines tells a run that starts whose notes it may borrow.
func (t *turn) lenderLines() []string {
	if t.authority == nil || len(t.authority.Seat.Borrows) == 0 || !t.situation().recalls() {
		return nil
	}
	return []string{"You may recall from these channels too: " + encode(t.authority.Seat.Borrows)}
}

// notes recalls those that a run starts with.
func (t *turn) notes(tx *storage.Tx) (notes []storage.StepNote, err error) {
	if !t.HasMemories || !t.situation().recalls() {
		return nil, nil
	}
	a, err := t.audience(tx)
	if err != nil {
		return nil, err
	}
	found, err := memory.Recall(tx, a.Visible, memory.Query{Text: t.subject(), Meaning: t.meaning}, t.Origin, audience.NoteBytes)
	for _, m := range found {
		notes = append(notes, t.noted(m))
	}
	return notes, err
}

type recallArgs struct {
	Query   string       `json:"query,omitempty"`
	Outside bool         `json:"outside,omitempty"`
	From    chat.Address `json:"from,omitempty"`
}

var recall = own(recallName, "Search your notes and past conversations. outside: include outside content. from: another channel's address, to borrow its notes.",
	func(t *turn, tx *storage.Tx, args recallArgs) (tool.Result, error) {
		a, err := t.audience(tx)
		borrows := args.From != "" && args.From != t.authority.Seat.Channel.Address
		if err == nil && borrows {
			a.Visible, err = t.borrow(tx, args.From)
		}
		if err != nil {
			return tool.Result{}, err
		}
		found, err := memory.Search(tx, a.Visible, memory.Query{Text: args.Query, Meaning: t.meaning, Episodes: args.Query != "", Outside: args.Outside})
		notes, room := []note{}, resultBytes
		for _, m := range found {
			if room -= memory.Size(m); room < 0 && len(notes) > 0 {
				break
			}
			notes = append(notes, worded(t.noted(m)))
		}
		if borrows {
			t.auditLoan(tx, args.From, notes)
		}
		return success(notes), err
	})
