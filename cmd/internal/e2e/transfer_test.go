package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"deputy/core/chat"
	"deputy/memory"
	"deputy/storage"
)

const movingPassphrase = "a long way from home\n"

// newHome is a desk whose config has the resources of a bot that moves, and then the text.
func newHome(t *testing.T) (*desk, func(text string)) {
	d := newDesk(t, chat.Telegram)
	return d, func(text string) {
		d.writeConfig(d.connections() + fmt.Sprintf(`resources:
  tickets: {type: http, base_url: %[1]q, credential: tickets-token}
  payroll: {type: http, base_url: %[1]q, credential: payroll-token}
`, d.api.URL) + text)
	}
}

// fed runs a command with an input. It must print the text, and succeed or fail as wanted.
func (r *rig) fed(succeeds bool, want, input string, args ...string) string {
	r.t.Helper()
	output, err := r.feed(input, args...)
	if (err == nil) != succeeds || !strings.Contains(output, want) {
		r.t.Fatalf("deputy %v: %v, %s; want %q", args, err, output, want)
	}
	return output
}

// withMemoryOfOps works on the store, and fails the test on any error that work passes to check.
func (d *desk) withMemoryOfOps(work func(tx *storage.Tx, bot storage.BotID, check func(any, error))) {
	store, err := storage.Open(d.t.Context(), d.database)
	if err != nil {
		d.t.Fatal(err)
	}
	defer store.Close()
	check := func(_ any, err error) {
		if d.t.Helper(); err != nil {
			d.t.Fatal(err)
		}
	}
	check(nil, store.Do(d.t.Context(), func(tx *storage.Tx) error {
		bot, err := tx.BotNamed("ops")
		if err == nil {
			work(tx, bot.ID, check)
		}
		return err
	}))
}

// portableMemory shows all entries and tombstones without the ids of one database.
func (d *desk) portableMemory() []string {
	return d.queryText(`WITH p AS (SELECT id, kind || ' ' || CASE kind
			WHEN 'channel' THEN (SELECT address FROM channels WHERE id::text = key)
			WHEN 'person' THEN (SELECT account FROM account_holders WHERE id::text = key) ELSE key END AS name FROM memory_partitions)
		SELECT row(p.name, text, topic, source, author_name, (SELECT account FROM account_holders WHERE id = author_id), (SELECT address FROM channels WHERE id = channel_id),
			outside, local_only, pinned, confirmed, expires_at, created_at, (SELECT created_at FROM memories WHERE id = m.superseded_by))::text
		FROM memories m JOIN p ON p.id = partition_id
		UNION ALL SELECT row(p.name, digest, terms)::text FROM memory_tombstones JOIN p ON p.id = partition_id ORDER BY 1`)
}

func unzipped(t *testing.T, data []byte) string {
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	text, _ := io.ReadAll(reader)
	return string(text)
}

