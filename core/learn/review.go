package learn

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"deputy/core/say"
	"deputy/memory"
	"deputy/storage"
)

const (
	maxFacts, factLength = 50, 500
	// relatives is how many similar entries a new one is compared with.
	relatives = 20
)

// entry is a fact that has support.
type entry struct {
	storage.Memory
	// evidence is the sentence that it rests on most, and own says that a person's own words are enough for it.
	evidence string
	own      bool
}

// review applies the findings that the rules allow. The caller holds the partitions.
func (p *piece) review(tx *storage.Tx, secrets screen, found findings) error {
	for _, drop := range found.Drop {
		if drop.Note >= 1 && drop.Note <= len(p.notes) {
			// A note that is being updated stays, as history.
			note := p.notes[drop.Note-1]
			updated := slices.ContainsFunc(found.Facts, func(f fact) bool { return sameTopic(f.Topic, note.Topic) })
			if err := retract(tx, note, p.cited(drop.Messages), updated); err != nil {
				return err
			}
		}
	}
	var entries []*entry
	for _, f := range found.Facts[:min(len(found.Facts), maxFacts)] {
		if e := p.ground(f); e != nil && !secrets.finds(e.Text) && !secrets.finds(e.Topic) {
			entries = append(entries, e)
		}
	}
	slices.SortStableFunc(entries, func(a, b *entry) int { return a.CreatedAt.Compare(b.CreatedAt) })
	for _, e := range entries {
		if err := p.store(tx, e); err != nil {
			return err
		}
	}
	return nil
}

// cited returns the passages with these numbers in order, or none if a number is made up.
func (p *piece) cited(numbers []int) (cited []passage) {
	for _, n := range slices.Compact(slices.Sorted(slices.Values(numbers))) {
		if n < 1 || n > len(p.passages) {
			return nil
		}
		cited = append(cited, p.passages[n-1])
	}
	return cited
}

func those(passages []passage, are func(passage) bool) []passage {
	return slices.DeleteFunc(slices.Clone(passages), func(p passage) bool { return !are(p) })
}

// ground returns the entry for a fact, or nil if what it cites does not support it.
func (p *piece) ground(f fact) *entry {
	cited, text := p.cited(f.Messages), strings.TrimSpace(f.Text)
	if utf8.RuneCountInString(text) > factLength {
		return nil
	}
	var speakers []string
	for _, c := range those(cited, func(c passage) bool { return !c.Outside }) {
		speakers = append(speakers, c.From)
	}
	claim, own := claimOf(text, speakers...), those(cited, passage.own)
	outside := those(p.passages, func(c passage) bool { return c.Outside })
	alone, tainting := restsOnOwn(text, claim, own, outside)

	e := &entry{own: alone}
	if e.own {
		cited = own
	} else if !supports(cited, text, claim) {
		return nil
	}
	var by passage
	if e.evidence, by = closest(claim, cited, sentences); forgetIt.MatchString(e.evidence) {
		return nil
	}
	e.Memory = storage.Memory{
		Partition: p.Scope.Partition(), Text: text, Topic: say.Clip(say.Line(f.Topic), 80), Source: storage.FromExtraction,
		AuthorName: by.From, ConversationID: p.Conversation, CreatedAt: cited[len(cited)-1].at,
		Labels: storage.Labels{AuthorID: by.author, ChannelID: p.Scope.Channel, LocalOnly: p.localOnly},
	}
	// A topic reaches prompts too, so it cannot be the way in for outside content.
	topic := without(claimOf(e.Topic, speakers...), claim, termsIn(own))
	if len(memory.Terms(e.Topic)) == 0 || e.own && len(without(topic, termsIn(outside))) < len(topic) {
		e.Topic = say.Clip(say.Line(text), 80)
	}
	if by.Bot {
		e.AuthorName = p.seat.Bot.Name
	}
	for _, c := range slices.Concat(cited, tainting) {
		if e.Outside = cmp.Or(e.Outside, c.source); !slices.Contains(e.MessageIDs, c.id) {
			e.MessageIDs = append(e.MessageIDs, c.id)
		}
	}
	// In the profile, a local-only fact would keep every later run on a local model.
	if f.Personal && e.own && p.partner != nil && p.localOnly == p.seat.LocalOnly {
		e.Partition = storage.PersonPartition(p.Scope.Bot, p.partner.ID)
	}
	return e
}

