package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// manyChannels adds 50 groups and 10 DMs of ben's, each with a partition that is said to hold something.
const manyChannels = `WITH added AS (INSERT INTO channels (workspace_id, address, name, enabled)
		SELECT 1, 'slack:X' || i, 'extra' || i, (SELECT declared FROM channels WHERE id = %s) FROM generate_series(10, 69) i RETURNING *),
	spoken AS (INSERT INTO speakers SELECT 1, (SELECT account FROM account_holders WHERE name = 'ben' AND workspace_id = 1), id, true FROM added WHERE name >= 'extra60')
	INSERT INTO memory_partitions (workspace_id, bot_id, kind, key, entries) SELECT 1, (enabled->>'bot')::bigint, 'channel', id, 1 FROM added RETURNING key`

func TestConsoleWithManyChannels(t *testing.T) {
	t.Parallel()
	f := newFirm(t)
	f.queryText(fmt.Sprintf(manyChannels, f.channelID(f.support)))
	admin, member := f.signIn("--as", "ana"), f.signIn("--as", "cara")
	shelfOf := func(name string) string {
		return f.one(`SELECT concat(enabled->>'bot', '-channel-', id) FROM channels WHERE name = '` + name + `'`)
	}

	for path, want := range map[string]int{"permissions": 60, "memory": 50} {
		seen := map[string]bool{}
		for next := []string{"", ""}; next != nil; {
			page := admin.get(path + next[1])
			found := regexp.MustCompile(`title="slack:X\d+"|<bdi>extra\d+`).FindAllString(page.text, -1)
			if len(found) > 21 {
				t.Fatalf("%s lists %d channels at once", path, len(found))
			}
			for _, channel := range found {
				seen[channel] = true
			}
			next = regexp.MustCompile(`href="(\?[^"]+)">(?:<small>)?More channels`).FindStringSubmatch(page.text)
		}
		if len(seen) != want {
			t.Errorf("the pages of %s hold %d of the channels, want %d", path, len(seen), want)
		}
	}
	for _, path := range []string{"runs", "permissions", "memory"} {
		admin.get(path).holds(t, "Find a channel").lacks(t, "extra57")
		admin.get(path, "find", "EXTRA57").holds(t, "extra57").lacks(t, "extra56")
		admin.get(path, "find", markup).lacks(t, "extra")
		if page := member.get(path, "find", "X", "after", "9", "channel", strings.Split(shelfOf("extra57"), "-")[2]); strings.Contains(page.text, "extra") {
			t.Errorf("%s shows a member another's channel: %s", path, page.words())
		}
	}
	admin.get("bots").holds(t, "and more").lacks(t, "extra57")
	admin.get("runs", "channel", f.channelID(f.support)).holds(t, "Every channel", "support").lacks(t, "checkout slow")
	admin.get("permissions", "find", "ben").holds(t, "DM with ben").lacks(t, "extra")
	admin.get("memory", "in", shelfOf("extra57")).holds(t, "Search extra57")
	admin.get("memory", "in", shelfOf("extra65"), "find", "X6").lacks(t, "DM with ben", "extra6", "Search ")
	member.get("memory", "in", shelfOf("extra57")).lacks(t, "extra57")
}
