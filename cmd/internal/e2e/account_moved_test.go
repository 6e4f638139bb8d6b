package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"deputy/core/chat"
	"deputy/policy"
)

// Cara sets a routine and asks for a call as a guest, and ben as himself. Then the config declares her, and gives his account to ana.
func TestWorkStaysWithThePersonWhoAskedWhenAnAccountChangesHands(t *testing.T) {
	t.Parallel()
	d := newDesk(t, chat.Telegram)
	cara := d.User("cara")
	d.group = d.Group("team", d.ana, d.ben, cara)
	d.permit("tickets.*", "members: everyone")
	d.rewrite(`\z`, fmt.Sprintf("schedules:\n  daily: {every: 1h, channel: %s, as: ben, prompt: declared}\n", d.id(d.group.Channel)))
	node := d.open()
	reload := func(pattern, with string) {
		node.end(syscall.SIGTERM)
		d.rewrite(pattern, with)
		node = d.open()
	}
	for _, word := range []string{"declared", "his", "hers"} {
		d.plan(word, ticketCall("tickets_get", "/"+word))
	}
	d.hears(d.request(d.ben, d.group, "one", scheduleCall(`{"do":"his","when":"every 1h"}`)), "one ended ok")
	d.hears(d.request(cara, d.group, "two", scheduleCall(`{"do":"hers","when":"every 1h"}`)), "two ended ok")
	his, hers := d.propose(d.ben, d.group, "moved"), d.propose(cara, d.group, "kept")

	reload(`(?s)people:.*?\nresources:`, fmt.Sprintf("people:\n  ana: {accounts: [%s, %s], admin: true}\n  ben: {accounts: [%s]}\n  cara: {accounts: [%s]}\nresources:",
		d.id(d.ana.ID), d.id(d.ben.ID), d.id("77"), d.id(cara.ID)))
	d.Click(d.ana, his, "Approve")
	d.hears(d.group, "no longer admitted")
	d.Click(d.ana, hers, "Approve")
	d.hears(d.group, "kept ended ok")
	d.liveThrough(time.Hour)
	d.hears(d.group, "I have paused schedule 2")
	d.hears(d.group, "hers ended ok")
	d.hears(d.group, "declared ended ok")
	d.mu.Lock()
	slices.Sort(d.received)
	d.mu.Unlock()
	d.effects("GET /declared", "GET /hers", "POST /kept")

	// The guest became cara, and nobody after her.
	reload(`  cara:`, "  dora:")
	d.ask(d.ana, d.group, "/schedules try 3", "may no longer act")
}

// giveBensAccountToAna has another node apply that change, and leaves those that are running with the config that they had.
func (r *rig) giveBensAccountToAna(env ...string) {
	r.t.Helper()
	r.rewrite(regexp.QuoteMeta("ben: {accounts: ["+r.id(r.ben.ID)), "ben: {accounts: ["+r.id("77"))
	r.rewrite(`ana: \{accounts: \[`, "ana: {accounts: ["+r.id(r.ben.ID)+", ")
	cmd := r.command()
	cmd.Env = append(cmd.Env, env...)
	other := launch(r.t, cmd)
	other.expect("standing by")
	other.end(syscall.SIGTERM)
}

func TestANodeThatHasNotReloadedStartsNothingUnderAnAccountThatHasMoved(t *testing.T) {
	t.Parallel()
	t.Run("subscription", func(t *testing.T) {
		d := newRelayDesk(t, "", "  his: {topic: job, channel: $B, from: $A, as: ben, prompt: Do it.}\n")
		d.open()
		d.hears(d.request(d.ana, d.a, "one", d.publishes("job", "before")), "one ended ok")
		d.hears(d.b, jobData("before")+" ended")
		d.giveBensAccountToAna()
		d.hears(d.request(d.ana, d.a, "two", d.publishes("job", "after")), "two ended ok")
		d.delivered("his delivered", "his refused: its person no longer holds the account that this node's config gives them")
	})
	t.Run("source", func(t *testing.T) {
		t.Parallel()
		w := newWatchpost(t, chat.Telegram, noted)
		w.configure("listen: 127.0.0.1:0\nchannels: {%[1]s: {}}\nsources: {ci: {type: webhook, credential: \"${HOOK}\", channel: %[1]s, as: ben}}\n", w.id(w.group.Channel))
		p := w.open()
		w.post(p, "/sources/ci", `{"title":"Before"}`, http.StatusOK)
		w.giveBensAccountToAna("HOOK=" + hookToken)
		w.post(p, "/sources/ci", `{"title":"After"}`, http.StatusServiceUnavailable)
		if told := w.queryText(`SELECT title FROM notices JOIN people ON people.id = person_id WHERE name = 'ana'`); len(told) > 0 {
			t.Errorf("ana has the notices %q", told)
		}
	})
	t.Run("capability", func(t *testing.T) {
		t.Parallel()
		r := newReceiver(t, chat.Telegram)
		r.node.end(syscall.SIGTERM)
		r.rewrite(`insider: \{`, "insider: {as: ben, ")
		r.boot()
		o := r.outsider("ci", "insider")
		r.takes(o.seal("insider", `{"text":"before"}`), "^20")
		r.giveBensAccountToAna()
		r.takes(o.seal("insider", `{"text":"after"}`), string(policy.NotServed))
	})
}

func TestANoticeIsDroppedWhenItsAccountChangesHands(t *testing.T) {
	t.Parallel()
	l := newLookout(t, chat.Telegram)
	now := time.Now().UTC()
	l.serve(fmt.Sprintf(`timezone: UTC, quiet: "%s-%s"`, now.Add(-time.Hour).Format("15:04"), now.Add(2*time.Hour).Format("15:04")), "")
	l.sense(l.group, sensedMail(bossAddress, "Late mail"))
	l.until(`EXISTS (SELECT FROM notices WHERE state = 'held')`)
	l.giveBensAccountToAna()
	l.comeDue("held")
	l.until(`EXISTS (SELECT FROM notices WHERE state = 'filtered')`)
	l.never("Late mail")
}

func TestAnExportLeavesOutTheSchedulesOfAnAccountThatHasMoved(t *testing.T) {
	t.Parallel()
	d := newDesk(t, chat.Telegram)
	d.permit("tickets.*", "")
	d.open()
	d.hears(d.request(d.ben, d.group, "one", scheduleCall(`{"do":"quince","when":"every 1h"}`)), "one ended ok")
	d.hears(d.request(d.ana, d.group, "two", scheduleCall(`{"do":"medlar","when":"every 1h"}`)), "two ended ok")
	d.giveBensAccountToAna("TICKETS=" + deskCredential)
	d.cli("export", "ops", "ops.bot")
	data, _ := os.ReadFile(filepath.Join(d.dir, "ops.bot"))
	if text := unzipped(t, data); strings.Contains(text, "quince") || !strings.Contains(text, "medlar") {
		t.Errorf("exported %s", text)
	}
}
