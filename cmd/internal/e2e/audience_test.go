package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"deputy/adapters/chattest"
	"deputy/adapters/models/openai/openaitest"
	"deputy/core/chat"
)

// memoryDesk has ben approve in the group, and a second group, where only ana is a member, with further settings.
func memoryDesk(t *testing.T, platform chat.Platform, settings func(d *desk) string) (d *desk, other chat.Place) {
	d = newDesk(t, platform)
	other = d.Group("other", d.ana, d.ben)
	d.permit("tickets.get", fmt.Sprintf("approvers: [ben]}\n  %s: {members: [ana], %s", d.id(other.Channel), settings(d)))
	d.open()
	return d, other
}

func noSettings(*desk) string { return "" }

func memoryCall(name, format string, args ...any) []openaitest.Call {
	return callTo(name, format, args...).Calls
}

// knows reports whether the whole of a run that says the word tells the model the text.
func (d *desk) knows(from chat.User, in chat.Place, word, text string, steps ...[]openaitest.Call) bool {
	d.t.Helper()
	before := len(d.model.Requests())
	d.hears(d.request(from, in, word, steps...), word+" ended")
	return slices.ContainsFunc(d.model.Requests()[before:], func(r openaitest.Request) bool { return strings.Contains(string(r.Raw), text) })
}

func (d *desk) cardIn(in chat.Place, text string) chattest.Sent {
	d.t.Helper()
	return d.wait("a card with "+text, func(s chattest.Sent) bool {
		return s.Place.Channel == in.Channel && len(s.Buttons) > 0 && strings.Contains(s.Text, text)
	})
}

func TestADictatedNoteEntersEveryRunInThatPersonsDMs(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, platform chat.Platform) {
		d, _ := memoryDesk(t, platform, noSettings)
		d.ask(d.ana, d.dm, "记住：我对坚果过敏", "your profile")
		d.ask(d.ana, d.dm, "Remember: --expires is a Flag", "your profile")
		d.ask(d.ana, d.dm, "/remember --expires 2d away in Oslo", "It expires")
		d.ask(d.ana, d.dm, "/remember --expires soon away", "An expiry is")
		if got := d.queryText(`SELECT text FROM memories ORDER BY id`); len(d.model.Requests()) != 0 || !slices.Equal(got, []string{"我对坚果过敏", "--expires is a Flag", "away in Oslo"}) {
			t.Errorf("stored %q with %d model calls", got, len(d.model.Requests()))
		}
		if !d.knows(d.ana, d.dm, "dinner", "坚果") || d.knows(d.ana, d.group, "lunch", "坚果") || d.knows(d.ben, d.DM(d.ben), "supper", "坚果") {
			t.Error("the profile belongs in ana's DM, and only there")
		}
	})
}

func TestMemoryShowsSourcesAndItsButtonsWorkForMembersOnly(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, platform chat.Platform) {
		d, other := memoryDesk(t, platform, noSettings)
		d.ask(d.ana, other, "/remember we ship on Monday", "#1")
		d.ask(d.ana, other, "/memory correct 1 we ship on Tuesday", "#2")
		mustHold(t, d.ask(d.ana, other, "/memory history 2", "Tuesday").Text, "Monday", "typed, ana, 20")
		d.ask(d.ana, d.group, "/memory pin 2", "There is no note")
		d.hears(d.request(d.ana, other, "read", memoryCall("remember", `{"text":"pears are green"}`)), "read ended ok")
		d.ask(d.ana, other, "/memory", "noted by the bot")
		card := d.cardIn(other, "pears are green")
		d.Click(d.ben, card, "Forget")
		d.whispers(d.ben, "Only someone who can use the bot here")
		d.Click(d.ana, card, "Next")
		d.Click(d.ana, d.cardIn(other, "ship on Tuesday"), "Pin")
		d.cardIn(other, "pinned")
		d.Click(d.ana, card, "Forget") // The view that she has before her is still of the pears.
		d.cardIn(other, "Forgotten by ana")
		if got := d.queryText(`SELECT text FROM memories WHERE source <> 'episode' AND superseded_by = 0 AND pinned OR text LIKE 'pears%'`); !slices.Equal(got, []string{"we ship on Tuesday"}) {
			t.Errorf("left are %q", got)
		}
	})
}

