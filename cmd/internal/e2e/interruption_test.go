package e2e

import (
	"context"
	"slices"
	"strings"
	"syscall"
	"testing"

	"deputy/adapters/chattest"
	"deputy/adapters/models/openai/openaitest"
	"deputy/core/chat"
)

func TestWhatWasSaidDuringAnOutageIsAnsweredOnce(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, platform chat.Platform) {
		r := newRig(t, platform, echo)
		dm, group := r.DM(r.ana), r.Group("ops", r.ana)
		r.configure("channels:\n  %s: {}\n", r.id(group.Channel))
		p := r.start()
		places := map[string]chat.Place{"indm": dm, "ingroup": group, "inthread": r.Thread(group, r.ana)}
		for _, place := range places {
			r.ask(r.ana, place, "before", "before")
		}
		p.end(syscall.SIGTERM)
		for word, place := range places {
			r.Say(chattest.Speech{From: r.ana, Place: place, Text: word, Mention: true})
		}
		if slack, ok := r.Server.(interface{ Expire() }); ok {
			slack.Expire() // Slack has stopped retrying.
		}
		p = r.start()
		for word := range places {
			r.waitText(word)
		}
		p.end(syscall.SIGTERM)
		for word := range places {
			if times := r.timesWritten(word); times != 1 {
				t.Errorf("%s was answered %d times", word, times)
			}
		}
	})
}

func TestStopOnOneNodeEndsTheModelCallOnAnother(t *testing.T) {
	t.Parallel()
	began, ended := make(chan struct{}, 1), make(chan struct{}, 1)
	b := newBalancer(t, chat.Slack, func(ctx context.Context, q openaitest.Request) openaitest.Reply {
		if lastLine(q) == "slow" {
			began <- struct{}{}
			<-ctx.Done()
			ended <- struct{}{}
		}
		return echo(ctx, q)
	})
	b.direct(b.start())
	other := launch(t, b.command())
	other.expect("standing by")
	b.Say(chattest.Speech{From: b.ana, Place: b.dm, Text: "slow"})
	receive(t, "the model call", began)
	b.direct(other)
	b.Say(chattest.Speech{From: b.ana, Place: b.dm, Text: "/stop", Command: true})
	receive(t, "the model call to end", ended)
	b.ask(b.ana, b.dm, "next", "echo next")
}

func TestStopFreesAConversationFromAHangingRead(t *testing.T) {
	t.Parallel()
	d := newDesk(t, chat.Telegram)
	d.permit("tickets.*", "")
	d.rewrite(`tickets: \{`, "tickets: {timeout: 1h, ")
	d.open()
	d.request(d.ana, d.dm, "slow", ticketCall("tickets_get", "/hang"))
	receive(t, "the call", d.hanging)
	d.ask(d.ana, d.dm, "/stop", "Stopped")
	d.hears(d.request(d.ana, d.dm, "next"), "next ended")
}

func TestAReadWaitsForTheChangeBeforeIt(t *testing.T) {
	t.Parallel()
	d := newDesk(t, chat.Telegram)
	d.permit("tickets.*", "")
	d.open()
	d.request(d.ana, d.dm, "both", slices.Concat(ticketCall("tickets_post", "/x"), ticketCall("tickets_get", "/x")))
	d.Click(d.ana, d.card("/x"), "Approve")
	d.hears(d.dm, "both ended")
	d.effects("POST /x", "GET /x")
}

func TestAStreamThatIsCutShortGivesWayToTheFallback(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, platform chat.Platform) {
		r, hold := newRig(t, platform, echo), make(chan struct{})
		r.withModel("flaky", openaitest.NewServer(func(context.Context, openaitest.Request) openaitest.Reply {
			return openaitest.Reply{Text: "halfbaked words that go on and on ", Hold: hold, Cut: true}
		}), "fallback: [default]", "bots:\n  default: {model: flaky}\n")
		p := r.start()
		r.Say(chattest.Speech{From: r.ana, Place: r.DM(r.ana), Text: "hi"})
		r.waitEntry("the draft", func(s chattest.Sent) bool { return strings.Contains(s.Text, "halfbaked") })
		close(hold)
		r.waitText("echo hi")
		p.end(syscall.SIGTERM)
		if r.timesWritten("halfbaked") != 0 || r.timesWritten("echo hi") != 1 {
			t.Errorf("only the fallback's answer should stand: %v", r.written())
		}
	})
}
