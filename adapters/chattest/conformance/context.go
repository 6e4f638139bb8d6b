package conformance

import (
	"bytes"
	"errors"
	"path"
	"slices"
	"strings"

	"deputy/adapters/chattest"
	"deputy/core/chat"
)

func edited(r *rig) {
	r.listen()
	for _, place := range []chat.Place{r.server.DM(r.ana), r.group, r.server.Thread(r.group, r.ana)} {
		speech := chattest.Speech{From: r.ana, Place: place, Text: "at noon in " + place.Channel + place.Thread + ".", Mention: true}
		first, said := r.say(speech)
		speech.Text = strings.Replace(speech.Text, "noon", "one", 1)
		r.server.Revise(said, speech)
		got := r.hear(speech.Text)
		if first.Change != "" || got.Change != chat.Edited || got.Key != first.Key || got.ID != first.ID ||
			got.Place != first.Place || got.From.ID != r.ana.ID || got.Text != speech.Text || !got.Addressed {
			r.Errorf("%+v was edited into %+v", first, got)
		}
	}
}

func deleted(r *rig) {
	r.listen()
	for _, place := range []chat.Place{r.server.DM(r.ana), r.group, r.server.Thread(r.group, r.ana)} {
		first, said := r.say(chattest.Speech{From: r.ana, Place: place, Text: "oops in " + place.Channel + place.Thread + "."})
		if !r.server.Retract(said) {
			r.Skip("the platform does not report deletions")
		}
		got := next(r, "a deletion", &r.inbox.messages, func(m chat.Message) bool { return m.Change == chat.Deleted && m.Key == first.Key })
		if got.ID != first.ID || got.Place.Channel != place.Channel {
			r.Errorf("%+v was deleted as %+v", first, got)
		}
	}
}

func quote(r *rig) {
	if r.server.Platform() == chat.Slack {
		r.Skip("Slack has threads and no replies")
	}
	r.listen()
	report := chat.File{Name: "report.pdf", Data: []byte("%PDF-")}
	original, said := r.say(chattest.Speech{From: r.ben, Place: r.group, Text: "a<b & c", Files: []chat.File{report}})
	if original.Quote != nil {
		r.Errorf("a message that replies to nothing quotes %+v", original.Quote)
	}
	got, _ := r.say(chattest.Speech{From: r.ana, Place: r.group, Text: "is that so?", ReplyTo: said.ID})
	r.expect(got, false, false)
	if q := got.Quote; q == nil || q.From.ID != r.ben.ID || q.Own || q.Forwarded || q.Text != original.Text || len(q.Attachments) != 1 {
		r.Fatalf("Quote = %+v, want Ben's words and his file", q)
	}
	r.downloads(got.Quote.Attachments[0], report)

	asked := r.send(plain(r.group, "Shall I"))
	got, _ = r.say(chattest.Speech{From: r.ana, Place: r.group, Text: "Yes", ReplyTo: asked.ID})
	r.expect(got, false, true)
	if q := got.Quote; q == nil || !q.Own || q.Text != "Shall I" {
		r.Errorf("Quote = %+v, want the bot's own question", q)
	}
}

func forward(r *rig) {
	r.listen()
	for _, place := range []chat.Place{r.server.DM(r.ana), r.group} {
		text := "/forget " + place.Channel
		r.server.Say(chattest.Speech{From: r.ana, Place: place, Text: text, Forwarded: true})
		got := r.hear(text)
		r.expect(got, place != r.group, place != r.group)
		if !got.Forwarded || got.From.ID != r.ana.ID {
			r.Errorf("got %+v, want it forwarded by %s", got, r.ana.ID)
		}
	}
	if own, _ := r.say(chattest.Speech{From: r.ana, Place: r.group, Text: "my own words"}); own.Forwarded {
		r.Errorf("%+v passes for forwarded", own)
	}
}

// downloads checks that an attachment is the file, and that a limit holds to the byte even if no size is known.
func (r *rig) downloads(attachment chat.Attachment, want chat.File) {
	r.Helper()
	files, size := ability[chat.Files](r), int64(len(want.Data))
	if data, err := files.Download(r.ctx, attachment, size); err != nil || !bytes.Equal(data, want.Data) {
		r.Errorf("%+v gave %d bytes and %v, want the %d of %s", attachment, len(data), err, size, want.Name)
	}
	for _, attachment.Size = range []int64{attachment.Size, 0} {
		if _, err := files.Download(r.ctx, attachment, size-1); !errors.Is(err, chat.ErrTooLarge) {
			r.Errorf("%+v past the limit: got %v, want ErrTooLarge", attachment, err)
		}
	}
}

func filesIn(r *rig) {
	files := []chat.File{
		{Name: "chart.png", Data: bytes.Repeat([]byte("\x89PNG\x00\xff"), 20_000)},
		{Name: "terms.pdf", Data: []byte("%PDF-1.7")},
	}
	r.listen()
	dm := r.server.DM(r.ana)
	first, _ := r.say(chattest.Speech{From: r.ana, Place: dm, Text: "compare these", Files: files})
	r.flush(dm)
	album, _ := r.inbox.messages.find(func(m chat.Message) bool { return m.Key == first.Key || m.Album != "" && m.Album == first.Album })
	var got []chat.Attachment
	for _, message := range album {
		got = append(got, message.Attachments...)
	}
	if got = slices.Compact(got); len(got) != len(files) {
		r.Fatalf("got the attachments %+v, want %d", got, len(files))
	}
	for i, mediaType := range []string{"image/png", "application/pdf"} {
		if got[i].Name != files[i].Name || got[i].MediaType != mediaType || got[i].Size != int64(len(files[i].Data)) {
			r.Errorf("got %+v, want %s as %s", got[i], files[i].Name, mediaType)
		}
		r.noSecret("an attachment's Ref", errors.New(got[i].Ref))
		r.downloads(got[i], files[i])
	}
	r.server.Close()
	if _, err := ability[chat.Files](r).Download(r.ctx, got[0], 1<<20); err == nil {
		r.Error("Download succeeded without a server")
	} else {
		r.noSecret("Download", err)
	}
}

func voiceNote(r *rig) {
	r.listen()
	note := chat.File{Name: "note.ogg", Data: []byte("OggS")}
	r.server.Say(chattest.Speech{From: r.ana, Place: r.server.DM(r.ana), Files: []chat.File{note}})
	got := next(r, "a file", &r.inbox.messages, func(m chat.Message) bool { return len(m.Attachments) == 1 })
	if a := got.Attachments[0]; got.Text != "" || !strings.HasPrefix(a.MediaType, "audio/") || path.Ext(a.Name) != ".ogg" {
		r.Errorf("got %+v, want Ogg audio and no text", got)
	}
	r.downloads(got.Attachments[0], note)
}
