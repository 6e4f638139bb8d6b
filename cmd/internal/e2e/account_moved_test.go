package e2e

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"deputy/core/chat"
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
