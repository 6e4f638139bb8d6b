package transfer

import (
	"cmp"
	"slices"
	"time"

	"deputy/core/chat"
	"deputy/core/timer"
	"deputy/storage"
)

// schedule is a timer in one of the bot's channels. Of one that has a Name, and so comes from the config, only a pause is imported.
type schedule struct {
	Name      string             `json:"name,omitempty"`
	Kind      storage.TimerKind  `json:"kind"`
	Text      string             `json:"text"`
	When      storage.When       `json:"when"`
	Channel   chat.Address       `json:"channel"`
	Direct    bool               `json:"direct,omitempty"`
	Thread    string             `json:"thread,omitempty"`
	Account   chat.Account       `json:"account"`
	Language  string             `json:"language,omitempty"`
	Outside   string             `json:"outside,omitempty"`
	LocalOnly bool               `json:"local_only,omitempty"`
	Paused    storage.TimerPause `json:"paused,omitempty"`
	CreatedAt time.Time          `json:"created_at"`
}

// schedulesOf leaves out those whose person no longer holds their account, since an import goes by the account.
func schedulesOf(tx *storage.Tx, bot *storage.Bot) (all []schedule, err error) {
	timers, err := tx.Timers(0)
	for _, t := range timers {
		seat, err1 := tx.SeatIn(t.ChannelID)
		person, err2 := tx.Requester(t.Account, t.PersonID)
		if err := cmp.Or(err1, err2); err != nil {
			return nil, err
		}
		if person != nil && seat != nil && seat.Bot.ID == bot.ID {
			all = append(all, schedule{t.Name, t.Kind, t.Text, t.When, seat.Channel.Address, t.Direct, t.Thread, t.Account, t.Language, t.Outside, t.LocalOnly, t.Paused, t.CreatedAt})
		}
	}
	return all, err
}

// schedules adds those that an earlier import has not, in the channels that the bot serves here.
func (m *importer) schedules(all []schedule) error {
	for _, s := range all {
		channel, err := m.channel(s.Channel)
		if err != nil {
			return err
		}
		seat, err := m.Tx.Seat(channel)
		if err == nil && seat != nil && seat.Bot.ID == m.bot.ID {
			err = m.schedule(s, channel.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *importer) schedule(s schedule, channel storage.ChannelID) error {
	if s.Name != "" {
		declared, err := m.Tx.LockTimer(0, s.Name)
		if declared != nil && declared.ChannelID == channel && s.Paused != "" {
			declared.Paused = s.Paused
			m.Tx.SaveTimer(declared)
		}
		return err
	}
	if s.Account == "" || s.Kind != storage.Reminder && s.Kind != storage.Routine || timer.CheckPace(s.Kind, s.When) != nil {
		return errDamaged
	}
	here, err := m.Tx.Timers(channel)
	if err != nil || slices.ContainsFunc(here, func(t *storage.Timer) bool { return t.Account == s.Account && t.CreatedAt.Equal(s.CreatedAt) }) {
		return err
	}
	holder, err := m.Tx.EnsurePerson(s.Account, string(s.Account))
	if err != nil {
		return err
	}
	t := &storage.Timer{Kind: s.Kind, Text: s.Text, When: s.When, ChannelID: channel, Direct: s.Direct, Thread: s.Thread, Account: s.Account, PersonID: holder.ID, Language: s.Language,
		Origin: storage.Origin{Outside: s.Outside, LocalOnly: s.LocalOnly}, NextAt: timer.Next(s.When, time.Now()), Paused: s.Paused, CreatedAt: s.CreatedAt}
	if t.NextAt == nil { // It may have fired since the export.
		t.NextAt, t.Paused = &t.Start, storage.PausedByHand
	}
	return m.Tx.AddTimers(t)
}
