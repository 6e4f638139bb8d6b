package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"deputy/adapters/chattest"
	"deputy/adapters/models/openai/openaitest"
	"deputy/core/chat"
)

func TestAPageOfAResultIsNotRetoldToSomeoneWithoutItsTool(t *testing.T) {
	t.Parallel()
	r := newRig(t, chat.Telegram, func(_ context.Context, q openaitest.Request) openaitest.Reply {
		switch results := q.Results(); {
		case lastLine(q) != "ana: look":
			return echo(t.Context(), q)
		case len(results) == 0:
			return callTo("hr_get", `{"path":"/pay"}`)
		case strings.Contains(results[0], "salary-4711"):
			return openaitest.Reply{Text: "seen"}
		}
		return callTo("read_more", `{"handle":1,"search":"salary"}`)
	})
	group := r.Group("g", r.ana, r.ben)
	r.configure("resources:\n  hr: {type: http, base_url: %q}\n  f: {type: files}\nbots:\n  default: {grants: [hr.get, f.list]}\nchannels:\n  %s: {grants: [\"*\"]}\n",
		serving(t, strings.Repeat("x ", 9000)+"salary-4711"), r.id(group.Channel))
	r.rewrite(`ben: \{`, "ben: {grants: [f.list], ")
	r.start()
	r.ask(r.ana, group, "look", "seen")
	r.ask(r.ben, group, "hi", "echo ben")
	if prompt := r.latestPrompt(); strings.Contains(prompt, "salary-4711") || !strings.Contains(prompt, "seen") {
		t.Errorf("ben's run should see the exchange without the result: %s", prompt)
	}
}

func TestAThreadIsStillReadAfterTheFirstMentionWasDeleted(t *testing.T) {
	t.Parallel()
	began := make(chan struct{}, 1)
	r := newRig(t, chat.Slack, func(ctx context.Context, q openaitest.Request) openaitest.Reply {
		if strings.HasSuffix(lastLine(q), "oops") {
			began <- struct{}{}
			<-ctx.Done()
		}
		return echo(ctx, q)
	})
	group := r.Group("ops", r.ana, r.ben)
	r.configure("channels:\n  %s: {}\n", r.id(group.Channel))
	r.start()
	thread := r.Thread(group, r.ben)
	r.Say(chattest.Speech{From: r.ben, Place: thread, Text: "disk full"})
	said := r.Say(chattest.Speech{From: r.ana, Place: thread, Text: "oops", Mention: true})
	receive(t, "the model", began)
	r.Retract(said)
	r.ask(r.ana, thread, "why", "echo ana: why")
	if prompt := r.latestPrompt(); strings.Contains(prompt, "oops") || !strings.Contains(prompt, "disk full") {
		t.Errorf("the thread should be there, and the deleted message not: %s", prompt)
	}
}

func TestADeletionDuringASummaryStaysDeleted(t *testing.T) {
	t.Parallel()
	pieces, release := make(chan string, 9), make(chan struct{})
	r := newRig(t, chat.Discord, func(_ context.Context, q openaitest.Request) openaitest.Reply {
		if summarising(q) {
			pieces <- q.LastUser()
			<-release
		}
		return openaitest.Reply{Text: q.LastUser()}
	})
	r.configure("")
	r.start()
	dm := r.DM(r.ana)
	said := r.Say(chattest.Speech{From: r.ana, Place: dm, Text: "hunter2"})
	for i := range 25 {
		r.ask(r.ana, dm, fmt.Sprint("m", i), fmt.Sprint("m", i))
	}
	if !strings.Contains(receive(t, "the summary", pieces), "hunter2") {
		t.Fatal("the summary should begin with the first message")
	}
	r.Retract(said)
	r.ask(r.ana, dm, "deleted by now", "deleted by now")
	close(release)
	if again := receive(t, "the summary to be made again", pieces); strings.Contains(again, "hunter2") || !strings.Contains(again, "m0") {
		t.Errorf("the summary should start over, without the deleted message: %s", again)
	}
}

func TestARunThatEndsAfterAResetStaysOutOfTheNewHistory(t *testing.T) {
	t.Parallel()
	d := newDesk(t, chat.Telegram)
	d.permit("tickets.*", "")
	d.open()
	card := d.propose(d.ana, d.dm, "oldsecret")
	d.ask(d.ana, d.dm, "/new", "afresh")
	d.Click(d.ana, card, "Approve")
	d.hears(d.dm, "oldsecret ended")
	from := len(d.model.Requests())
	for i := 0; !slices.ContainsFunc(d.model.Requests(), summarising); i++ {
		if d.ask(d.ana, d.dm, fmt.Sprint("m", i), fmt.Sprint("m", i, " ended")); i > 200 {
			t.Fatal("nothing was summarised")
		}
	}
	for _, q := range d.model.Requests()[from:] {
		if strings.Contains(string(q.Raw), "oldsecret") {
			t.Fatalf("a request after /new holds the old exchange: %s", q.Raw)
		}
	}
}

func TestALocalOnlyCardStaysLocalWhenItIsQuoted(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, platform chat.Platform) {
		const secret = "salary-4711"
		think := func(who string) script {
			return func(_ context.Context, q openaitest.Request) openaitest.Reply {
				switch line := lastLine(q); {
				case !strings.HasSuffix(line, "look"):
					return openaitest.Reply{Text: who + " answers"}
				case len(q.Results()) == 0:
					return callTo("hr_get", `{"path":"/pay"}`)
				}
				return callTo("hr_post", `{"path":"/%s"}`, secret)
			}
		}
		r := newRig(t, platform, think("cloud"))
		away, dm := r.Group("away", r.ben), r.DM(r.ana)
		r.withModel("home", openaitest.NewServer(think("local")), "local: true", `  ben: {accounts: [%s]}
resources:
  hr: {type: http, base_url: %q, local_only: true}
bots:
  default: {model: default, grants: [hr.*]}
channels:
  %s: {grants: ["*"]}
`, r.id(r.ben.ID), serving(t, secret), r.id(away.Channel))
		r.start()
		r.Say(chattest.Speech{From: r.ben, Place: away, Text: "look", Mention: true})
		card := r.wait("the card", func(s chattest.Sent) bool { return s.Place == dm && len(s.Buttons) > 0 })
		reply := chattest.Speech{From: r.ana, Place: dm, Text: "why", ReplyTo: card.ID}
		if platform == chat.Slack {
			reply.Place.Thread, reply.ReplyTo = card.ID, ""
		}
		r.Say(reply)
		r.waitText("local answers")
		r.neverToldModel(secret)
	})
}
