package slack_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"deputy/adapters/chattest"
	"deputy/adapters/slack/slacktest"
	"deputy/core/chat"
)

func TestEveryDeliveryOfAMentionIsTheSame(t *testing.T) {
	for name, c := range map[string]struct {
		events     []string
		deliveries int
	}{
		"message and app_mention": {nil, 4},
		"only app_mention":        {[]string{"app_mention", "message.im"}, 2},
		"only message":            {[]string{"message.groups", "message.im"}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			w := open(t)
			w.Install(nil, c.events)
			w.listen()
			for _, place := range []chat.Place{w.team, w.Thread(w.team, w.ben)} {
				w.drain()
				speech := chattest.Speech{From: w.ana, Place: place, Text: "ask", Mention: true, Others: []chat.User{w.ben}}
				said := w.Say(speech)
				w.Revise(said, speech)
				want := chat.Message{
					Key: place.Channel + ":" + said.ID, ID: said.ID, Place: place, ChannelName: "team", From: w.ana,
					Text: "ask @Ben", Addressed: true, Mentions: []chat.User{w.ben},
				}
				if place.Thread == "" {
					want.Place.Thread = said.ID
				}
				heard := w.drain()
				if len(heard) != c.deliveries {
					t.Errorf("%d deliveries, want %d", len(heard), c.deliveries)
				}
				for i, got := range heard {
					if i >= c.deliveries/2 {
						want.Change = chat.Edited
					}
					if !reflect.DeepEqual(got, want) {
						t.Errorf("got  %+v\nwant %+v", got, want)
					}
				}
			}
		})
	}
}

func TestDMHasAThreadOnlyInsideOne(t *testing.T) {
	w := open(t)
	w.listen()
	thread := w.Thread(w.DM(w.ana), w.ana)
	w.Say(chattest.Speech{From: w.ana, Place: thread, Text: "more"})
	if heard := w.drain(); len(heard) != 2 || heard[0].Place != w.DM(w.ana) || heard[1].Place != thread {
		t.Errorf("heard %+v", heard)
	}
}

func TestReplyUnderTheBotsMessageIsAddressed(t *testing.T) {
	w := open(t)
	w.listen()
	card := w.send(chat.Outgoing{Place: w.team, Card: question()})
	w.Say(chattest.Speech{From: w.ana, Place: chat.Place{Channel: w.team.Channel, Thread: card.ID}, Text: "Yes"})
	if got := next(w, w.messages); !got.Addressed || got.Place.Thread != card.ID {
		t.Errorf("got %+v", got)
	}
	w.Click(w.ana, card, "Approve")
	if got := next(w, w.clicks); got.Place != w.team || got.From != w.ana {
		t.Errorf("got %+v, want Ana's click at the top level", got)
	}
}

func (w *workspace) emit(fields string) {
	w.Emit(fmt.Sprintf(`{"channel": %q, "ts": "1.000001", %s}`, w.team.Channel, fields))
}

func TestWireFormsAreDecoded(t *testing.T) {
	w := open(t)
	w.listen()
	bot := "<@" + slacktest.BotUser + ">"
	for wire, want := range map[string]string{
		"<https://example.com/?a=1&amp;b=2>":               "https://example.com/?a=1&b=2",
		"<http://example.com|example.com>":                 "example.com",
		"<https://example.com/a|https://example.com/a>":    "https://example.com/a",
		"<https://example.com/a|the a|b page>":             "the a|b page (https://example.com/a)",
		"&lt;<mailto:kim@example.org|kim@example.org>&gt;": "<kim@example.org>",
		"<mailto:kim@example.org> <tel:5550100|555-0100>":  "kim@example.org 555-0100",
		"<#C1|general> <#C2|> <#C3>":                       "#general #C2 #C3",
		"<!here> <!channel|channel> <!subteam^S1|@ops>":    "@here @channel @ops",
		"<!date^1392734382^{date}|Feb 18>":                 "Feb 18",
		"&amp;lt; &quot; <> < a":                           "&lt; &quot; <> < a",
		"&lt;@" + slacktest.BotUser + "&gt;":               bot,
		"<@" + w.ben.ID + "> <@U404> <@U405|gone>":         "@Ben @U404 @gone",
		"so " + bot + " what now":                          "so what now",
		bot + "\u00a0/enable":                              "/enable",
	} {
		w.emit(fmt.Sprintf(`"type": "message", "user": %q, "text": "%s"`, w.ana.ID, wire))
		if got := next(w, w.messages); got.Text != want || got.Addressed != strings.Contains(wire, bot) {
			t.Errorf("%s reads %q with Addressed %t, want %q", wire, got.Text, got.Addressed, want)
		}
	}
}

