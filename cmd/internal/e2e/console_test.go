package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"deputy/adapters/chattest"
	"deputy/adapters/console"
	"deputy/adapters/slack/slacktest"
	"deputy/core/chat"
)

func TestConsoleLinkFromADM(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, platform chat.Platform) {
		r := newRig(t, platform, echo)
		dm, group := r.DM(r.ben), r.Group("ops", r.ana, r.ben)
		r.configure("channels:\n  %s: {}\n  %s: {}\n", r.id(dm.Channel), r.id(group.Channel))
		node := r.start() // With no listen, the port opens on demand.
		if refusal := r.ask(r.ben, group, "/console", "direct message"); signInLink.MatchString(refusal.Raw) {
			t.Fatal("a group was given a link")
		}
		sent := r.ask(r.ben, dm, "/console", "works once")
		link := signInLink.FindString(sent.Text)
		base, _, _ := strings.Cut(link, "/console/")
		_, key, _ := strings.Cut(link, "#")
		if sent.Unfurled || key == "" {
			t.Fatalf("the link was sent as %+v", sent)
		}

		// A scanner opens it, and ben quotes and pastes it.
		newTab(t, base).get("signin#"+key).holds(t, "Sign in").lacks(t, "Sign out")
		r.Say(chattest.Speech{From: r.ben, Place: dm, Text: "is this safe " + link + " really", ReplyTo: sent.ID})
		r.wait("the answer", func(s chattest.Sent) bool { return strings.Contains(s.Text, "really") })
		b := newTab(t, base)
		b.post("signin", "link", link).holds(t, "Sign out", "Member")
		newTab(t, base).post("signin", "link", link).holds(t, "has been used").lacks(t, "Sign out")

		secret, _, _ := strings.Cut(strings.TrimPrefix(key, chat.SignInMark), ".")
		kept := r.queryText(`SELECT query_to_xml(format('SELECT t::text FROM %I t', tablename), false, false, '')::text FROM pg_tables WHERE schemaname = 'public'`)
		if strings.Contains(strings.Join(kept, "")+node.output()+fmt.Sprint(r.model.Requests()), secret) {
			t.Error("the key is in the database, the log or a request to the model")
		}

		r.ask(r.ben, dm, "/console off", "signed out")
		b.get("").lacks(t, "Sign out")
		b.post("signin", "link", r.link()).holds(t, "Sign out", "Admin")
		r.queryText(`UPDATE console_keys SET expires_at = now() RETURNING account`)
		b.get("").lacks(t, "Sign out")
	})
}

func TestConsoleBehindAProxy(t *testing.T) {
	t.Parallel()
	r := newRig(t, chat.Telegram, echo)
	r.configure("listen: 127.0.0.1:0\nconsole_url: https://Deputy.example.com/\n")
	node := r.start()
	b, link := newTab(t, node.expect(`Listening on (\S+)\n`)[1]), r.link()
	b.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	if !strings.HasPrefix(link, "https://deputy.example.com/console/signin#") {
		t.Fatalf("the link is %q", link)
	}
	try := func(host, origin string, want int) webPage {
		request := b.request(http.MethodPost, "signin", "link", link)
		request.Host = host
		request.Header.Set("Origin", origin)
		got := b.do(request)
		if got.status != want {
			t.Errorf("to %s from %s: %d, want %d", host, origin, got.status, want)
		}
		return got
	}
	try("rebound.example.net", "http://rebound.example.net", http.StatusMisdirectedRequest)
	try("deputy.example.com", "https://elsewhere.example.net", http.StatusForbidden)
	cookie, err := http.ParseSetCookie(try("127.0.0.1:8787", "https://deputy.example.com", http.StatusSeeOther).header.Get("Set-Cookie"))
	if err != nil || cookie.Name != "__Host-deputy" || !cookie.Secure || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode {
		t.Errorf("the cookie is %v, %v", cookie, err)
	}
	node.end(syscall.SIGTERM)
	if output, err := r.command("console").CombinedOutput(); err == nil || !strings.Contains(string(output), "none is running") {
		t.Errorf("with no gateway: %v, %s", err, output)
	}
}

func TestConsoleWithNoConfig(t *testing.T) {
	t.Parallel()
	r := newRig(t, chat.Telegram, echo)
	cmd := r.command()
	if _, err := cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	launch(t, cmd).expect("deputy console")
	r.untilRow(`SELECT FROM nodes`)
	link := r.link()
	base, _, _ := strings.Cut(link, "/console/")
	b := newTab(t, base)
	b.post("signin", "link", link).holds(t, "Admin", "terminal", "Nothing is waiting", "No runs to show")
	for _, route := range console.New(nil, "").Routes() {
		if route.Method == http.MethodGet && !strings.Contains(route.Pattern, "{") && b.get(route.Pattern).status != http.StatusOK {
			t.Errorf("%s fails on an empty gateway", route.Pattern)
		}
	}
}

