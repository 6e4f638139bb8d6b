package slack_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"

	"deputy/adapters/chattest"
	"deputy/adapters/chattest/conformance"
	"deputy/adapters/slack"
	"deputy/adapters/slack/slacktest"
	"deputy/core/chat"
)

// manifest returns the bot scopes and events of the manifest that the set-up page has people paste.
func manifest(t *testing.T) (scopes, events []string) {
	page, err := os.ReadFile("../../docs/slack.md")
	must(t, err)
	_, block, _ := strings.Cut(string(page), "```yaml")
	block, _, _ = strings.Cut(block, "```")
	var app struct {
		OAuth    struct{ Scopes struct{ Bot []string } } `yaml:"oauth_config"`
		Settings struct {
			Subscriptions struct {
				Events []string `yaml:"bot_events"`
			} `yaml:"event_subscriptions"`
		}
	}
	must(t, yaml.Unmarshal([]byte(block), &app))
	scopes, events = app.OAuth.Scopes.Bot, app.Settings.Subscriptions.Events
	if len(scopes) == 0 || len(events) == 0 {
		t.Fatalf("the manifest has the scopes %q and the events %q", scopes, events)
	}
	return scopes, events
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// workspace is an app installed from the manifest, Ana, Ben and their channel. It is also the adapter's inbox.
type workspace struct {
	*slacktest.Server
	t        *testing.T
	ctx      context.Context
	adapter  *slack.Adapter
	ana, ben chat.User
	team     chat.Place
	messages chan chat.Message
	clicks   chan chat.Click
	// since and places are what the cursor says was missed, and heard is where it is moved to.
	since  time.Time
	places []chat.Place
	heard  chan time.Time
	// beforeReceive and onClick are set before listening.
	beforeReceive func() error
	onClick       func() (string, error)
}

func open(t *testing.T) *workspace {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	w := &workspace{
		Server: slacktest.NewServer(), t: t, ctx: ctx,
		messages: make(chan chat.Message, 100), clicks: make(chan chat.Click, 100), heard: make(chan time.Time, 100),
		beforeReceive: func() error { return nil }, onClick: func() (string, error) { return "Noted.", nil },
	}
	t.Cleanup(w.Close)
	w.Install(manifest(t))
	w.ana, w.ben = w.User("Ana Lima"), w.User("Ben")
	w.team = w.Group("team", w.ana, w.ben)
	w.signIn(w.Tokens()["bot_token"], w.Tokens()["app_token"])
	return w
}

func (w *workspace) signIn(botToken, appToken string) {
	var err error
	w.adapter, err = slack.New(slack.Options{BotToken: botToken, AppToken: appToken, APIURL: w.URL()})
	must(w.t, err)
}

type inbox struct{ *workspace }

func (inbox) Connected(string) {}

func (inbox) Paced() bool { return true }

func (i inbox) Missed(_ context.Context, limit int) (time.Time, []chat.Place, error) {
	return i.since, i.places[:min(limit, len(i.places))], nil
}

func (i inbox) Heard(_ context.Context, until time.Time) error {
	i.heard <- until
	return nil
}

func (i inbox) Receive(ctx context.Context, messages ...chat.Message) error {
	if err := i.beforeReceive(); err != nil {
		return err
	}
	for _, message := range messages {
		select {
		case i.messages <- message:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (i inbox) Click(_ context.Context, click chat.Click) (string, error) {
	i.clicks <- click
	return i.onClick()
}

func (w *workspace) listen() (stop func()) {
	ctx, cancel := context.WithCancel(w.ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := w.adapter.Listen(ctx, inbox{w}); ctx.Err() == nil {
			w.t.Errorf("Listen: %v", err)
		}
	}()
	stop = func() { cancel(); <-ended }
	w.t.Cleanup(stop)
	next(w, w.Connected())
	return stop
}

func next[T any](w *workspace, from <-chan T) (value T) {
	w.t.Helper()
	select {
	case value = <-from:
	case <-w.ctx.Done():
		w.t.Fatal("gave up waiting")
	}
	return value
}

// drain returns all that is handed in ahead of a new DM.
func (w *workspace) drain() (messages []chat.Message) {
	w.t.Helper()
	last := w.Say(chattest.Speech{From: w.ana, Place: w.DM(w.ana), Text: "that is all"})
	for message := next(w, w.messages); message.ID != last.ID; message = next(w, w.messages) {
		messages = append(messages, message)
	}
	return messages
}

// settle waits for every acknowledgement, for which the server has no signal.
func (w *workspace) settle() {
	for w.Unacknowledged() > 0 {
		next(w, time.After(time.Millisecond))
	}
}

func (w *workspace) shown(match func(chattest.Sent) bool) chattest.Sent {
	w.t.Helper()
	sent, err := w.Log().Wait(w.ctx, match)
	must(w.t, err)
	return sent
}

func (w *workspace) send(message chat.Outgoing) chattest.Sent {
	w.t.Helper()
	id, err := w.adapter.Send(w.ctx, message)
	must(w.t, err)
	return w.shown(func(sent chattest.Sent) bool { return sent.ID == id })
}

func question() *chat.Card {
	return &chat.Card{Title: "Delete it?", Buttons: []chat.Button{{ID: "yes", Label: "Approve"}}}
}

func TestConformance(t *testing.T) {
	conformance.Run(t, func(t *testing.T) (chattest.Server, chat.Adapter) {
		w := open(t)
		return w.Server, w.adapter
	})
}

func TestManifestHasExactlyTheScopesThatAreUsed(t *testing.T) {
	w := open(t)
	w.listen()
	dm, err := w.adapter.OpenDM(w.ctx, w.ana.ID)
	must(t, err)
	for _, place := range []chat.Place{
		{Channel: dm}, w.team, w.Channel(slacktest.Public, "general", w.ana), w.Channel(slacktest.GroupDM, "mpdm", w.ana),
	} {
		w.Say(chattest.Speech{From: w.ana, Place: place, Text: "hello"})
		w.Say(chattest.Speech{From: w.ana, Place: place, Text: "hello", Mention: true})
		w.Say(chattest.Speech{From: w.ana, Place: place, Text: "/help", Command: true})
		want := 4
		if place.Channel == dm {
			want = 3 // A DM causes no app_mention.
		}
		if heard := w.drain(); len(heard) != want {
			t.Errorf("heard %d messages in %s, want %d", len(heard), place.Channel, want)
		}
		if sees, err := w.adapter.CanSee(w.ctx, place.Channel, w.ana.ID); !sees {
			t.Errorf("Ana cannot see %s: %v", place.Channel, err)
		}
	}
	card := w.send(chat.Outgoing{Place: w.team, Card: question()})
	w.Click(w.ana, card, "Approve")
	w.shown(func(sent chattest.Sent) bool { return sent.Text == "Noted." })
	must(t, w.adapter.Edit(w.ctx, card.ID, chat.Outgoing{Place: w.team, Card: question()}))
	_, err = w.adapter.Send(w.ctx, chat.Outgoing{Place: w.team, File: &chat.File{Name: "a.txt", Data: []byte("a")}})
	must(t, err)
	_, err = w.adapter.GroupMembers(w.ctx, w.UserGroup(w.ana))
	must(t, err)
	said := w.Say(chattest.Speech{From: w.ana, Place: w.team, Files: []chat.File{{Name: "a.txt", Data: []byte("a")}}})
	_, err = w.adapter.Download(w.ctx, next(w, w.messages).Attachments[0], 1)
	must(t, err)
	_, err = w.adapter.Working(w.ctx, said.Answer, said.ID, true)
	must(t, err)

	scopes, _ := manifest(t)
	if needed := slices.Sorted(slices.Values(w.Needed())); !slices.Equal(needed, slices.Sorted(slices.Values(scopes))) {
		t.Errorf("the adapter needs %q, and the manifest has %q", needed, scopes)
	}
}

func TestMisconfigurationSaysWhatToDo(t *testing.T) {
	w := open(t)
	bot, app := w.Tokens()["bot_token"], w.Tokens()["app_token"]
	check := func(err error, advice string) {
		t.Helper()
		if text := fmt.Sprint(err); !errors.Is(err, chat.ErrMisconfigured) || !strings.Contains(text, advice) ||
			strings.Contains(text, bot) || strings.Contains(text, app) || strings.Contains(text, "wrong") {
			t.Errorf("got %v, want ErrMisconfigured with %q and no token", err, advice)
		}
	}
	for _, c := range []struct{ bot, app, advice string }{
		{"xoxb-wrong", app, "Bot User OAuth Token"},
		{app, bot, "Bot User OAuth Token"},
		{bot, "xapp-wrong", "connections:write"},
		{bot, bot, "connections:write"},
	} {
		w.signIn(c.bot, c.app)
		check(w.adapter.Listen(w.ctx, inbox{w}), c.advice)
	}
	w.signIn(bot, app)
	w.Install([]string{"commands"}, nil)
	check(w.adapter.Listen(w.ctx, inbox{w}), "add the scope chat:write")
	_, err := w.adapter.GroupMembers(w.ctx, w.UserGroup())
	check(err, "add the scope usergroups:read")

	_, err = slack.New(slack.Options{BotToken: bot})
	check(err, "app token")
	_, err = slack.New(slack.Options{BotToken: bot, AppToken: app, APIURL: "no scheme"})
	check(err, "api_url")
}

func TestOutageEndsListenForAnotherTry(t *testing.T) {
	w := open(t)
	w.Fail("apps.connections.open", "internal_error")
	if err := w.adapter.Listen(w.ctx, inbox{w}); errors.Is(err, chat.ErrMisconfigured) || !strings.Contains(fmt.Sprint(err), "internal_error") {
		t.Errorf("got %v, want Slack's own error", err)
	}
}

func TestUserGroupIsListedAndPinged(t *testing.T) {
	w := open(t)
	group := w.UserGroup(w.ana, w.ben)
	if members, err := w.adapter.GroupMembers(w.ctx, group); !slices.Equal(members, []string{w.ana.ID, w.ben.ID}) {
		t.Errorf("members %q, %v", members, err)
	}
	if _, err := w.adapter.GroupMembers(w.ctx, "S0"); !errors.Is(err, chat.ErrUndeliverable) {
		t.Errorf("an unknown group gave %v", err)
	}
	card := question()
	card.Mentions = []chat.Mention{{ID: group, Name: "ops", Group: true}}
	sent := w.send(chat.Outgoing{Place: w.team, Card: card})
	if !slices.Equal(sent.Pinged, []string{group}) || !strings.Contains(sent.Raw, `"usergroup_id":"`+group) {
		t.Errorf("pinged %q with %s", sent.Pinged, sent.Raw)
	}
}

func TestCanSeeReadsEveryPage(t *testing.T) {
	w := open(t)
	var crowd []chat.User
	for range 250 {
		crowd = append(crowd, w.User("someone"))
	}
	place := w.Channel(slacktest.Public, "all", append(crowd, w.ana)...)
	for user, want := range map[chat.User]bool{w.ana: true, w.ben: false} {
		if got, err := w.adapter.CanSee(w.ctx, place.Channel, user.ID); got != want || err != nil {
			t.Errorf("CanSee(%s) = %t, %v", user.Name, got, err)
		}
	}
}

func TestSendFailuresAreClassified(t *testing.T) {
	w := open(t)
	plain := strings.Repeat("&", 1000)
	long := &chat.Part{Markup: strings.Repeat("&amp;", 1000), Plain: plain}
	for _, c := range []struct {
		message chat.Outgoing
		want    error
	}{
		{chat.Outgoing{Place: w.team, Part: long}, chat.ErrMarkup},
		{chat.Outgoing{Place: w.team, Part: &chat.Part{Plain: plain}}, nil},
		{chat.Outgoing{Place: w.team, Part: &chat.Part{}}, chat.ErrUndeliverable},
		{chat.Outgoing{Place: w.team, File: &chat.File{Name: "empty"}}, chat.ErrUndeliverable},
		{chat.Outgoing{Place: chat.Place{Channel: "C0"}, File: &chat.File{Name: "a", Data: []byte("a")}}, chat.ErrUndeliverable},
	} {
		if _, err := w.adapter.Send(w.ctx, c.message); !errors.Is(err, c.want) {
			t.Errorf("got %v, want %v", err, c.want)
		}
	}
}
