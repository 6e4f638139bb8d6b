//go:build linux

package main

import (
	"fmt"
	"time"

	"deputy/cmd/internal/harness"
)

// config shortens the model's time-out, so that its silence ends soon, and lifts the cap on notices, so that none waits
// for a digest. The zone is one whose day, and so whose budgets, began within the hour.
func (t *trial) config() string {
	platform := t.platform.Platform()
	var people, channels, sources, subscriptions, capabilities string
	for i, c := range t.talks {
		name, own := c.user.Name, ""
		switch {
		case i > 0 && t.talks[i-1].user == c.user:
			continue
		case c.thrifty:
			own = fmt.Sprintf(", budget: {tokens_per_day: %d}", t.limits[name])
		case c.sender != nil:
			here, aside := fmt.Sprintf(`"%s:%s"`, platform, c.place.Channel), fmt.Sprintf(`"%s:%s"`, platform, c.aside.Channel)
			own = ", notices_per_hour: 1000000"
			channels += fmt.Sprintf("  %s: {bot: second, grants: [\"*\"]}\n", aside)
			sources += fmt.Sprintf("  %s: {as: %[1]s, channel: %s, type: webhook, credential: \"${HOOK_TOKEN}\"}\n", name, here)
			capabilities += fmt.Sprintf("  %s: {as: %[1]s, channel: %s, grants: [ledger.post, vault.post]}\n", name, here)
			subscriptions += fmt.Sprintf("  %s: {as: %[1]s, channel: %s, from: %s, topic: work, where: {text: \"do c%dm*\"}, prompt: Do it.}\n", name, aside, here, c.number)
		}
		people += fmt.Sprintf("  %s: {accounts: [%q]%s}\n", name, platform.Account(c.user.ID), own)
	}
	return fmt.Sprintf(`database: ${DATABASE_URL}
listen: 127.0.0.1:0
timezone: Etc/GMT%+d
models:
  default: {base_url: %q, model: scripted, api_key: "${NODE}", timeout: 5s}
resources:
  ledger: {type: http, base_url: %[3]q, trusted: true}
  vault: {type: http, base_url: %[3]q, trusted: true}
topics:
  work: {schema: {properties: {text: {}}}}
bots:
  default:
    budget: {tokens_per_day: 1000000000000}
    grants:
      - ledger.get
      - {tool: ledger.post, mode: auto, when_tainted: auto, where: {path: ["/%s/*", "/%s/*"]}}
      - {tool: vault.post, mode: ask}
      - bots.delegate
      - events.publish
  second:
    budget: {tokens_per_day: 1000000000000}
    grants: [events.subscribe, {tool: ledger.post, mode: auto}]
channels:
  "%s:*": {bot: default, approvers: everyone, grants: ["*"]}
`, (time.Now().UTC().Hour()+11)%24-11, t.model.URL(), t.resource.URL, openArea, keptArea, platform) +
		channels + harness.Platforms(t.platform) + "people:\n" + people + "sources:\n" + sources + "subscriptions:\n" + subscriptions + "capabilities:\n" + capabilities
}
