package run

import (
	"context"
	"strings"

	"deputy/core/chat"
	"deputy/core/identity"
	"deputy/core/model"
	"deputy/core/say"
	"deputy/storage"
)

const maxOverheard = 30

func (t *turn) unopened() bool {
	return t.authority != nil && len(t.Steps) == 0 && t.Trigger != storage.ByCommand && t.Trigger != storage.ByAskingAgain
}

// begin opens a message that needs something from the platform, a calendar or the embedder first.
func (t *turn) begin(ctx context.Context) error {
	if err := t.confirmEvent(ctx); err != nil || !t.unopened() {
		return err
	}
	stoppable, done := t.host.Interruptible(ctx, t.ID)
	g := t.gather(stoppable)
	if t.recallsByMeaning() {
		t.embed(stoppable, t.subject())
	}
	done()
	if err := t.readDay(ctx, &g); err != nil {
		return err
	}
	refusals := strings.Join(g.refusals, "\n\n")
	if refusals != "" && g.readable == 0 && strings.TrimSpace(t.Message.Text) == "" {
		return t.finish(ctx, storage.Failed, refusals)
	}
	err := t.host.Store.Do(ctx, func(tx *storage.Tx) error {
		tx.Hold(t.claim)
		tx.CheckRun(&t.Run)
		if _, err := identity.Verify(tx, t.authority.Seat.Bot); err != nil {
			return err
		}
		if err := t.open(tx, g); err != nil {
			return err
		}
		return t.loadPictures(tx)
	})
	if err != nil {
		return err
	}
	return t.commit(ctx, func(tx *storage.Tx) error {
		tx.Proceed(&t.Run)
		return t.tell(tx, refusals)
	})
}

// open makes the run's first step: what was said before the message, the message with what it
// quotes and what is attached, and the gateway's briefing. The run inherits the origin of all of it.
func (t *turn) open(tx *storage.Tx, g gathered) error {
	said, err := t.saidBefore(tx, g)
	if err != nil {
		return err
	}
	notes, err := t.notes(tx)
	if err != nil {
		return err
	}
	briefing, err := t.briefing(tx)
	if err != nil {
		return err
	}
	message, err := t.said(tx, t.Message)
	if err != nil {
		return err
	}
	for _, file := range g.files {
		t.Inherit(file.origin)
	}
	first := model.Message{Role: model.User}
	add := func(text string) {
		if text != "" && err == nil {
			var part model.Part
			part, err = t.keepText(tx, storage.Clean(text))
			first.Parts = append(first.Parts, part)
		}
	}
	add(strings.Join(said, "\n"))
	add(message)
	for _, file := range g.files {
		if add(file.text); file.picture != nil && err == nil {
			blob := &storage.Blob{RunID: t.ID, MediaType: file.mediaType, Data: file.picture, Labels: t.Labels()}
			err = tx.AddBlob(blob)
			first.Parts = append(first.Parts, model.Part{Image: &model.Image{MediaType: file.mediaType, Handle: blob.ID}})
		}
	}
	if len(first.Parts) == 0 {
		add("(an empty message)")
	}
	t.Steps = []storage.Step{{Briefing: briefing, Notes: notes, Message: first, Labels: t.Labels()}}
	return err
}

// saidBefore words the thread that the bot was called into, or else what it has overheard since it last spoke.
func (t *turn) saidBefore(tx *storage.Tx, g gathered) (lines []string, err error) {
	var before []storage.Message
	if t.HasOverheard {
		if before, err = tx.Overheard(t.ConversationID, t.heardUntil, t.MessageID, maxOverheard); err != nil {
			return nil, err
		}
	}
	if len(g.earlier) > 0 {
		before = nil
	}
	adapter, _ := t.adapter()
	for _, earlier := range g.earlier {
		account := adapter.Platform().Account(earlier.From.ID)
		person, err := tx.Person(account)
		if err != nil {
			return nil, err
		}
		q := storage.Quote{AuthorName: earlier.From.Name, Text: chat.HideSignIns(earlier.Text), Own: earlier.Own}
		for _, attachment := range earlier.Attachments {
			q.Text += " [file: " + attachment.Name + "]"
		}
		if !earlier.Own && (earlier.From.Bot || earlier.Forwarded || !t.authority.Seat.Admits(person)) {
			q.Outside = string(account)
		}
		line, err := t.quote(tx, "Earlier in this thread,", q)
		if lines = append(lines, line); err != nil {
			return nil, err
		}
	}
	for _, m := range before {
		m.Text = cutText(model.Part{Text: m.Text}, pastBytes)
		line, err := t.said(tx, m)
		if lines = append(lines, line); err != nil {
			return nil, err
		}
	}
	return lines, nil
}

// said words a message with what it quotes, and has the run inherit their origin.
func (t *turn) said(tx *storage.Tx, m storage.Message) (string, error) {
	t.Inherit(m.Origin())
	if m.Extras == nil || m.Extras.Quote == nil {
		return t.speaker(m), nil
	}
	quote, err := t.quote(tx, "The next message is a reply to what", *m.Extras.Quote)
	return quote + "\n" + t.speaker(m), err
}

func (t *turn) quote(tx *storage.Tx, lead string, q storage.Quote) (string, error) {
	origin, who := storage.Origin{Outside: q.Outside}, plainName(q.AuthorName)
	var err error
	if q.Own {
		// Nothing says which run wrote it, so it may repeat whatever the bot has read here.
		who = "you"
		origin, err = tx.Shown(t.authority.Seat.Channel)
	} else if q.Outside != "" {
		who += " [outside content]"
	}
	t.Inherit(origin)
	return quoted(lead+" "+who+" wrote:", cutText(model.Part{Text: q.Text}, 2*pastBytes)), err
}

func lineStarts(start string) *strings.Replacer {
	var pairs []string
	for _, end := range []string{"\r\n", "\n", "\r", "\v", "\f", "\u0085", "\u2028", "\u2029"} {
		pairs = append(pairs, end, "\n"+start)
	}
	return strings.NewReplacer(pairs...)
}

var indent, quoteLines = lineStarts("  "), lineStarts("> ")

// quoted marks every line of a text, so that it cannot end its own quoting or pass for anyone's words.
func quoted(heading, text string) string { return heading + "\n> " + quoteLines.Replace(text) }

var nameMarks = strings.NewReplacer(":", " ", "[", "(", "]", ")", "<", "(", ">", ")")

func plainName(name string) string { return nameMarks.Replace(say.Clip(say.Line(name), 60)) }

// speaker says who said what. No line of the text can pass for someone else's.
func (t *turn) speaker(m storage.Message) string {
	name := plainName(m.AuthorName)
	switch {
	case m.Brief() != nil:
		return ordered(m)
	case m.Outside == "forward":
		return quoted(name+" forwarded this [outside content]:", m.Text)
	case m.Outside != "":
		return quoted("[outside content] "+name+":", m.Text)
	case t.Direct:
		return m.Text
	}
	return name + ": " + indent.Replace(m.Text)
}

// ordered words an errand's order.
func ordered(m storage.Message) string {
	brief := m.Brief()
	parts := []string{"This was begun by " + plainName(m.AuthorName) + ", not by a message.", m.Text}
	if brief.MaySkip {
		parts = append(parts, "If there is nothing worth telling, answer only "+silence+".")
	}
	if heading := "Data:"; brief.Data != "" {
		if m.Outside != "" {
			heading = "Data [outside content]:"
		}
		parts = append(parts, quoted(heading, brief.Data))
	}
	return strings.Join(parts, "\n")
}