// Those who may decide only because of where they are, or of a group that they are in, may in the console too.
func TestConsoleApprovers(t *testing.T) {
	t.Parallel()
	for _, circle := range []string{"everyone", "group"} {
		d := newDesk(t, chat.Slack)
		if circle == "group" {
			circle = "[" + d.id(d.Server.(*slacktest.Server).UserGroup(d.ben)) + "]"
		}
		d.permit("tickets.*", "approvers: "+circle)
		d.open()
		card, link := d.propose(d.ana, d.group, "seven"), d.link("--as", "ben")
		base, _, _ := strings.Cut(link, "/console/")
		b := newTab(t, base)
		if b.post("signin", "link", link); circle == "everyone" {
			b.get("approvals").lacks(t, "/seven") // Nothing shows yet that he is in the channel.
			d.ask(d.ben, d.group, "/status", "Bot")
		}
		b.get("approvals").holds(t, "/seven", card.Buttons[0].ID).lacks(t, "Always allow")
		b.post("approvals/1", "button", card.Buttons[0].ID).holds(t, "is recorded")
		d.shows(card, "Approved by ben. Done", 0)
		d.effects("POST /seven")
	}
}

func TestConsole(t *testing.T) {
	t.Parallel()
	f := newFirm(t)
	f.ask(f.ben, f.incidents, markup, "Will do")
	f.ask(f.ben, f.incidents, "remember: "+markup, "Noted")
	walkConsole(t, f)
	consoleKeepsDMs(t, f)
	operateConsole(t, f)
}

// walkConsole asks for every route with things of incidents in its path, and with every field that any form takes.
func walkConsole(t *testing.T, f *firm) {
	shelf, note := f.note("db-7")
	card := f.one(`SELECT id FROM cards WHERE state = 'open' AND view::text LIKE '%4190%'`)
	values := map[string]string{
		"$": "", "request": "1", "name": "frame.css", "card": card, "run": f.runAbout("duplicate of"), "channel": f.channelID(f.incidents), "shelf": shelf, "note": note,
		"bot": f.one(`SELECT id FROM bots WHERE name = 'ops'`), "standing": f.one(`SELECT id FROM standing_approvals`),
		"lesson": f.one(`SELECT id FROM feedback`), "timer": f.one(`SELECT id FROM timers WHERE name = 'handover'`),
	}
	fields := []string{"button", f.deletion.Buttons[0].ID, "in", shelf, "name", "ops", "tool", "tickets.get", "mode", "deny", "do", "pause", "text", "changed"}
	forms := [][]string{nil, fields, append(slices.Clone(fields), "do", "forget", "channel", values["channel"], "layer", "bot")}
	state := func() string {
		return f.one(`SELECT concat((SELECT revision FROM workspaces WHERE name = 'default'), (SELECT count(*) FROM votes), (SELECT count(*) FROM feedback),
			(SELECT count(*) FROM standing_approvals), (SELECT string_agg(state, '' ORDER BY id) FROM runs), (SELECT string_agg(paused, '') FROM timers),
			(SELECT string_agg(text, '' ORDER BY id) FROM memories WHERE source = 'person'), (SELECT count(*) FROM audit WHERE workspace_id = 1 AND kind = 'console'))`)
	}
	foreign := []string{"incidents", "releases", "db-7", "4190", "4100", "checkout", "dentist", "handover", "metrics.get", "analyst", "postmortem"}
	everything := append([]string{"support", "helpdesk", "efund", "Portuguese", "cara", ">ana<"}, foreign...)
	admin, member, outsider := f.signIn(), f.signIn("--as", "cara"), f.signIn("--workspace", "sales")
	before, shown := state(), ""

	for _, route := range console.New(nil, "").Routes() {
		path := regexp.MustCompile(`\{.*?\}`).ReplaceAllStringFunc(route.Pattern, func(part string) string {
			value, ok := values[strings.Trim(part, "{}")]
			if !ok {
				t.Fatalf("give the walk a value for %s in %s", part, route.Pattern)
			}
			return value
		})
		if want := slices.Contains([]string{"signin", "assets/{name}"}, route.Pattern); route.Public != want {
			t.Errorf("%s %s is public: %v", route.Method, route.Pattern, route.Public)
		}
		for _, form := range forms {
			try := func(who string, b *tab, want int, more ...string) webPage {
				got := b.do(b.request(route.Method, path, append(slices.Clone(form), more...)...))
				if want != 0 && got.status != want || got.status >= 500 || !strings.HasPrefix(got.header.Get("Content-Security-Policy"), "default-src 'none'") {
					t.Errorf("%s %s %s: %d, want %d with a policy", who, route.Method, path, got.status, want)
				}
				return got
			}
			if route.Public {
				try("signed out", f.browser(), 0).lacks(t, "db-7", "Sign out")
				continue
			}
			try("signed out", f.browser(), http.StatusUnauthorized).lacks(t, everything...)
			if route.Method == http.MethodGet {
				shown += try("the admin", admin, http.StatusOK).lacks(t, "dentist", "Portuguese").body
			} else {
				try("the admin with another's token", admin, http.StatusForbidden, "csrf", member.csrf)
			}
			unseen := 0 // Any status will do for a page that is everyone's.
			if path != route.Pattern && path != "" {
				unseen = http.StatusNotFound
			}
			adminOnly := unseen
			if strings.HasPrefix(path, "audit") {
				adminOnly = http.StatusNotFound
			}
			if path != "signout" {
				try("a member", member, adminOnly).lacks(t, foreign...)
				try("another workspace's admin", outsider, unseen).lacks(t, everything...)
			}
		}
	}
	if after := state(); after != before {
		t.Errorf("the walk changed\n%s\nto\n%s", before, after)
	}
	// The same requests do show the admin what the others lacked.
	webPage{text: shown}.holds(t, slices.DeleteFunc(slices.Clone(foreign), func(s string) bool { return s == "dentist" })...).
		holds(t, "&lt;img src=x").lacks(t, "<img src=x", "<script>", " style=", "<style")
	member.get("").holds(t, "support", "still open")
	member.get("runs/"+f.runAbout("still open")+"/requests/2").holds(t, "still open", "tickets_get").lacks(t, foreign...).lacks(t, "a bot in a chat", "HTTP GET")
	member.get("approvals").holds(t, "/issues/977", "Someone else decides")
	member.post("signout").holds(t, "signed out")
	member.get("runs").lacks(t, "Sign out")
}

