package telegram_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"

	"deputy/adapters/chattest"
	"deputy/adapters/telegram"
	"deputy/adapters/telegram/telegramtest"
	"deputy/core/chat"
)

// errEnough is how a test's inbox ends Listen.
var errEnough = errors.New("enough")

type inbox struct {
	receive func([]chat.Message) error
	click   func(chat.Click) (string, error)
}

func (inbox) Connected(string) {}

func (i inbox) Receive(_ context.Context, messages ...chat.Message) error { return i.receive(messages) }

func (i inbox) Click(_ context.Context, click chat.Click) (string, error) { return i.click(click) }

// firstBatch returns the messages of the first call of Receive.
func firstBatch(t *testing.T, adapter *telegram.Adapter) (batch []chat.Message) {
	t.Helper()
	err := adapter.Listen(patient(t), inbox{receive: func(messages []chat.Message) error {
		batch = messages
		return errEnough
	}})
	if !errors.Is(err, errEnough) {
		t.Fatal(err)
	}
	return batch
}

func TestTranslation(t *testing.T) {
	const (
		ana = `"from":{"id":1,"first_name":"Ana"},`
		ben = `{"id":2,"first_name":"Ben","last_name":"Li"}`
		me  = `"from":{"id":7000000001,"is_bot":true}`
	)
	mark := func(kind string, offset, length int) string {
		return fmt.Sprintf(`{"type":%q,"offset":%d,"length":%d}`, kind, offset, length)
	}
	type heard struct {
		Text, Thread string
		Addressed    bool
		Mentions     []chat.User
	}
	onlyBen := []chat.User{{ID: "2", Name: "Ben Li"}}
	for name, c := range map[string]struct {
		fields string
		want   heard
	}{
		"mention after an emoji": {`"text":"🙂 @Deputy_Test_Bot hi","entities":[` + mark("bold", 0, 22) + `,` + mark("mention", 3, 16) + `]`, heard{Text: "🙂 hi", Addressed: true}},
		"longer username":        {`"text":"@deputy_test_bot2","entities":[` + mark("mention", 0, 17) + `]`, heard{Text: "@deputy_test_bot2"}},
		"name in code":           {`"text":"@deputy_test_bot","entities":[` + mark("code", 0, 16) + `]`, heard{Text: "@deputy_test_bot"}},
		"misleading label":       {`"text":"pair Kim","entities":[{"type":"text_mention","offset":5,"length":3,"user":` + ben + `}]`, heard{Text: "pair @Ben Li", Mentions: onlyBen}},
		"hidden link":            {`"text":"this","entities":[{"type":"text_link","offset":0,"length":4,"url":"https://example.com"}]`, heard{Text: "this (https://example.com)"}},
		"entity out of range":    {`"text":"hi","entities":[` + mark("mention", 1, 9) + `,` + mark("mention", -1, 2) + `]`, heard{Text: "hi"}},
		"caption":                {`"document":{"file_name":"a.pdf"},"caption":"🙂 read @deputy_test_bot","caption_entities":[` + mark("mention", 8, 16) + `]`, heard{Text: "🙂 read", Addressed: true}},
		"sticker":                {`"sticker":{"emoji":"👍"}`, heard{Text: "👍"}},
		"location":               {`"location":{"latitude":52.5,"longitude":-0.00001}`, heard{Text: "[location: 52.500000, -0.000010]"}},
		"venue":                  {`"location":{"latitude":1,"longitude":2},"venue":{"title":"Cafe","address":"1 Main St"}`, heard{Text: "[location: Cafe, 1 Main St (1.000000, 2.000000)]"}},
		"contact":                {`"contact":{"first_name":"Kim","phone_number":"+1555"}`, heard{Text: "[contact: Kim, +1555]"}},
		"poll":                   {`"poll":{"question":"Lunch?","options":[{"text":"Yes"},{"text":"No"}]}`, heard{Text: "[poll: Lunch?]\n- Yes\n- No"}},
		"forwarded mention":      {`"forward_origin":{},"text":"@deputy_test_bot","entities":[` + mark("mention", 0, 16) + `]`, heard{Text: "@deputy_test_bot"}},
		"bare command":           {`"text":"/enable","entities":[` + mark("bot_command", 0, 7) + `]`, heard{Text: "/enable", Addressed: true}},
		"command in a sentence":  {`"text":"try /new","entities":[` + mark("bot_command", 4, 4) + `]`, heard{Text: "try /new"}},
		"another bot's command":  {`"text":"/new@otherbot","entities":[` + mark("bot_command", 0, 13) + `],"reply_to_message":{` + me + `}`, heard{Text: "/new@otherbot"}},
		"forwarded command":      {`"forward_origin":{"type":"user"},"text":"/new","entities":[` + mark("bot_command", 0, 4) + `]`, heard{Text: "/new"}},
		"reply to the bot":       {`"text":"yes","message_thread_id":4,"reply_to_message":{"message_id":4,` + me + `}`, heard{Text: "yes", Addressed: true}},
		"reply in a topic":       {`"text":"yes","message_thread_id":4,"is_topic_message":true,"reply_to_message":{"message_id":5,"from":` + ben + `}`, heard{Text: "yes", Thread: "4", Mentions: onlyBen}},
		"the bot's topic":        {`"text":"yes","message_thread_id":4,"is_topic_message":true,"reply_to_message":{"message_id":4,` + me + `}`, heard{Text: "yes", Thread: "4"}},
		"a person's topic":       {`"text":"yes","message_thread_id":4,"is_topic_message":true,"reply_to_message":{"message_id":4,"forum_topic_created":{},"from":` + ben + `}`, heard{Text: "yes", Thread: "4"}},
		"reply to a channel":     {`"text":"yes","reply_to_message":{"from":{"id":777000},"sender_chat":{"id":-8,"title":"News"}}`, heard{Text: "yes", Mentions: []chat.User{{ID: "-8", Name: "News", Bot: true}}}},
	} {
		t.Run(name, func(t *testing.T) {
			server, adapter := open(t)
			server.Push("message", `{"message_id":9,"chat":{"id":-7,"type":"supergroup"},`+ana+c.fields+`}`)
			m := firstBatch(t, adapter)[0]
			if got := (heard{m.Text, m.Place.Thread, m.Addressed, m.Mentions}); !reflect.DeepEqual(got, c.want) {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
			if want := fmt.Sprint(telegramtest.BotID, ":-7:9"); m.Key != want {
				t.Errorf("Key = %q, want %q", m.Key, want)
			}
		})
	}
}

func TestAnonymousAdminIsNoPerson(t *testing.T) {
	server, adapter := open(t)
	server.Push("message", `{"message_id":9,"chat":{"id":-7},"from":{"id":1087968824},"sender_chat":{"id":-7,"title":"Team"},"text":"hi"}`)
	if got, want := firstBatch(t, adapter)[0].From, (chat.User{ID: "-7", Name: "Team", Bot: true}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestBatchKeepsOrderAndIsConfirmedLast(t *testing.T) {
	server, adapter := open(t)
	ana := server.User("ana")
	dm := server.DM(ana)
	card := send(t, server, adapter, chat.Outgoing{Place: dm, Card: &chat.Card{Title: "Sure?", Buttons: []chat.Button{{ID: "yes", Label: "Yes"}}}})
	say := func(text string) { server.Say(chattest.Speech{From: ana, Place: dm, Text: text}) }
	say("a")
	server.Push("edited_message", `{"message_id":1,"from":{"id":1},"text":"E"}`)
	server.Push("message", `{"message_id":2,"from":{"id":1},"new_chat_title":"service"}`)
	say("b")
	server.Click(ana, card, "Yes")
	say("c")
	server.Push("message", `{"message_id":3,"from":{"id":1},"text":"undecodable","sender_chat":"x"}`)

	var calls []string
	clickErr := errEnough
	in := inbox{
		receive: func(messages []chat.Message) error {
			var texts string
			for _, message := range messages {
				texts += message.Text
			}
			calls = append(calls, fmt.Sprint(texts, server.Unacknowledged()))
			switch texts {
			case "c":
				say("d")
			case "d":
				return errEnough
			}
			return nil
		},
		click: func(click chat.Click) (string, error) {
			calls = append(calls, click.Button)
			return strings.Repeat("🙂", 300), clickErr
		},
	}
	for range 2 {
		if err := adapter.Listen(patient(t), in); !errors.Is(err, errEnough) {
			t.Fatal(err)
		}
		clickErr = nil
	}
	if want := []string{"aEb7", "yes", "aEb7", "yes", "c7", "d1"}; !slices.Equal(calls, want) {
		t.Errorf("got %q, want %q", calls, want)
	}
	if notes := server.Log().All()[1:]; len(notes) != 1 || notes[0].PrivateTo != ana.ID || !strings.HasSuffix(notes[0].Text, "🙂…") {
		t.Errorf("got %+v, want one shortened note", notes)
	}
}

func TestMenuDoesNotDelayPolling(t *testing.T) {
	server, _ := open(t)
	target, err := url.Parse(server.URL())
	if err != nil {
		t.Fatal(err)
	}
	ctx, heard, proxy := patient(t), make(chan struct{}), httputil.NewSingleHostReverseProxy(target)
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/setMyCommands") {
			select {
			case <-heard:
			case <-ctx.Done():
				return
			}
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(slow.Close)
	adapter := connect(t, telegram.Options{Token: server.Tokens()["token"], APIURL: slow.URL, Commands: []chat.Command{
		{Name: "remember", Arguments: "TEXT", Description: "Keep a note", Translations: map[string]string{"zh": "记一条笔记"}}, {Name: "not-listable"}, {Name: "new"},
	}})
	ana := server.User("ana")
	server.Say(chattest.Speech{From: ana, Place: server.DM(ana), Text: "hi"})
	err = adapter.Listen(ctx, inbox{receive: func([]chat.Message) error { close(heard); return errEnough }})
	for language, description := range map[string]string{"": "TEXT – Keep a note", "zh": "TEXT – 记一条笔记"} {
		want := []chat.Command{{Name: "remember", Description: description}, {Name: "new", Description: "new"}}
		if got := server.Commands(language); !errors.Is(err, errEnough) || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v and %v, want %+v", got, err, want)
		}
	}
}

func TestListenSaysWhatIsWrong(t *testing.T) {
	check := func(t *testing.T, err error, misconfigured bool, advice string) {
		t.Helper()
		if errors.Is(err, chat.ErrMisconfigured) != misconfigured || !strings.Contains(fmt.Sprint(err), advice) {
			t.Errorf("got %v, want %q", err, advice)
		}
	}
	t.Run("wrong token", func(t *testing.T) {
		server, _ := open(t)
		check(t, connect(t, telegram.Options{Token: "1:wrong", APIURL: server.URL()}).Listen(patient(t), inbox{}), true, "@BotFather")
	})
	t.Run("second poller", func(t *testing.T) {
		_, adapter := open(t)
		ctx, ended := patient(t), make(chan error, 2)
		for range 2 {
			go func() { ended <- adapter.Listen(ctx, inbox{}) }()
		}
		check(t, <-ended, false, "another program is polling")
	})
}
