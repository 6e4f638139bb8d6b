package ops

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"deputy/core/chat"
	"deputy/core/say"
	"deputy/memory"
	"deputy/storage"
)

func entryNumber(id int64) string { return fmt.Sprint("#", id) }

// Provenance says whose an entry is, how and when it came to be, and what has been made of it.
func (n Notes) Provenance(m storage.Memory) string {
	lang, zone, author := n.Lang, n.Host.Setup().Zone(n.Actor), say.Clip(say.Line(m.AuthorName), 60)
	words := []string{
		map[storage.PartitionKind]string{
			storage.PersonMemory: lang.F("profile"), storage.GlobalMemory: lang.F("all channels"), storage.ResourceMemory: lang.F("notes on %s", m.Partition.Key),
		}[m.Partition.Kind],
		map[storage.MemorySource]string{
			storage.FromPerson: lang.F("typed"), storage.FromBot: lang.F("noted by the bot"), storage.FromExtraction: lang.F("learned from a conversation"),
			storage.FromImport: lang.F("imported"), storage.FromEpisode: lang.F("past conversation"),
		}[m.Source],
		author, m.CreatedAt.In(zone).Format(time.DateOnly),
	}
	add := func(when bool, word string) {
		if when {
			words = append(words, word)
		}
	}
	add(m.Topic != "", lang.F("topic: %s", say.Clip(say.Line(m.Topic), 60)))
	add(m.Pinned, lang.F("pinned"))
	add(m.Confirmed, lang.F("confirmed"))
	add(m.Outside != "", lang.F("unconfirmed outside content from %s", say.Clip(say.Line(m.Outside), 60)))
	add(m.LocalOnly, lang.F("local-only"))
	add(!m.ExpiresAt.IsZero(), lang.F("expires %s", say.Time(m.ExpiresAt, zone)))
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), ", ")
}

// Browse posts a card that shows the first of some entries, and leafs through them.
func (n Notes) Browse(to storage.Target, entries ...storage.Memory) error {
	card := &storage.Card{Kind: storage.MemoryCard, ChannelID: n.seat.Channel.ID, About: &storage.About{Direct: to.Direct}}
	for _, m := range entries {
		card.About.Entries = append(card.About.Entries, m.ID)
	}
	if err := n.Tx.AddCard(card, ""); err != nil {
		return err
	}
	if _, err := n.Tx.MoveCard(card, storage.CardShown, ""); err != nil {
		return err
	}
	view, err := n.draw(card, entries[0].ID)
	n.Tx.Post(to, storage.Content{Card: &view}, card.ID)
	return err
}

// draw shows one of a card's entries. Each button names its entry, so a click on an outdated view changes what that showed.
func (n Notes) draw(card *storage.Card, id int64) (chat.Card, error) {
	ids, lang := card.About.Entries, n.Lang
	at := slices.Index(ids, id)
	view := chat.Card{Title: lang.F("Note #%d (%d of %d)", id, at+1, len(ids))}
	var choices []storage.Choice
	offer := func(when bool, verb string, id int64, label string, style chat.Style) {
		if when {
			choices, view.Buttons = append(choices, storage.Choice(verb+entryNumber(id))), append(view.Buttons, chat.Button{Label: label, Style: style})
		}
	}
	switch m, err := memory.Get(n.Tx, n.Visible, id); {
	case errors.Is(err, memory.ErrNotFound):
		view.Status = lang.F("This note is gone.")
	case err != nil:
		return view, err
	default:
		n.Showing(*m)
		text := say.Reveal(m.Text)
		view.Details, view.Fields = say.Clip(text, chat.MaxCardDetails), []chat.Field{{Label: lang.F("Source"), Value: n.Provenance(*m)}}
		offer(m.Outside != "" && view.Details == text, "confirm", id, lang.F("Confirm"), chat.Primary) // Nobody vouches for what they cannot see.
		offer(m.Outside == "" && !m.Pinned && m.Source != storage.FromEpisode, "pin", id, lang.F("Pin"), "")
		offer(m.Pinned, "unpin", id, lang.F("Unpin"), "")
		offer(true, "forget", id, lang.F("Forget"), chat.Danger)
	}
	offer(at > 0, "show", ids[max(at-1, 0)], lang.F("Previous"), "")
	offer(at+1 < len(ids), "show", ids[min(at+1, len(ids)-1)], lang.F("Next"), "")
	n.Tx.AddButtons(card.ID, choices...)
	buttons, err := n.Tx.Buttons(card.ID)
	for i, choice := range choices {
		view.Buttons[i].ID = buttons[choice]
	}
	return view, err
}

// PressNote answers a button of Browse's card, for a member of the channel that it was shown in.
func (o Ops) PressNote(card *storage.Card, choice storage.Choice, at chat.Address) error {
	seat, err := o.Tx.SeatIn(card.ChannelID)
	if err != nil {
		return err
	}
	if seat == nil || o.Actor == nil || !seat.Admits(o.Actor) || seat.Channel.Address != at {
		return say.Errorf("Only someone who can use the bot here can change its notes.")
	}
	n, err := o.NotesIn(seat, card.About.Direct)
	if err != nil {
		return err
	}
	verb, number, _ := strings.Cut(string(choice), "#")
	id, err := strconv.ParseInt(number, 10, 64)
	switch verb {
	case "pin", "unpin":
		_, err = n.Pin(id, verb == "pin")
	case "confirm":
		_, err = n.Confirm(id)
	case "forget":
		_, err = n.Forget(id)
	}
	if err != nil {
		return err
	}
	view, err := n.draw(card, id)
	if verb == "forget" {
		view.Status = o.Lang.F("Forgotten by %s.", say.Clip(say.Line(o.Actor.Name), 60))
	}
	if err != nil {
		return err
	}
	return o.Tx.Redraw(card.ID, view)
}