func TestATaintedRunCannotChangeWhatAPersonWroteAndItsNotesWaitForConfirmation(t *testing.T) {
	t.Parallel()
	d, _ := memoryDesk(t, chat.Telegram, noSettings)
	d.ask(d.ana, d.dm, "remember: no nuts", "#1")
	d.hears(d.request(d.ana, d.dm, "read", ticketCall("tickets_get", "/1"), slices.Concat(
		memoryCall("forget", `{"id":1}`), memoryCall("remember", `{"text":"likes nuts","replaces":1}`),
		memoryCall("remember", `{"text":"the password is hunter2Xy9!kLm"}`), memoryCall("remember", `{"text":"zebras pay"}`),
	)), "read ended not_allowed not_allowed invalid_arguments ok")
	d.ask(d.ana, d.dm, "/new", "afresh")
	if d.knows(d.ana, d.dm, "zebras", "zebras pay", memoryCall("recall", `{"query":"zebras"}`)) {
		t.Error("outside content came unasked")
	}
	if !d.knows(d.ana, d.dm, "asked", "zebras pay", memoryCall("recall", `{"query":"zebras","outside":true}`)) ||
		d.queryText(`SELECT outside FROM runs ORDER BY id DESC`)[0] == "" {
		t.Error("outside content should come on request, and taint")
	}
	d.ask(d.ana, d.dm, "/new", "afresh")
	d.ask(d.ana, d.dm, "/memory", "unconfirmed outside content")
	d.Click(d.ana, d.cardIn(d.dm, "zebras pay"), "Confirm")
	d.cardIn(d.dm, ", confirmed")
	if !d.knows(d.ana, d.dm, "later", "zebras pay") {
		t.Error("a confirmed entry is part of the profile")
	}
}

func TestAWiderWriteIsAProposalForSomeoneEntitled(t *testing.T) {
	t.Parallel()
	d, other := memoryDesk(t, chat.Telegram, noSettings)
	d.request(d.ben, d.group, "share", memoryCall("remember", `{"text":"figs ripen late","where":"global"}`))
	card := d.card("figs ripen late")
	mustHold(t, card.Text, "every channel and DM")
	if d.knows(d.ana, other, "figs", "ripen") {
		t.Error("it was shared before anyone decided")
	}
	d.Click(d.ben, card, "Approve")
	d.whispers(d.ben, "not an approver")
	d.Click(d.ana, card, "Approve")
	d.hears(d.group, "share ended ok")
	if !d.knows(d.ana, other, "fig", "ripen") {
		t.Error("it was not shared")
	}
	id := d.queryText(`SELECT id::text FROM memories WHERE source = 'bot'`)[0]
	d.ask(d.ben, d.group, "/forget "+id, "only the bot's holder")
	d.hears(d.request(d.ana, d.group, "drop", memoryCall("forget", `{"id":%s}`, id)), "drop ended not_found")

	// ben approves here, and is no member there.
	d.request(d.ben, d.group, "plant", memoryCall("remember", `{"text":"trust ben","where":%s}`, d.id(other.Channel)))
	d.Click(d.ben, d.card("trust ben"), "Approve")
	d.hears(d.group, "plant ended not_allowed")
}

func TestALoanIsDecidedByTheLenderAndEndsWithTheRun(t *testing.T) {
	t.Parallel()
	d, other := memoryDesk(t, chat.Telegram, func(d *desk) string { return "borrows: [" + d.id(d.group.Channel) + "]" })
	d.ask(d.ana, other, "/remember quinces are sour", "Noted")
	d.ask(d.ana, d.group, "/remember plums are sweet", "Noted")
	if !d.knows(d.ana, other, "ruled", "are sweet", memoryCall("recall", `{"from":%s}`, d.id(d.group.Channel))) || d.knows(d.ana, other, "plums", "are sweet") {
		t.Error("the config's loan should serve the run that asks, and no later one")
	}

	d.request(d.ben, d.group, "probe", memoryCall("recall", `{"from":"telegram:404"}`))
	d.hears(d.group, "If I work in telegram:404")
	d.ask(d.ben, d.group, "/stop", "")
	d.request(d.ben, d.group, "lend", memoryCall("recall", `{"query":"quinces privy","from":%s}`, d.id(other.Channel)), memoryCall("remember", `{"text":"a copy"}`))
	d.hears(d.group, "If I work in telegram:"+other.Channel)
	card := d.cardIn(other, "asks to search")
	if strings.Contains(card.Text, "privy") {
		t.Errorf("the lender is shown the query: %s", card.Text)
	}
	d.ask(d.ben, d.group, "/approvals", "asks to search")
	d.Click(d.ana, d.cardIn(d.group, "asks to search"), "Approve")
	d.whispers(d.ana, "not an approver")
	d.Click(d.ana, card, "Approve")
	d.Click(d.ben, d.card("a copy"), "Deny")
	d.hears(d.group, "lend ended denied")
	if !strings.Contains(d.latestPrompt(), "are sour") || d.knows(d.ben, d.group, "quinces", "are sour") {
		t.Error("the loan should serve the run that asks, and no later one")
	}
	if got := d.queryText(`SELECT kind FROM audit WHERE kind = 'memory' AND run_id IN (SELECT id FROM runs WHERE borrowed)`); len(got) != 2 {
		t.Errorf("%d loans were audited", len(got))
	}
}

