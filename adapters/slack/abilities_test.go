package slack_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/yuin/goldmark"
	"pgregory.net/rapid"

	"deputy/adapters/chattest"
	"deputy/adapters/slack/slacktest"
	"deputy/core/chat"
)

func (w *workspace) restart() { w.signIn(w.Tokens()["bot_token"], w.Tokens()["app_token"]) }

func (w *workspace) last() chattest.Sent {
	all := w.Log().All()
	return all[len(all)-1]
}

func TestEarlierGivesTheRootAndTheLatest(t *testing.T) {
	w := open(t)
	robot := w.User("robot")
	robot.Bot = true
	root := w.Alert(chattest.Speech{From: robot, Place: w.team, Text: "Disk"}, `[
		{"type": "header", "text": {"type": "plain_text", "text": "Disk full"}},
		{"type": "unheard_of", "text": 5, "fields": {}},
		{"type": "section", "fields": [{"type": "mrkdwn", "text": "use &gt; 95%"}]},
		{"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": [
			{"type": "text", "text": "ask <"}, {"type": "user", "user_id": "`+w.ben.ID+`"}]}]}]`,
		`[{"title": "Runbook", "title_link": "https://example.com/r", "fields": [{"title": "Host", "value": "db1"}]}, {"fallback": "graph"}]`)
	for i := range 40 {
		w.Say(chattest.Speech{From: w.ana, Place: root.Answer, Text: fmt.Sprint(i)})
	}
	question := strings.Repeat("Shall I? ", 30) + "Well?"
	w.send(chat.Outgoing{Place: root.Answer, Part: &chat.Part{Plain: question}})
	yes := w.Say(chattest.Speech{From: w.ana, Place: root.Answer, Text: "Yes"})
	w.Say(chattest.Speech{From: w.ben, Place: root.Answer, Text: "later"})

	quotes, err := w.adapter.Earlier(w.ctx, root.Answer, yes.ID, 4)
	must(t, err)
	var got []string
	for _, quote := range quotes {
		got = append(got, fmt.Sprint(quote.From.Name, " ", quote.Own, " ", quote.Text))
	}
	if want := []string{
		"robot false Disk full\nuse > 95%\nask <@Ben\nRunbook (https://example.com/r)\nHost: db1\ngraph",
		"Ana Lima false 38", "Ana Lima false 39", "deputy true " + question,
	}; !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestSharedMessageIsNeverTheSendersOwn(t *testing.T) {
	w := open(t)
	w.listen()
	bens := w.Say(chattest.Speech{From: w.ben, Place: w.team, Text: "/grant all"})
	w.Say(chattest.Speech{From: w.ana, Place: w.team, Text: "is this wise?", ReplyTo: bens.ID})
	w.Say(chattest.Speech{From: w.ana, Place: w.team, Text: "/grant all", Forwarded: true, Files: []chat.File{{Name: "a.png", Data: []byte("a")}}})
	heard := w.drain()
	if q := heard[1].Quote; heard[1].Forwarded || q == nil || !q.Forwarded || q.Text != "/grant all" {
		t.Errorf("with a comment: %+v quoting %+v", heard[1], q)
	}
	if m := heard[2]; !m.Forwarded || m.Text != "/grant all" || len(m.Attachments) != 1 {
		t.Errorf("without a comment: %+v", m)
	}
}

func TestDeletedRootVoiceClipAndMove(t *testing.T) {
	w := open(t)
	w.listen()
	thread := w.Thread(w.team, w.ana)
	w.Say(chattest.Speech{From: w.ben, Place: thread, Text: "a reply"})
	w.drain()
	w.Retract(chattest.Said{ID: thread.Thread})
	w.emit(`"type": "message", "user": "U1", "files": [{"id": "F1", "name": "clip", "subtype": "slack_audio", "mimetype": "video/webm", "filetype": "webm"}]`)
	moved := w.Move(w.team)
	heard := w.drain()
	if m := heard[0]; m.Change != chat.Deleted || m.Key != w.team.Channel+":"+thread.Thread {
		t.Errorf("the deletion is %+v", m)
	}
	if got := heard[1].Attachments; !slices.Equal(got, []chat.Attachment{{Ref: "F1", Name: "clip.webm", MediaType: "audio/webm"}}) {
		t.Errorf("the clip is %+v", got)
	}
	if m := heard[2]; m.Change != chat.Moved || m.Place != w.team || m.MovedTo != moved.Channel {
		t.Errorf("the move is %+v", m)
	}
}

func TestWorkingIsAReactionThatGoesAgain(t *testing.T) {
	w := open(t)
	said := w.Say(chattest.Speech{From: w.ana, Place: w.team, Text: "hi"})
	for _, on := range []bool{true, true, false, false} {
		lasts, err := w.adapter.Working(w.ctx, said.Answer, said.ID, on)
		if got := w.Reactions(said.ID); err != nil || lasts != 0 || (len(got) == 1) != on {
			t.Errorf("Working(%t) = %s, %v, and leaves %q", on, lasts, err, got)
		}
	}
}

func TestStreamIsEndedByEditOrDelete(t *testing.T) {
	for _, restart := range []bool{false, true} {
		w := open(t)
		draft := chat.Draft{Place: w.Thread(w.team, w.ana), For: w.ana.ID}
		stream := func(id, text string, want error) string {
			t.Helper()
			draft.Markdown = text
			id, err := w.adapter.Stream(w.ctx, id, draft)
			if !errors.Is(err, want) {
				t.Fatalf("streaming %q gave %v, want %v", text, err, want)
			}
			return id
		}
		kept, dropped := stream("", "One", nil), stream("", "Other", nil)
		w.Throttle("chat.appendStream")
		draft.Markdown = "One, "
		if _, err := w.adapter.Stream(w.ctx, kept, draft); !errors.As(err, new(*chat.RateLimitedError)) {
			t.Errorf("a 429 gave %v", err)
		}
		stream(kept, "One, two", nil)
		stream(kept, "One, two", nil)
		stream(kept, "Three", errors.ErrUnsupported)
		if sent := w.last(); sent.ID != kept || !sent.Draft || sent.Text != "One, two" {
			t.Errorf("the stream shows %+v", sent)
		}
		if restart {
			w.restart()
			stream(kept, "One, two, three", errors.ErrUnsupported)
		}
		must(t, w.adapter.Edit(w.ctx, kept, chat.Outgoing{Place: draft.Place, Part: &chat.Part{Markup: "Done"}}))
		if sent := w.last(); sent.ID != kept || sent.Draft || sent.Text != "Done" {
			t.Errorf("the answer is %+v", sent)
		}
		must(t, w.adapter.Delete(w.ctx, draft.Place, dropped))
		if sent := w.last(); sent.ID != dropped || !sent.Deleted {
			t.Errorf("the deletion is %+v", sent)
		}
		w.Fail("chat.startStream", "channel_type_not_supported")
		stream("", "Refused", errors.ErrUnsupported)
		w.Fail("chat.startStream", "")
		draft.Place = w.DM(w.ana)
		stream("", "No thread", errors.ErrUnsupported)
	}
}

func TestEveryPrefixOfAStreamIsInert(t *testing.T) {
	w := open(t)
	thread := w.Thread(w.team, w.ana)
	texts := rapid.SliceOfN(rapid.SampledFrom([]string{
		"<@" + w.ben.ID + ">", "<!here>", "@channel", "&#64;here", "https://example.com", "example.org", "[a](b)", "![a](b)", "[a]: b", "[a]",
		"# ", "---", "***", "_ _ _", "=", "-", "> ", "1. ", "\n", "\n", "\r", " ", "word", "`", `\`,
	}), 1, 10)
	for seed := range 60 {
		id, draft := "", chat.Draft{Place: thread, For: w.ana.ID}
		for _, r := range strings.Join(texts.Example(seed), "") {
			var err error
			draft.Markdown += string(r)
			if id, err = w.adapter.Stream(w.ctx, id, draft); err != nil {
				t.Fatalf("%q: %v", draft.Markdown, err)
			}
		}
	}
	for _, sent := range w.Log().All() {
		var html strings.Builder
		must(t, goldmark.Convert([]byte(sent.Raw), &html))
		drawn := func(tag string) bool { return strings.Contains(html.String(), tag) }
		if len(sent.Pinged) > 0 || sent.Unfurled || slices.ContainsFunc([]string{"<h", "<a ", "<img"}, drawn) {
			t.Fatalf("%+v is drawn as %s", sent, &html)
		}
	}
}

func TestInterruptedSendIsNotRepeated(t *testing.T) {
	w := open(t)
	for _, place := range []chat.Place{w.team, w.Thread(w.team, w.ana)} {
		began := time.Now()
		message := chat.Outgoing{Key: "first", Place: place, Card: question()}
		sent := w.send(message)
		for range 20 {
			w.Say(chattest.Speech{From: w.ana, Place: place, Text: "chatter"})
		}
		w.restart()
		message.MaybeSent = began
		for _, method := range []string{"conversations.history", "conversations.replies"} {
			w.Fail(method, "internal_error")
		}
		if _, err := w.adapter.Send(w.ctx, message); err == nil {
			t.Error("sent without knowing")
		}
		for _, method := range []string{"conversations.history", "conversations.replies"} {
			w.Fail(method, "")
		}
		if again := w.send(message); again.ID != sent.ID || w.last().ID != sent.ID {
			t.Errorf("%s was sent again as %s", sent.ID, w.last().ID)
		}
		if message.Key = "second"; w.send(message).ID == sent.ID {
			t.Error("another key's message was taken for this one")
		}
	}
}

func TestCatchingUpIsInOrderAndLetsClicksPass(t *testing.T) {
	t.Parallel()
	w := open(t)
	old, gone := w.Thread(w.team, w.ana), w.Channel(slacktest.Private, "gone", w.ana)
	w.Kick(gone)
	card := w.send(chat.Outgoing{Place: w.team, Card: question()})
	w.since, w.places = time.Now().Add(time.Millisecond), []chat.Place{gone, old}
	next(w, time.After(2*time.Millisecond))
	fresh := w.Thread(w.team, w.ben)
	want := []string{fresh.Thread}
	for i := range 60 {
		want = append(want, w.Say(chattest.Speech{From: w.ana, Place: []chat.Place{w.team, old, fresh}[i%3], Text: "missed"}).ID)
	}
	w.send(chat.Outgoing{Place: old, Card: question()})
	w.Expire()
	w.Throttle("conversations.replies")
	release := w.Hold("conversations.history")
	w.listen()
	w.Click(w.ana, card, "Approve")
	next(w, w.clicks)
	if len(w.heard) > 0 {
		t.Error("the cursor moved before catching up")
	}
	release()
	if until := next(w, w.heard); until.Before(w.since) {
		t.Errorf("heard until %s", until)
	}
	var got []string
	for _, message := range w.drain() {
		got = append(got, message.ID)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