func TestTextArrivesAsTyped(t *testing.T) {
	w := open(t)
	w.listen()
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{
		"<", ">", "&", "|", " ", "\n", "amp;", "&lt;", "@U1", "#C1", "!here", "a", "🙂", "https://example.com/", "kim@example.org", "example.com",
	}), 0, 12)
	for seed := range 200 {
		text := "(" + strings.Join(pieces.Example(seed), "") + ")"
		w.Say(chattest.Speech{From: w.ana, Place: w.team, Text: text})
		if got := next(w, w.messages); got.Text != text || len(got.Mentions) > 0 {
			t.Fatalf("%q arrived as %+v", text, got)
		}
	}
}

func TestOnlySpeechIsHandedInButAllIsAcknowledged(t *testing.T) {
	w := open(t)
	w.listen()
	for _, fields := range []string{
		`"type": "message", "subtype": "channel_join", "user": "U1", "text": "joined"`,
		`"type": "message", "subtype": "message_changed", "message": {"type": "message", "ts": "1.0", "user": "U1", "text": "previewed"}`,
		`"type": "unknown_to_the_library", "user": "U1"`,
		`"type": "message", "user": 5`,
		`"type": "message", "subtype": "bot_message", "bot_id": "B1", "username": "CI", "text": "built"`,
		`"type": "message", "subtype": "thread_broadcast", "user": "U1", "text": "odd blocks", "blocks": 5`,
	} {
		w.emit(fields)
	}
	heard := w.drain()
	if len(heard) != 2 || heard[0].From != (chat.User{ID: "B1", Name: "CI", Bot: true}) || heard[1].Text != "odd blocks" {
		t.Errorf("heard %+v", heard)
	}
	w.settle()
}

func TestSlashCommandIsTranslatedAndEchoed(t *testing.T) {
	w := open(t)
	w.listen()
	keys := map[string]bool{}
	for typed, want := range map[string]string{
		"":                             "/help",
		"/claim 1234":                  "/claim 1234",
		"//tools":                      "/tools",
		"/run get url=https://a.org&*": "/run get url=https://a.org&*",
	} {
		w.Say(chattest.Speech{From: w.ana, Place: w.team, Text: typed, Command: true})
		got := next(w, w.messages)
		if got.Text != want || got.ID != "" || got.Place != w.team || got.ChannelName != "team" || got.From != w.ana || keys[got.Key] {
			t.Errorf("got %+v, want %q with a key of its own", got, want)
		}
		keys[got.Key] = true
		if echo := w.shown(func(sent chattest.Sent) bool { return sent.Text == "/deputy "+want[1:] }); echo.PrivateTo != w.ana.ID {
			t.Errorf("the echo is %+v", echo)
		}
	}
	w.Say(chattest.Speech{From: w.ana, Place: w.team, Text: "/pair " + strings.Repeat("<", 4000), Command: true, Others: []chat.User{w.ben}})
	if got := next(w, w.messages); !reflect.DeepEqual(got.Mentions, []chat.User{w.ben}) {
		t.Errorf("Mentions = %+v", got.Mentions)
	}
	w.shown(func(sent chattest.Sent) bool { return strings.HasPrefix(sent.Text, "/deputy pair <<<") })
}