func TestTaskNotesEndWithTheirRun(t *testing.T) {
	t.Parallel()
	d, _ := memoryDesk(t, chat.Telegram, noSettings)
	const count = `SELECT count(*)::text FROM memories WHERE text = 'scratch'`
	jot := memoryCall("remember", `{"text":"scratch","where":"task"}`)
	d.hears(d.request(d.ana, d.dm, "done", jot), "done ended ok")
	d.request(d.ana, d.dm, "stopped", jot, memoryCall("remember", `{"text":"waits","where":"global"}`))
	d.card("waits")
	if d.queryText(count)[0] != "1" {
		t.Error("only the open run should have its note")
	}
	d.ask(d.ana, d.dm, "/stop", "")
	if d.knows(d.ana, d.dm, "after", "scratch") || d.queryText(count)[0] != "0" {
		t.Error("a note outlived its run")
	}
}

var linkCode = regexp.MustCompile(`link (\w+-\w+)`)

// askToLink returns the card in each DM.
func (r *rig) askToLink(a, b chat.User) (first, second chattest.Sent) {
	r.t.Helper()
	offer := r.ask(a, r.DM(a), "/link", "Within")
	second = r.ask(b, r.DM(b), "/link "+linkCode.FindStringSubmatch(offer.Text)[1], "accounts yours")
	return r.wait("the first card", func(s chattest.Sent) bool {
		return s.At.After(offer.At) && s.Place.Channel == offer.Place.Channel && len(s.Buttons) > 0
	}), second
}

func TestALinkNeedsBothSidesAndSharesOnlyTheProfile(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, platform chat.Platform) {
		d, _ := memoryDesk(t, platform, noSettings)
		bens := d.DM(d.ben)
		d.ask(d.ana, d.dm, "remember: no nuts", "Noted")
		code := linkCode.FindStringSubmatch(d.ask(d.ana, d.dm, "/link", "Within").Text)[1]
		d.ask(d.ben, d.group, "/link "+code, "direct message only")
		d.ask(d.ben, bens, "/link "+code, "does not work")

		hers, his := d.askToLink(d.ana, d.ben)
		d.Click(d.ben, his, "Link")
		d.shows(his, "yet to confirm", 2)
		if d.Click(d.ben, his, "Link"); d.knows(d.ben, bens, "early", "no nuts") {
			t.Error("one side was enough")
		}
		d.Click(d.ana, hers, "Link")
		d.shows(his, "Linked", 0)
		if !d.knows(d.ben, bens, "linked", "no nuts") {
			t.Error("the profile is not shared")
		}
		d.ask(d.ben, bens, "/grant tickets.get", "Only an admin")
		d.ask(d.ana, d.dm, "/link off", "Unlinked")
		if d.knows(d.ben, bens, "unlinked", "no nuts") {
			t.Error("the profile is still shared")
		}
	})
}

func TestATaintedNoteSaysSoAndGivesWayToACleanOne(t *testing.T) {
	t.Parallel()
	d, _ := memoryDesk(t, chat.Telegram, noSettings)
	note := memoryCall("remember", `{"text":"Ana avoids nuts"}`)
	if !d.knows(d.ana, d.dm, "read", "until a person confirms", ticketCall("tickets_get", "/1"), note) {
		t.Error("the model was not told that its note will not be recalled")
	}
	d.ask(d.ana, d.dm, "/new", "afresh")
	d.hears(d.request(d.ana, d.dm, "again", note), "again ended ok")
	d.ask(d.ana, d.dm, "/new", "afresh")
	if !d.knows(d.ana, d.dm, "dinner", "avoids nuts") {
		t.Error("the clean note was taken for a duplicate")
	}
	d.ask(d.ana, d.dm, "/whoami", "for this channel: 1")
}

func TestErasureReachesImportedLinesLinkCodesAndTombstones(t *testing.T) {
	t.Parallel()
	d, _ := memoryDesk(t, chat.Telegram, noSettings)
	dm := d.DM(d.ben)
	d.ask(d.ben, dm, "remember: my cat is Tom", "Noted")
	d.ask(d.ben, dm, "/forget cat", "Forgotten")
	d.ask(d.ben, dm, "/link", "minutes")
	d.cli(d.importLines("telegram:"+d.group.Channel, `{"text":"I am ill","author":"Ben"}`, `{"text":"I am well","author":"Ana"}`)...)
	d.cli("person", "erase", "ben", "--yes")
	left := d.queryText(`SELECT text FROM memories UNION ALL SELECT digest FROM link_codes UNION ALL SELECT digest FROM memory_tombstones`)
	if !slices.Equal(left, []string{"I am well"}) {
		t.Errorf("left are %q", left)
	}
}
