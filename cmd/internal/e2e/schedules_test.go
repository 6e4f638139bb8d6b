package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"deputy/adapters/chattest"
	"deputy/adapters/models/openai/openaitest"
	"deputy/core/chat"
	"deputy/core/schedule"
	"deputy/storage/pgtest"
)

// newScheduleDesk is a desk whose config ends with these schedules, in which %[1]s is ana's DM and %[2]s the group.
func newScheduleDesk(t *testing.T, platform chat.Platform, schedules string) *desk {
	d := newDesk(t, platform)
	d.permit("tickets.get, {tool: tickets.post, mode: auto}", "")
	d.rewrite(`\z`, fmt.Sprintf("schedules: # %[1]s %[2]s\n"+schedules, d.id(d.dm.Channel), d.id(d.group.Channel)))
	return d
}

func scheduleCall(arguments string) []openaitest.Call { return oneCall("schedule", arguments) }

// passTime brings the timers nearer, and leaves the gateway to notice as it would the real time.
func (r *rig) passTime(d time.Duration) {
	r.queryText(fmt.Sprintf(`WITH moved AS (UPDATE timers SET next_at = next_at - '%[1]d us'::interval, start = start - '%[1]d us'::interval)
		UPDATE lanes SET due_at = now() - interval '1 minute' WHERE id LIKE 'clock/%%' RETURNING id`, d.Microseconds()))
}

// timersRest waits until no timer is due and no run is at work, and returns the time until the next one.
func (r *rig) timersRest() time.Duration {
	r.t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		rows := r.queryText(`SELECT extract(epoch FROM wait)::text || 's' FROM (SELECT coalesce(min(next_at) - now(), '1 year') AS wait FROM timers WHERE paused = '') t
			WHERE wait > '0' AND NOT EXISTS (SELECT FROM runs WHERE state IN ('pending', 'running', 'retrying')) AND NOT EXISTS (SELECT FROM outbox WHERE state = 'pending')
				AND NOT EXISTS (SELECT FROM lanes WHERE id LIKE 'clock/%' AND node_id IS NOT NULL)`)
		if len(rows) > 0 {
			wait, err := time.ParseDuration(rows[0])
			if err != nil {
				r.t.Fatal(err)
			}
			return wait
		}
	}
	r.t.Fatal("the timers did not come to rest")
	return 0
}

// liveThrough passes a length of time, stopping at every timer.
func (r *rig) liveThrough(left time.Duration) {
	r.t.Helper()
	for wait := r.timersRest(); wait <= left; wait = r.timersRest() {
		wait = wait.Truncate(time.Second) + time.Second // Timers keep to whole seconds.
		r.passTime(wait)
		left -= wait
	}
}

func (r *rig) listedSchedules() (views []schedule.View) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.cli("schedules", "--json")), &views); err != nil {
		r.t.Fatal(err)
	}
	return views
}

func TestAReminderIsConfirmedByTheGatewayAndFiresWithNoModel(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, platform chat.Platform) {
		d := newScheduleDesk(t, platform, "")
		d.open()
		thread := d.request(d.ben, d.group, "tea", scheduleCall(`{"remind":"brew *the* tea","when":"in 2s"}`))
		d.hears(thread, "Reminder 1 is set for")
		d.hears(thread, "tea ended ok")
		d.hears(thread, "Reminder from ben: brew")
		d.timersRest()
		if requests := d.model.Requests(); len(requests) != 2 || !strings.Contains(string(requests[0].Raw), `"name":"schedule"`) {
			t.Errorf("%d model requests; the first should offer the tool: %s", len(requests), requests[0].Raw)
		}
		d.ask(d.ben, d.group, "/schedules", "no schedules here")
	})
}