func consoleKeepsDMs(t *testing.T, f *firm) {
	admin, ben := f.signIn(), f.signIn("--as", "ben")
	shelf, note := f.note("dentist")
	dentist := "runs/" + f.runAbout("note to my dentist")
	for _, path := range []string{dentist, dentist + "/requests/1", "runs", "memory?episodes=1&in=" + shelf, "memory/" + shelf + "/" + note} {
		ben.get(path).holds(t, "dentist")
		admin.get(path).lacks(t, "dentist", "Okafor")
	}
	admin.post("memory/"+shelf+"/"+note, "do", "forget").holds(t, "Nothing here")

	// A holder has his own bot, and a member changes no grant, even in his own channel.
	ben.get("bots").holds(t, "analyst").lacks(t, "helpdesk")
	ben.post("bots/"+f.one(`SELECT id FROM bots WHERE name = 'analyst'`)+"/revoke", "name", "analyst").holds(t, "Only an admin")
	ben.post("permissions/"+f.channelID(f.incidents), "tool", "tickets.delete", "mode", "auto").holds(t, "Nothing here")
	ben.post("approvals/"+f.one(`SELECT id FROM cards WHERE state = 'open' AND view::text LIKE '%4190%'`), "button", f.deletion.Buttons[0].ID).holds(t, "not an approver")
	shelf, note = f.note("db-7")
	ben.post("memory/"+shelf+"/"+note, "do", "promote").holds(t, "holder or an admin")

	// The directory of the moment decides.
	cara := f.signIn("--as", "cara")
	cara.get("memory").holds(t, "support")
	f.cli("disable", "slack:"+f.support.Channel)
	cara.get("memory").holds(t, "Your profile").lacks(t, "support")
	f.cli("unpair", "cara")
	cara.get("memory").lacks(t, "Sign out")
}

