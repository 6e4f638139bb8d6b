package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"deputy/adapters/chattest"
	"deputy/adapters/models/openai/openaitest"
	"deputy/core/chat"
)

func TestRunEndsEachModelFailureInASentenceAndInOrder(t *testing.T) {
	t.Parallel()
	cases := []struct {
		say   string
		reply openaitest.Reply
		want  string
	}{
		{"busy", openaitest.Reply{Status: 429, RetryAfter: time.Hour}, "not answering"},
		{"down", openaitest.Reply{Status: 500}, "not answering"},
		{"key", openaitest.Reply{Status: 401}, "refused the key"},
		{"big", openaitest.Reply{Status: 400, Code: "context_length_exceeded"}, "more than the model can take"},
		{"empty", openaitest.Reply{Text: " "}, "empty answer"},
		{"nul", openaitest.Reply{Text: "odd\x00byte"}, "odd"},
		{"blip", openaitest.Reply{Text: "recovered"}, "recovered"},
	}
	var blipped atomic.Bool
	r := newRig(t, chat.Telegram, func(_ context.Context, request openaitest.Request) openaitest.Reply {
		if lastLine(request) == "blip" && !blipped.Swap(true) {
			return openaitest.Reply{Status: 429, RetryAfter: 10 * time.Millisecond}
		}
		for _, c := range cases {
			if c.say == lastLine(request) {
				return c.reply
			}
		}
		return openaitest.Reply{Text: "the end"}
	})
	r.configure("")
	r.start()
	dm := r.DM(r.ana)
	for _, c := range cases {
		r.Say(chattest.Speech{From: r.ana, Place: dm, Text: c.say})
	}
	r.ask(r.ana, dm, "last", "the end")
	sent := r.written()
	for i, c := range cases {
		if !strings.Contains(sent[i].Text, c.want) {
			t.Fatalf("%q was answered with %q, want %q", c.say, sent[i].Text, c.want)
		}
	}
}

func TestRunWithNoModelSaysHowToSetOne(t *testing.T) {
	t.Parallel()
	r := newRig(t, chat.Telegram, echo)
	_, platforms, _ := strings.Cut(r.connections(), "platforms:")
	r.writeConfig(fmt.Sprintf("database: ${DATABASE_URL}\npeople:\n  ana: {accounts: [%s], admin: true}\nplatforms:%s", r.id(r.ana.ID), platforms))
	r.start()
	r.ask(r.ana, r.DM(r.ana), "hello", "No model is set")
}

func TestRunAnswersAHundredMessagesOnceAfterAKill(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, platform chat.Platform) {
		const count = 100
		var restarted atomic.Bool
		held := make(chan struct{}, count)
		r := newRig(t, platform, func(ctx context.Context, request openaitest.Request) openaitest.Reply {
			if !restarted.Load() {
				held <- struct{}{}
				<-ctx.Done()
			}
			return echo(ctx, request)
		})
		groups := make([]chat.Place, count)
		for i := range groups {
			groups[i] = r.Group(fmt.Sprint("g", i), r.ben)
		}
		r.configure("channels:\n  %s: {}\n", r.id("*"))
		p := r.start()
		for i, group := range groups {
			groups[i] = r.Say(chattest.Speech{From: r.ben, Place: group, Text: fmt.Sprint("m", i), Mention: true}).Answer
		}
		for range count {
			receive(t, "all conversations to be at the model together", held)
		}
		p.end(syscall.SIGKILL)
		restarted.Store(true)
		began := time.Now()
		p = r.start()
		for i, place := range groups {
			r.wait(fmt.Sprint("answer ", i), func(s chattest.Sent) bool { return s.Place == place && s.Text == fmt.Sprint("echo ben: m", i) })
		}
		t.Logf("all were answered %s after the restart", time.Since(began))
		p.end(syscall.SIGTERM)
		if sent := len(r.written()); sent != count {
			t.Errorf("%d answers to %d messages", sent, count)
		}
	})
}

func TestRunIsAnsweredInOrderThroughARateLimit(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, platform chat.Platform) {
		r := newRig(t, platform, echo)
		r.configure("")
		r.start()
		dm := r.DM(r.ana)
		r.RateLimit(time.Second)
		for i := range 9 {
			r.Say(chattest.Speech{From: r.ana, Place: dm, Text: fmt.Sprint(i)})
		}
		r.ask(r.ana, dm, "9", "echo 9")
		var got string
		for _, sent := range r.written() {
			got += strings.TrimPrefix(sent.Text, "echo ")
		}
		if got != "0123456789" {
			t.Errorf("the answers came as %s", got)
		}
	})
}