func TestSchedulesAreInTheirPersonsZoneAndOnlyTheirsToChange(t *testing.T) {
	t.Parallel()
	d := newScheduleDesk(t, chat.Telegram, "")
	d.rewrite(`admin: true`, "admin: true, timezone: Pacific/Auckland")
	d.open()
	d.request(d.ana, d.group, "lunch", scheduleCall(`{"remind":"eat","when":"0 13 * * *"}`))
	d.hears(d.group, "13:00 (Pacific/Auckland, UTC+1")
	d.hears(d.group, "lunch ended ok")
	auckland, _ := time.LoadLocation("Pacific/Auckland")
	if v := d.listedSchedules()[0]; v.Next.In(auckland).Format("15:04") != "13:00" || v.Zone != "Pacific/Auckland" {
		t.Errorf("stored %+v", v)
	}
	d.ask(d.ben, d.group, "/schedules", "#1, reminder of ana, cron 0 13 * * *, next on")
	d.ask(d.ben, d.group, "/schedules try 1", "Only the person whose")
	d.hears(d.request(d.ben, d.group, "drop", scheduleCall(`{"delete":1}`)), "drop ended not_allowed")
	d.ask(d.ana, d.dm, "/schedules delete 1", "no schedule 1 here")
	d.ask(d.ana, d.dm, "/schedules", "no schedules here")
	d.ask(d.ana, d.group, "/schedules pause 1", "Paused")
	d.liveThrough(72 * time.Hour)
	d.passTime(72 * time.Hour)
	d.ask(d.ana, d.group, "/schedules resume 1", "next on")
	d.ask(d.ana, d.group, "/schedules try 1", "Reminder from ana: eat")
	if d.timersRest(); d.timesWritten("Reminder from") != 1 {
		t.Errorf("it fired %d times", d.timesWritten("Reminder from"))
	}
	d.hears(d.request(d.ana, d.group, "what", scheduleCall(`{}`)), "what ended ok")
	if !strings.Contains(d.latestPrompt(), "cron 0 13") {
		t.Error("the model was not given the list")
	}
	d.hears(d.request(d.ana, d.group, "enough", scheduleCall(`{"delete":1}`)), "Deleted schedule 1: eat")

	refused := slices.Concat(scheduleCall(`{"do":"x","when":"every 1m"}`), scheduleCall(`{"remind":"x","when":"2020-01-01T09:00"}`),
		scheduleCall(`{"remind":"x","when":"in 1h","zone":"Mars"}`), scheduleCall(`{"remind":"x"}`), scheduleCall(`{"when":"in 1h"}`))
	d.hears(d.request(d.ana, d.dm, "bad", refused), "bad ended not_allowed not_allowed"+strings.Repeat(" invalid_arguments", 3))
	many := slices.Repeat(scheduleCall(`{"remind":"x","when":"in 1h"}`), schedule.MaxPerPerson/2)
	d.hears(d.request(d.ben, d.DM(d.ben), "many", many, many, many[:1]), "many ended not_allowed")
	if got := len(d.listedSchedules()); got != schedule.MaxPerPerson {
		t.Errorf("%d are stored", got)
	}
}

func TestMissedTimersFireOnceAcrossNodesAndReloadsKeepTheirState(t *testing.T) {
	t.Parallel()
	d := newScheduleDesk(t, chat.Telegram, `
  water: {every: 1h, channel: %[1]s, remind: drink}
  nightly: {cron: "0 6 * * *", channel: %[2]s, prompt: report}
  quiet: {every: 1h, channel: %[1]s, remind: hush}
  dropped: {every: 9w, channel: %[1]s, remind: never}
`)
	first := d.open()
	d.cli("schedules", "pause", "quiet")
	first.end(syscall.SIGKILL)
	d.passTime(100*time.Hour + 30*time.Minute)
	second := d.command()
	second.Env = append(second.Env, "TICKETS=x")
	nodes := []*process{launch(t, second)}
	third := d.command()
	third.Env = second.Env
	nodes = append(nodes, launch(t, third))
	d.hears(d.dm, "It was due on")
	d.hears(d.group, "report ended")
	d.timersRest()
	if drinks, reports, hushes := d.timesWritten("drink"), d.timesWritten("report ended"), d.timesWritten("hush"); drinks != 1 || reports != 1 || hushes != 0 {
		t.Errorf("%d reminders, %d reports and %d of the paused one", drinks, reports, hushes)
	}
	if strings.Contains(d.latestPrompt(), `"name":"schedule"`) {
		t.Error("a routine was offered the tool")
	}

	const state = `SELECT concat(id, name, next_at, paused) FROM timers WHERE name <> 'dropped' ORDER BY id`
	before := d.queryText(state)
	d.rewrite(`drink}`, "sip}")
	d.rewrite(`  dropped: .*\n`, "")
	d.cli("policy", "diff", "deputy.yaml")
	nodes[0].signal(syscall.SIGHUP)
	nodes[0].expect("(?i)reloaded")
	if after := d.queryText(state); !slices.Equal(before, after) || len(d.listedSchedules()) != 3 {
		t.Errorf("a reload changed %q to %q", before, after)
	}
	d.cli("schedules", "try", "water")
	d.hears(d.dm, "Reminder: sip")
	d.ask(d.ana, d.dm, "/schedules delete water", "The config declares")
}