func operateConsole(t *testing.T, f *firm) {
	b := f.signIn()
	b.get("").holds(t, "slack", "alerts", "Spend today", "Approval needed: tickets.delete")
	b.get("runs/"+f.runAbout("checkout slow")).holds(t, "The model was sent", "bots.delegate", "analyst", "metrics.get", "approved", "fell 40 s behind", "tokens in")
	b.get("schedules").holds(t, "Stand-up in five minutes", "91% full")

	card := "approvals/" + f.one(`SELECT id FROM cards WHERE state = 'open' AND view::text LIKE '%4190%'`)
	b.post(card, "button", f.deletion.Buttons[1].ID, "reason", "It has its own logs").holds(t, "is recorded").lacks(t, "4190")
	f.wait("the card's edit", func(s chattest.Sent) bool {
		return s.Edit && s.ID == f.deletion.ID && strings.Contains(s.Text, "Denied by ana") && strings.Contains(s.Text, "It has its own logs")
	})
	b.post(card, "button", f.deletion.Buttons[0].ID).holds(t, "already closed")

	f.mended.Store(true)
	failed := "runs/" + f.runAbout("postmortem")
	b.post(failed+"/retry").holds(t, "A new run")
	b.post(failed+"/retry").holds(t, "A later run")
	b.post("runs/"+f.runAbout("refund for")+"/cancel").holds(t, "Cancelled")
	f.said("Withdrawn. Nothing ran.")
	acted := f.runAbout("release notes")
	f.queryText(`UPDATE runs SET state = 'failed' WHERE id = ` + acted + ` RETURNING state`)
	b.post("runs/"+acted+"/retry").holds(t, "could do so twice")

	grants := "permissions/" + f.channelID(f.incidents)
	try := func(want ...string) {
		b.get(grants, "tool", "tickets.get", "arguments", "path=/admin/keys").holds(t, want...)
	}
	try("<b>auto</b>")
	b.post(grants, "tool", "tickets.get", "mode", "deny", "limits", "path=/admin/**").holds(t, "Granted")
	try("<b>deny</b>", "from the command")
	b.post(grants, "revoke", f.one(`SELECT max(id) FROM grants`)).holds(t, "Revoked")
	try("<b>auto</b>")
	b.post(grants, "tool", "nothing.such").holds(t, "Not granted")
	b.post("standing/"+f.one(`SELECT id FROM standing_approvals`)+"/revoke").holds(t, "None in force")
	b.post("learned/"+f.one(`SELECT id FROM feedback`)+"/undo").holds(t, "Undone", "Nothing yet")
	b.post("schedules/"+f.one(`SELECT id FROM timers WHERE name = 'handover'`), "do", "pause").holds(t, "Paused schedule", "Resume")

	shelf, note := f.note("never deploy")
	const episode = `SELECT id FROM memories WHERE source = 'episode' AND text LIKE '%error rate%'`
	f.untilRow(episode)
	b.get("memory/"+shelf+"/"+f.one(episode)).holds(t, "past conversation").lacks(t, "No message to show")
	b.get("memory", "in", shelf, "q", "deploying").holds(t, "never deploy").lacks(t, "db-7")
	b.post("memory/"+shelf+"/"+note, "do", "correct", "text", "No deploys after 15:00").holds(t, "Corrected", "after 15:00").lacks(t, "never deploy")
	_, note = f.note("after 15:00")
	b.get("memory/"+shelf+"/"+note).holds(t, "never deploy")
	b.post("memory/"+shelf+"/"+note, "do", "promote").holds(t, "All channels")
	b.post("memory/"+shelf+"/"+note, "do", "forget").holds(t, "Forgotten")
	if got := f.cli("memory", "list", "--global", "--channel", "incidents"); !strings.Contains(got, "after 15:00") {
		t.Errorf("the global memory holds %s", got)
	}

	f.Kick(f.incidents)
	f.cli("schedules", "try", "handover")
	f.untilRow(`SELECT FROM outbox WHERE state = 'failed'`)
	b.get("schedules").lacks(t, "Nothing has failed")

	bot := "bots/" + f.one(`SELECT id FROM bots WHERE name = 'ops'`)
	b.post(bot+"/pause").holds(t, "is paused", "because ops is")
	b.post(bot+"/pause", "resume", "1").holds(t, "no longer paused")
	b.post(bot+"/revoke", "name", "oops").holds(t, "Type the bot")
	b.post(bot+"/revoke", "name", "ops").holds(t, "analyst, ops", "identity reissue")

	b.get("audit", "tool", "tickets.delete", "since", "1d").holds(t, "It has its own logs").lacks(t, "4182")
	b.get("audit", "until", "2001-01-01").holds(t, "No rows match")
	b.get("audit", "since", "soon").holds(t, "neither a time")
	b.post("audit/verify").holds(t, "is intact")
	b.post("audit/export", "format", "csv", "kind", "console").holds(t, "id,seq,at", "signed in", "retried").lacks(t, "tickets")
	f.queryText(`UPDATE audit SET person_id = 99 WHERE workspace_id = 1 AND seq = 3 RETURNING kind`)
	b.post("audit/verify").holds(t, "(position 3)")
}