func TestTransferMovesABotAndGivesItNoMore(t *testing.T) {
	t.Parallel()
	const token = "moving-canary-51c07e"
	from, declareFrom := newHome(t)
	declareFrom(fmt.Sprintf(`people:
  ana: {accounts: [%s], admin: true}
  ben: {accounts: [%s], grants: [tickets.get]}
bots:
  ops:
    holder: ana
    persona: "Say \"$${this}\": \n# twice"
    budget: {tokens_per_day: 900000, tokens_per_run: unlimited}
    grants: [tickets.get, tickets.delete, {tool: tickets.post, where: {path: "/a/**"}, expires: 30m, self_approval: false}]
channels:
  %s: {members: [ana], grants: ["*"]}
  "telegram:-7": {grants: [tickets.get]}
`, from.id(from.ana.ID), from.id(from.ben.ID), from.id(from.dm.Channel)))
	from.fed(true, "Stored", token, "secret", "set", "tickets-token")
	from.fed(true, "Stored", "not-the-bots-to-take", "secret", "set", "payroll-token")
	p := from.start()
	group := "telegram:" + from.group.Channel
	from.cli("revoke", "--bot", "ops", "tickets.delete")
	from.cli("revoke", "--channel", "telegram:-7", "tickets.get")
	from.cli("disable", "telegram:-7")
	from.cli("unpair", "telegram:"+from.ben.ID)
	from.cli("grant", "--bot", "ops", "tickets.put")
	from.cli("enable", group, "--tools", "none")
	from.cli("grant", "--channel", group, "tickets.get")
	from.ask(from.ana, from.dm, "/remember the kiwi tree is in the yard", "")
	from.ask(from.ana, from.dm, "kiwi", "kiwi ended")
	offered := from.model.Requests()[0].ToolNames()
	p.end(syscall.SIGTERM)
	from.withMemoryOfOps(func(tx *storage.Tx, bot storage.BotID, check func(any, error)) {
		ben, err := tx.Person(chat.Account("telegram:" + from.ben.ID))
		check(nil, err)
		at := time.Now().Add(-time.Hour)
		note := func(text string) *storage.Memory {
			at = at.Add(time.Second)
			return &storage.Memory{Text: text, Source: storage.FromPerson, CreatedAt: at, Labels: storage.Labels{AuthorID: ben.ID}}
		}
		profile, tea, coffee, gone := storage.PersonPartition(bot, ben.ID), note("drinks tea"), note("drinks coffee"), note("owns a boat")
		tea.Pinned = true
		check(memory.Add(tx, profile, tea, gone))
		check(nil, memory.Supersede(tx, profile, tea.ID, coffee))
		check(nil, memory.Supersede(tx, profile, coffee.ID, note("drinks tea")))
		check(memory.Forget(tx, profile, gone.ID))
		read := note("the API is slow")
		read.Outside, read.LocalOnly, read.ExpiresAt = "tickets.get", true, time.Now().Add(time.Hour)
		check(memory.Add(tx, storage.ResourcePartition(bot, "tickets"), read))
		var many []*storage.Memory
		for i := range 1100 {
			many = append(many, note(fmt.Sprint("shelf ", i)))
		}
		check(memory.Add(tx, storage.GlobalPartition(bot), many...))
	})

	file, bare := filepath.Join(from.dir, "ops.bot"), filepath.Join(from.dir, "bare.bot")
	from.fed(false, "at least 12", "short", "export", "ops", file, "--secrets")
	from.fed(true, "secrets: 1", movingPassphrase, "export", "ops", file, "--secrets")
	from.fed(false, "exists", "", "export", "ops", file)
	from.fed(true, "secrets: 0", "", "export", "ops", bare)
	data, _ := os.ReadFile(file)
	if info, _ := os.Stat(file); info.Mode().Perm() != 0o600 || strings.Contains(unzipped(t, data), token) {
		t.Errorf("the file has the mode %v, or holds the secret", info.Mode())
	}

	to, declareTo := newHome(t)
	declareTo("")
	_, snippet, _ := strings.Cut(to.fed(false, "does not declare", "", "import", file), "\n\n")
	// Another bot, person and channel give the target other ids.
	snippet = strings.NewReplacer("people:\n", "people:\n  abe: {accounts: [\"telegram:1\"]}\n", "bots:\n", "bots:\n  aide: {}\n",
		"channels:\n", "channels:\n  \"telegram:-1\": {bot: aide}\n").Replace(snippet)
	for _, wider := range [][3]string{
		{`, where: {"path": ["/a/**"]}`, "", "has the grant"},
		{`members: ["ana"]`, "members: [everyone]", "other members"},
		{"900000", "900001", "budget"},
		{"    grants:\n      - {tool: \"tickets.get\"}\nbots", "bots", "grants of their own"},
	} {
		declareTo(strings.Replace(snippet, wider[0], wider[1], 1))
		to.fed(false, wider[2], "", "import", bare)
	}
	// The source's own config would do too, though it declares what was revoked.
	declareTo(strings.Replace(snippet, `      - {tool: "tickets.post"`, "      - tickets.delete\n      - {tool: \"tickets.post\"", 1) +
		`  "telegram:-7": {bot: ops, grants: [tickets.get]}`)
	var newer bytes.Buffer
	zipped := gzip.NewWriter(&newer)
	fmt.Fprint(zipped, strings.Replace(unzipped(t, data), `"version":1`, `"version":2`, 1))
	_ = zipped.Close()
	flipped := slices.Clone(data)
	flipped[len(data)/2] ^= 1
	for want, bad := range map[string][]byte{"newer Deputy": newer.Bytes(), "damaged": flipped, "is damaged": data[:len(data)-3], "not written by": nil} {
		_ = os.WriteFile(filepath.Join(to.dir, "bad.bot"), bad, 0o600)
		to.fed(false, want, movingPassphrase, "import", "bad.bot")
	}
	to.fed(false, "passphrase is wrong", "not the passphrase", "import", file)
	to.fed(true, "Stored", "another-token", "secret", "set", "tickets-token")
	to.fed(false, "--replace-secrets", movingPassphrase, "import", file)
	if left := to.queryText(`SELECT name FROM bots UNION ALL SELECT digest FROM grants UNION ALL SELECT id FROM identities`); len(left) > 0 {
		t.Fatalf("refused imports left %q", left)
	}
	to.fed(true, "secrets: 1", movingPassphrase, "import", file, "--replace-secrets")
	to.fed(true, "entries: 0; secrets: 0", movingPassphrase, "import", file)
	if got, want := to.portableMemory(), from.portableMemory(); !slices.Equal(got, want) || len(want) < 1106 {
		t.Errorf("of %d rows of memory %d arrived, and these differ: %q", len(want), len(got), slices.DeleteFunc(got, func(row string) bool { return slices.Contains(want, row) }))
	}
	if was, is := from.identityOf("ops"), to.identityOf("ops"); is.ID != was.ID || is.Key == was.Key || is.State != "active" || !slices.Equal(is.Scope, was.Scope) {
		t.Errorf("the identity %+v became %+v", was, is)
	}

	if kept := to.queryText(`SELECT address FROM channels c JOIN grants g ON g.channel_id = c.id WHERE disabled AND revoked
		UNION ALL SELECT account FROM accounts WHERE standing = 'blocked'`); !slices.Equal(kept, []string{"telegram:-7", "telegram:" + to.ben.ID}) {
		t.Errorf("of what was disabled and unpaired, %q arrived", kept)
	}

	to.start()
	to.ask(to.ana, to.dm, "kiwi", "kiwi ended")
	mustHold(t, to.latestPrompt(), "in the yard", "${this}")
	if got := to.model.Requests()[0].ToolNames(); !slices.Equal(got, offered) || !slices.Contains(got, "tickets_put") || slices.Contains(got, "tickets_delete") {
		t.Errorf("the bot had %v, and has %v", offered, got)
	}
	to.ask(to.ana, to.group, "/run tickets.get path=/moved", "Bearer [credential]")
	if got := to.queryText(`SELECT name FROM secrets`); len(got) != 1 || to.storedSecret() != token {
		t.Errorf("the target has the secrets %q, or another value", got)
	}

	to.cli("revoke", "--bot", "ops", "tickets.put")
	to.fed(true, "entries: 0", "", "import", file, "--no-secrets")
	if scope := to.identityOf("ops").Scope; slices.Contains(scope, "tickets.put") {
		t.Errorf("importing again brought a revoked grant back: %v", scope)
	}
	from.cli("identity", "revoke", "ops")
	from.cli("export", "ops", "revoked.bot")
	to.fed(true, "revoked", "", "import", filepath.Join(from.dir, "revoked.bot"))
	to.fed(true, "revoked", "", "import", bare)
	to.ask(to.ana, to.dm, "hello", "has been revoked")
	from.auditedIdentity("exported")
	to.auditedIdentity("imported")
}

// storedSecret opens the first secret with the rig's own keys.
func (d *desk) storedSecret() string {
	store, err := storage.Open(d.t.Context(), d.database)
	if err != nil {
		d.t.Fatal(err)
	}
	defer store.Close()
	store.UseKeys(filepath.Join(d.dir, "data", "keys"), nil)
	secrets, err := storage.Get(d.t.Context(), store, (*storage.Tx).Secrets)
	if err != nil {
		d.t.Fatal(err)
	}
	value, err := store.Unseal(secrets[0])
	if err != nil {
		d.t.Fatal(err)
	}
	return string(value)
}