func TestARoutineHasItsPersonsCurrentAuthorityAndNoWayToSetAnother(t *testing.T) {
	t.Parallel()
	d := newScheduleDesk(t, chat.Telegram, "")
	d.open()
	home := d.DM(d.ben)
	d.plan("chore", slices.Concat(ticketCall("tickets_post", "/daily"), scheduleCall(`{"do":"more","when":"in 1h"}`)))
	d.hears(d.request(d.ben, home, "setup", scheduleCall(`{"do":"chore","when":"every 1d"}`)), "Routine 1 is set for")
	d.liveThrough(24 * time.Hour)
	d.hears(home, "chore ended ok unknown_tool")
	d.cli("revoke", "tickets.post", "--bot", "ops")
	d.liveThrough(24 * time.Hour)
	d.hears(home, "chore ended unknown_tool unknown_tool")
	d.effects("POST /daily")
	d.cli("unpair", "ben")
	d.liveThrough(72 * time.Hour)
	d.hears(home, "I have paused schedule 1, because its person")
	if got := d.timesWritten("chore ended"); got != 2 {
		t.Errorf("it ran %d times", got)
	}
}

func TestARoutineSetAfterReadingNeedsItsPersonsWordAndStaysTainted(t *testing.T) {
	t.Parallel()
	d := newScheduleDesk(t, chat.Telegram, "")
	d.open()
	d.plan("chore", ticketCall("tickets_post", "/daily"))
	d.request(d.ben, d.group, "setup", ticketCall("tickets_get", "/1"), scheduleCall(`{"do":"chore","when":"every 1h"}`))
	card := d.card("on a schedule")
	if len(d.listedSchedules()) != 0 || !strings.Contains(card.Text, "tickets.get") || !strings.Contains(card.Text, "chore") {
		t.Fatalf("nothing should be set yet, and the card should show the source and the prompt: %s", card.Text)
	}
	d.Click(d.ben, card, "Approve")
	d.hears(d.group, "setup ended ok")
	d.ask(d.ben, d.group, "/new", "afresh")
	d.liveThrough(time.Hour)
	post := d.card("/daily")
	d.effects("GET /1")

	// The times that pass while it waits come to one more run, afterwards.
	d.liveThrough(2*time.Hour + time.Minute)
	d.ask(d.ben, d.group, "/schedules try 1", "not ended yet")
	d.Click(d.ana, post, "Approve")
	again := d.card("/daily", post)
	d.ask(d.ben, d.group, "/schedules delete 1", "Deleted")
	d.shows(again, "Withdrawn", 0)
	if d.effects("GET /1", "POST /daily"); d.cardsDrawn() != 3 {
		t.Errorf("%d cards were drawn", d.cardsDrawn())
	}
}

func TestARoutineThatKeepsFailingPausesAndSaysSo(t *testing.T) {
	t.Parallel()
	d := newScheduleDesk(t, chat.Telegram, "  loop: {every: 1h, channel: %[1]s, prompt: spin}\n")
	d.plan("spin", slices.Repeat([][]openaitest.Call{oneCall("calculate", `{"expression":"1"}`)}, 9)...)
	d.open()
	d.liveThrough(24 * time.Hour)
	d.hears(d.dm, "failed 3 times in a row")
	if got := d.timesWritten("I stopped after 4 steps"); got != 3 || d.listedSchedules()[0].Paused != "failing" {
		t.Errorf("%d failures were told of %+v", got, d.listedSchedules())
	}
	d.plan("spin")
	d.ask(d.ana, d.dm, "/schedules resume loop", "next on")
	d.liveThrough(time.Hour)
	d.hears(d.dm, "spin ended")
}

func TestAnIdleWeekWithTimersCostsNoModelCall(t *testing.T) {
	t.Parallel()
	d := newScheduleDesk(t, chat.Telegram, `
  water: {every: 1d, channel: %[1]s, remind: drink}
  monthly: {every: 30d, channel: %[2]s, prompt: report}
  later: {at: "2099-01-01T09:00", channel: %[2]s, prompt: report}
`)
	d.open()
	d.liveThrough(7*24*time.Hour + time.Minute)
	if drinks, calls := d.timesWritten("Reminder: drink"), len(d.model.Requests()); drinks != 7 || calls != 0 {
		t.Errorf("%d reminders and %d model calls", drinks, calls)
	}
}

