package discord

import (
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"deputy/adapters/chattest"
	"deputy/core/chat"
)

func TestResumeDeliversWhatWasMissed(t *testing.T) {
	r := newRig(t)
	ended := r.listen()
	for i := range 3 {
		r.Disconnect()
		if err := await(r, ended); err == nil || errors.Is(err, chat.ErrMisconfigured) {
			t.Fatalf("Listen ended with %v", err)
		}
		r.say(r.DM(r.ana), fmt.Sprint("meanwhile ", i))
		ended = r.listen()
		r.hear(fmt.Sprint("meanwhile ", i))
	}
	r.AskToReconnect()
	r.say(r.group, "moving")
	await(r, r.connections)
	r.hear("moving")
	if n := r.Identifies(); n != 1 {
		t.Errorf("identified %d times", n)
	}
}

func TestSilentConnectionIsResumed(t *testing.T) {
	r := newRig(t)
	r.SetHeartbeat(time.Second)
	ended := r.listen()
	r.Freeze()
	r.say(r.group, "into the void")
	if err := await(r, ended); r.ctx.Err() != nil {
		t.Fatal(err)
	}
	r.SetHeartbeat(time.Minute)
	r.listen()
	r.hear("into the void")
}

func TestLostSessionIsFilledFromHistory(t *testing.T) {
	r := newRig(t)
	r.say(r.group, "before the bot first came")
	ended := r.listen()
	r.say(r.DM(r.ana), "heard")
	r.hear("heard")
	r.EndSessions()
	_ = await(r, ended)
	r.say(r.DM(r.ana), "direct")
	for i := range historyPage + 5 {
		r.say(r.group, fmt.Sprint(i))
	}
	thread := r.Thread(r.group, r.ana)
	r.say(thread, "threaded")

	r.listen()
	want, got := map[chat.Place]string{thread: "threaded ", r.DM(r.ana): "direct "}, map[chat.Place]string{}
	for i := range historyPage + 5 {
		want[r.group] += fmt.Sprint(i, " ")
	}
	for range historyPage + 7 {
		m := await(r, r.messages)
		if got[m.Place] += m.Text + " "; m.Direct != (m.Place == r.DM(r.ana)) {
			t.Errorf("got %+v", m)
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestIdentifiesStayFarBelowTheLimit(t *testing.T) {
	adapter, err := New(Options{Token: "token"})
	if err != nil {
		t.Fatal(err)
	}
	s, count := &adapter.session, 0
	for start, now := time.Now(), time.Now(); now.Sub(start) < 24*time.Hour; now = s.identified.Add(s.gap) {
		s.identifying(now)
		count++
	}
	if count > 300 {
		t.Errorf("one process could identify %d times a day", count)
	}

	r := newRig(t)
	r.SpendIdentifies(800)
	err = r.adapter.Listen(r.ctx, r)
	if _, ok := errors.AsType[*chat.RateLimitedError](err); !ok || r.Identifies() != 800 {
		t.Errorf("got %v after %d Identifies", err, r.Identifies())
	}
}

func TestARunOfOutagesDoesNotPutOffTheNextIdentify(t *testing.T) {
	for every, outages := range map[time.Duration]int{10 * time.Second: 10, 10 * time.Minute: 100} {
		s := session{shortestGap: 5 * time.Second}
		for i := range outages {
			if s.identifying(time.Now().Add(time.Duration(i) * every)); s.gap != s.shortestGap {
				t.Fatalf("after %d outages, %s apart, the bot would stay deaf for %s", i+1, every, s.gap)
			}
		}
	}
}

func TestWithoutMessageContent(t *testing.T) {
	var logged strings.Builder
	log.SetOutput(&logged)
	defer log.SetOutput(os.Stderr)
	r := newRig(t)
	r.DisableMessageContent()
	r.listen()
	r.say(r.group, "hidden")
	r.Say(chattest.Speech{From: r.ana, Place: r.group, Text: "shown", Mention: true})
	r.hear("")
	r.hear("shown")
	log.SetOutput(os.Stderr)
	if n := strings.Count(logged.String(), "Message Content intent is off"); n != 1 || r.Identifies() != 2 {
		t.Errorf("%d warnings and %d Identifies", n, r.Identifies())
	}
}

func TestMisconfigured(t *testing.T) {
	r := newRig(t)
	adapter, err := New(Options{Token: "not-the-token", APIURL: r.URL()})
	if err != nil {
		t.Fatal(err)
	}
	_, sendErr := adapter.Send(r.ctx, plain(r.group, "hello"))
	for _, err := range []error{adapter.Listen(r.ctx, r), sendErr} {
		if !errors.Is(err, chat.ErrMisconfigured) || !strings.Contains(err.Error(), "Reset Token") || strings.Contains(err.Error(), "not-the-token") {
			t.Errorf("got %v", err)
		}
	}
	for want, options := range map[string]Options{
		"token":     {Token: "two\nlines"},
		"api_url":   {Token: "t", APIURL: "discord"},
		"proxy":     {Token: "t", Proxy: "nonsense"},
		"no name":   {Token: "t", Commands: []chat.Command{{Name: "Two words"}}},
		`"more" is`: {Token: "t", Commands: []chat.Command{{Name: "more"}}},
	} {
		if _, err := New(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %q", err, want)
		}
	}
}

func TestAddressing(t *testing.T) {
	r := newRig(t)
	r.listen()
	oncall := r.Role("oncall", 0)
	r.say(r.group, "<@&"+r.BotRole()+"> wake <@&"+oncall+"> and <@!"+r.ben.ID+">")
	if m := r.hear("wake @oncall and @Ben"); !m.Addressed || m.ChannelName != "team" {
		t.Errorf("got %+v", m)
	}
	other := r.say(r.group, "<@&"+oncall+"> look")
	if m := r.hear("@oncall look"); m.Addressed {
		t.Errorf("another role addressed the bot: %+v", m)
	}
	r.Say(chattest.Speech{From: r.ben, Place: r.group, Text: "here", ReplyTo: other.ID})
	if m := r.hear("here"); m.Addressed || len(m.Mentions) != 1 || m.Mentions[0] != r.ana {
		t.Errorf("got %+v", m)
	}
	r.Say(chattest.Speech{From: r.ben, Place: r.group, Text: "yes", ReplyTo: r.send(plain(r.group, "Shall I?")).ID})
	if m := r.hear("yes"); !m.Addressed || len(m.Mentions) != 0 {
		t.Errorf("got %+v", m)
	}
}

func TestThreads(t *testing.T) {
	r := newRig(t)
	public, private := r.Thread(r.group, r.ana), r.PrivateThread(r.group, r.ana)
	r.Archive(public) // These are not announced, so the adapter has to ask.
	r.Archive(private)
	r.listen()
	r.say(public, "public")
	if m := r.hear("public"); m.Place != public || m.Place.Channel != r.group.Channel || m.ChannelName != "team" {
		t.Errorf("got %+v", m)
	}
	r.say(private, "private")
	if m := r.hear("private"); m.Place != private || m.Place.Channel == r.group.Channel || m.Direct {
		t.Errorf("got %+v", m)
	}
}

func TestOddEvents(t *testing.T) {
	r := newRig(t)
	r.listen()
	event := func(name, fields string) {
		r.Dispatch(name, fmt.Sprintf(`{"id":"1","guild_id":"2","channel_id":%q,"author":{"id":"3"},%s}`, r.group.Channel, fields))
	}
	event("MESSAGE_CREATE", `"type":6,"content":"pinned"`)
	event("MESSAGE_UPDATE", `"content":"edited"`)
	event("MESSAGE_CREATE", `"content":7`)
	event("MESSAGE_CREATE", `"content":"deployed","webhook_id":"3","components":[{"type":17}]`)
	if m := r.hear("deployed"); !m.From.Bot {
		t.Errorf("a webhook passed for a person: %+v", m)
	}
}

func TestInteractionsPassASlowMessage(t *testing.T) {
	r := newRig(t)
	stuck, release := make(chan bool), make(chan bool)
	r.commit = func(m chat.Message) error {
		if m.Text == "slow" {
			close(stuck)
			<-release
		} else if len(r.Log().All()) != 2 {
			t.Error("the command was answered before it was committed")
		}
		return nil
	}
	r.listen()
	card := r.send(chat.Outgoing{Place: r.group, Card: question})
	r.say(r.group, "slow")
	await(r, stuck)
	r.Server.Click(r.ben, card, "Approve")
	r.private(r.ben)

	const typed = "/run a *b* @everyone https://example.com"
	r.Say(chattest.Speech{From: r.ana, Place: r.group, Text: typed, Command: true})
	if m := r.hear(typed); m.ID != "" || m.From.Locale != "en-US" {
		t.Errorf("got %+v", m)
	}
	if echo := r.private(r.ana); echo.Text != "/deputy "+typed[1:] || len(echo.Pinged) > 0 || echo.Unfurled {
		t.Errorf("echoed %+v", echo)
	}
	close(release)
	r.hear("slow")
}

func TestCommandOutlastsAFailingInbox(t *testing.T) {
	r := newRig(t)
	failures := 2
	r.commit = func(chat.Message) error {
		if failures--; failures >= 0 {
			return errors.New("the database is away")
		}
		return nil
	}
	r.listen()
	r.Say(chattest.Speech{From: r.ana, Place: r.group, Text: "/tools", Command: true})
	r.hear("/tools")
}