func TestSlashCommandInOtherPeoplesDM(t *testing.T) {
	w := open(t)
	w.listen()
	theirs := w.Channel(slacktest.DM, "", w.ana, w.ben)
	w.Kick(theirs)
	w.Say(chattest.Speech{From: w.ana, Place: theirs, Text: "/tools", Command: true})
	if got := next(w, w.messages); got.Direct {
		t.Errorf("%+v passed for the bot's own DM", got)
	}
	w.shown(func(sent chattest.Sent) bool { return strings.Contains(sent.Text, "Invite me") })
}

func TestNamesAreLookedUpOnce(t *testing.T) {
	w := open(t)
	w.listen()
	for range 20 {
		w.Say(chattest.Speech{From: w.ana, Place: w.team, Text: "hi", Others: []chat.User{w.ben, {ID: "U404"}}})
	}
	w.drain()
	if users, channels := w.Calls("users.info"), w.Calls("conversations.info"); users != 3 || channels != 1 {
		t.Errorf("%d lookups of 3 users and %d of 1 channel", users, channels)
	}
}

func TestHangingLookupCostsOnlyTheName(t *testing.T) {
	t.Parallel()
	w := open(t)
	release := w.Hold("users.info")
	w.Fail("conversations.info", "fatal_error")
	w.listen()
	speech := chattest.Speech{From: w.ana, Place: w.team, Text: "hi", Others: []chat.User{w.ben}}
	w.Say(speech)
	if got := next(w, w.messages); got.From.Name != w.ana.ID || got.ChannelName != "" || got.Text != "hi @"+w.ben.ID {
		t.Errorf("got %+v", got)
	}
	w.settle()
	release()
	w.Say(speech)
	if got := next(w, w.messages); got.From != w.ana {
		t.Errorf("the late answer was not kept: %+v", got)
	}
}

func TestClickPassesAStuckMessageAndIsRetried(t *testing.T) {
	w := open(t)
	stuck, failures := make(chan struct{}), 2
	w.beforeReceive = func() error { close(stuck); <-w.ctx.Done(); return w.ctx.Err() }
	w.onClick = func() (string, error) {
		if failures--; failures >= 0 {
			return "", errors.New("the database is away")
		}
		return "Noted.", nil
	}
	w.listen()
	thread := w.Thread(w.team, w.ana)
	next(w, stuck)
	w.Click(w.ben, w.send(chat.Outgoing{Place: thread, Card: question()}), "Approve")
	if note := w.shown(func(sent chattest.Sent) bool { return sent.Text == "Noted." }); note.PrivateTo != w.ben.ID || note.Place != thread {
		t.Errorf("the note is %+v", note)
	}
}

func TestUncommittedMessageSurvivesARestart(t *testing.T) {
	w := open(t)
	tried := make(chan struct{}, 100)
	w.beforeReceive = func() error { tried <- struct{}{}; return errors.New("the database is away") }
	stop := w.listen()
	said := w.Say(chattest.Speech{From: w.ana, Place: w.team, Text: "keep me"})
	next(w, tried)
	stop()
	w.beforeReceive = func() error { return nil }
	w.listen()
	if got := next(w, w.messages); got.ID != said.ID {
		t.Errorf("got %+v", got)
	}
	w.settle()
}

func TestBurstArrivesInOrderAcrossARefresh(t *testing.T) {
	const count = 2500
	w := open(t)
	w.listen()
	for i := range count {
		if i == count/2 {
			w.Refresh()
		}
		w.Say(chattest.Speech{From: w.ana, Place: w.team, Text: fmt.Sprint(i)})
	}
	for seen := map[string]bool{}; len(seen) < count; {
		got := next(w, w.messages)
		if !seen[got.Key] && got.Text != fmt.Sprint(len(seen)) {
			t.Fatalf("message %d is %q", len(seen), got.Text)
		}
		seen[got.Key] = true
	}
	if opened := w.Calls("apps.connections.open"); opened < 2 {
		t.Errorf("%d sockets were opened", opened)
	}
}