// store adds an entry, unless it is forgotten, known or outdated, in place of the older ones on its topic.
func (p *piece) store(tx *storage.Tx, e *entry) error {
	// However the model words it, the sentence that it rests on stays the same.
	for _, text := range []string{e.Text, e.evidence, e.AuthorName + " " + e.evidence} {
		if forgotten, err := memory.Forgotten(tx, p.partitions(), text); forgotten || err != nil {
			return err
		}
	}
	similar, err := memory.Search(tx, p.partitions(), memory.Query{Text: e.Topic + "\n" + e.Text, Limit: relatives, Outside: true})
	if err != nil {
		return err
	}
	var older []int64
	for _, old := range similar {
		mine := old.Partition == e.Partition && automatic(&old)
		switch {
		case e.repeats(&old) && mine && old.Outside != "" && e.Outside == "":
			tx.DeleteMemories(old.Partition, old.ID) // A person has now said it themselves.
		case e.repeats(&old):
			return nil
		case !e.rivals(&old):
		case old.CreatedAt.After(e.CreatedAt) && old.Outside == "" && old.Source != storage.FromBot:
			return nil
		case mine && (e.own || old.Outside != "") && !old.CreatedAt.Equal(e.CreatedAt):
			older = append(older, old.ID)
		}
	}
	partition := e.Partition
	if _, err := memory.Add(tx, partition, &e.Memory); err != nil {
		return err
	}
	for _, id := range older {
		if err := memory.Supersede(tx, partition, id, &e.Memory); err != nil {
			return err
		}
	}
	return nil
}

// automatic reports that no person wrote, imported, pinned or confirmed an entry.
func automatic(m *storage.Memory) bool {
	return (m.Source == storage.FromExtraction || m.Source == storage.FromBot) && !m.Pinned && !m.Confirmed
}

// repeats reports whether an entry says the same in the same terms, as "Ana takes her tea black" and Ana's "I take my tea black" do.
func (e *entry) repeats(old *storage.Memory) bool {
	var speakers []string
	if old.AuthorID == e.AuthorID {
		speakers = []string{e.AuthorName, old.AuthorName}
	}
	return sameTerms(claimOf(e.Text, speakers...), claimOf(old.Text, speakers...)) && negation.MatchString(e.Text) == negation.MatchString(old.Text)
}

// rivals reports whether two entries settle the same thing. What two people say of themselves never does.
func (e *entry) rivals(old *storage.Memory) bool {
	ofAuthor := func(m *storage.Memory) bool {
		name := memory.Terms(m.AuthorName)
		return len(without(name, memory.Terms(m.Text))) < len(name)
	}
	return sameTopic(e.Topic, old.Topic) && (e.AuthorID == old.AuthorID || !ofAuthor(&e.Memory) || !ofAuthor(old))
}

func sameTopic(a, b string) bool { return sameTerms(claimOf(a), claimOf(b)) }

// retract removes an earlier extracted entry if a person's own words refer to it. If they ask to forget it, it stays forgotten.
func retract(tx *storage.Tx, note storage.Memory, cited []passage, updated bool) error {
	claim := claimOf(note.Topic+"\n"+note.Text, note.AuthorName)
	evidence, by := closest(claim, those(cited, passage.own), sentences)
	if len(without(claim, memory.Terms(evidence))) == len(claim) {
		return nil
	}
	now, err := memory.Get(tx, []storage.Partition{note.Partition}, note.ID)
	switch {
	case errors.Is(err, memory.ErrNotFound):
		return nil
	case err != nil || !automatic(now):
		return err
	case forgetIt.MatchString(evidence):
		tx.Disregard(&storage.Memory{MessageIDs: []int64{by.id}, Labels: note.Labels})
		_, err = memory.Forget(tx, note.Partition, note.ID)
		return err
	case updated:
		return nil
	}
	history, err := memory.History(tx, note.Partition, note.ID)
	for _, m := range append(history, note) {
		tx.DeleteMemories(note.Partition, m.ID)
	}
	return err
}