func TestAHeartbeatKeepsToItselfBacksOffAndStopsAtTheBudget(t *testing.T) {
	t.Parallel()
	news := make(chan string, 1)
	r := newRig(t, chat.Telegram, func(_ context.Context, request openaitest.Request) openaitest.Reply {
		if !strings.Contains(request.LastUser(), "- Is a build red?") {
			return openaitest.Reply{Text: "noted"}
		}
		select {
		case text := <-news:
			return openaitest.Reply{Text: text}
		default:
			return openaitest.Reply{Text: "NOTHING_TO_REPORT"}
		}
	})
	dm := r.DM(r.ana)
	r.configure("bots:\n  ops: {holder: ana}\nchannels:\n  %[1]s: {}\nschedules:\n  pulse: {every: 3h, channel: %[1]s, heartbeat: [\"Is a build red?\"]}\n", r.id(dm.Channel))
	gateway := r.start()
	r.ask(r.ana, dm, "an abandoned conversation", "noted")
	r.liveThrough(7 * 24 * time.Hour)
	beats := r.model.Requests()[1:]
	if len(beats) != 9 || len(r.written()) != 1 { // After 3, 9 and 21 hours, and then daily.
		t.Errorf("%d beats in a week, and %d messages", len(beats), len(r.written()))
	}
	for _, beat := range beats {
		if len(beat.Messages) != 2 || strings.Contains(string(beat.Raw), "abandoned") || len(beat.Raw) > 6000 {
			t.Fatalf("a beat's context is not its own: %s", beat.Raw)
		}
	}

	news <- "main is red"
	r.liveThrough(r.timersRest() + time.Minute)
	r.wait("the report", func(s chattest.Sent) bool { return strings.Contains(s.Text, "main is red") })
	if wait := r.timersRest(); wait > 3*time.Hour {
		t.Errorf("after a report it waits %s", wait)
	}
	if r.liveThrough(3 * time.Hour); !strings.Contains(r.latestPrompt(), "main is red") {
		t.Error("the next beat does not know what was reported")
	}

	calls := len(r.model.Requests())
	r.rewrite(`holder: ana`, "holder: ana, budget: {tokens_per_day: 1}")
	gateway.signal(syscall.SIGHUP)
	gateway.expect("(?i)reloaded")
	r.liveThrough(30 * 24 * time.Hour)
	if len(r.model.Requests()) != calls || r.timesWritten("pulse failed") != 1 || r.timesWritten("paused schedule") != 1 {
		t.Errorf("%d calls past the budget; written: %v", len(r.model.Requests())-calls, r.written())
	}
}

func TestSchedulesMoveWithTheirBotAndGoWithTheirPerson(t *testing.T) {
	t.Parallel()
	d := newScheduleDesk(t, chat.Telegram, "  water: {every: 1d, channel: %[1]s, remind: drink}\n")
	gateway := d.open()
	d.hears(d.request(d.ben, d.group, "setup", ticketCall("tickets_get", "/1"), scheduleCall(`{"remind":"stretch","when":"every 2h"}`)), "setup ended ok")
	d.cli("schedules", "pause", "water")
	d.cli("export", "ops", "ops.bot")
	gateway.end(syscall.SIGTERM)

	d.database = pgtest.URL(t)
	d.open()
	d.cli("import", "ops.bot")
	d.cli("import", "ops.bot")
	if got := d.queryText(`SELECT concat_ws(' ', text, paused, outside) FROM timers ORDER BY id`); len(got) != 2 || got[0] != "drink asked " || !strings.HasPrefix(got[1], "stretch  tickets.get") {
		t.Fatalf("imported %q", got)
	}
	d.liveThrough(2 * time.Hour)
	d.hears(d.group, "Reminder from ben: stretch")
	d.cli("person", "erase", "ben", "--yes")
	if left := d.listedSchedules(); len(left) != 1 || left[0].Name != "water" {
		t.Errorf("after the erasure: %+v", left)
	}
}

func TestAReminderSetAfterReadingBringsItsTaintBack(t *testing.T) {
	t.Parallel()
	d := newScheduleDesk(t, chat.Telegram, "")
	d.open()
	d.does("setup", ticketCall("tickets_get", "/1"), scheduleCall(`{"remind":"post it","when":"in 1h"}`))
	d.ask(d.ana, d.dm, "/new", "afresh")
	d.does("clean", ticketCall("tickets_post", "/clean"))
	d.request(d.ana, d.dm, "list", scheduleCall(`{}`), ticketCall("tickets_post", "/listed"))
	d.card("/listed")
	d.effects("GET /1", "POST /clean")
}

func TestATimerThatCannotFireHoldsUpNoOther(t *testing.T) {
	if t.Parallel(); testing.Short() {
		t.Skip("waits through the retries")
	}
	d := newScheduleDesk(t, chat.Telegram, "  bad: {every: 1h, channel: %[1]s, remind: poison}\n  good: {every: 2h, channel: %[1]s, remind: drink}\n")
	d.open()
	d.timersRest()
	d.queryText(`ALTER TABLE outbox ADD CHECK (content::text NOT LIKE '%poison%')`)
	d.passTime(2 * time.Hour)
	d.hears(d.dm, "Reminder: drink")
	d.hears(d.dm, "paused schedule bad")
	if got := d.queryText(`SELECT name FROM timers WHERE paused = 'failing'`); !slices.Equal(got, []string{"bad"}) {
		t.Errorf("paused: %q", got)
	}
}
