package config_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"deputy/core/host"
	"deputy/policy"
)

func init() {
	faulty["budgets"] = `
retention: {messages: 1d, audit: forever} #! at least 2d
models:
  default: {model: a, api_key: k}
  own: {model: b, base_url: "http://localhost", local: true}
  priced: {model: c, api_key: k, price: {input: 1}} #! has no output
people:
  ana:
    budget:
      tokens_per_day: 1,000   #! has a comma
      tokens_per_month: 1.000 #! has a dot
      tokens_per_run: 0       #! write unlimited
      cost_per_day: $5        #! the model "default", which has no price
      cost_per_month: unlimited
      cost_per_run: -1        #! an amount of money
  ben: {budget: {tokens_per_day: 1,000}} #! has a comma
  kim: {budget: {tokens_per_day: 1.5}}   #! a whole number
  lee: {budget: {tokens_per_day: 999999999999B}} #! too large
`
	faulty["parents"] = `
resources: {notes: {type: files}}
bots:
  child:
    parent: elder
    grants: [notes.read, notes.write] #! the parent's grants never let
  elder: {grants: [notes.read]}
  a: {parent: b}
  b: {parent: a}        #! would descend from itself
  self: {parent: self}  #! would descend from itself
  lost: {parent: eldr}  #! did you mean "elder"?
  job: {grants: [{tool: "notes.*", when_tainted: auto}]} #! name the tool in full
`
	faulty["one chat on two accounts"] = `
models: {default: {model: a, base_url: "http://localhost", local: true}}
platforms: {telegram: {token: a}, desk: {type: telegram, token: b}, discord: {token: c}}
channels:
  telegram:1: {local_only: true} #! "desk:1" can be the same chat
  desk:1: {}
  telegram:2: {local_only: true} #! "desk:*" can be the same chat
  desk:*: {}
  telegram:3: {local_only: true}
  desk:3: {local_only: true}
  discord:3: {}
`
	faulty["a local wildcard"] = `
models: {default: {model: a, base_url: "http://localhost", local: true}}
platforms: {telegram: {token: a}, desk: {type: telegram, token: b}}
channels:
  telegram:*: {local_only: true} #! "desk:1" can be the same chat
  desk:1: {}
  telegram:2: {}
  desk:2: {}
`
	faulty["workspaces"] = `
models: {default: {model: a, base_url: "http://localhost", local: true}}
platforms: {telegram: {token: a}}
people: {ana: {}}
resources: {notes: {type: files, root: notes}}
channels:
  desk:1: {}   #! a platform of the workspace sales
  telegram:7: {local_only: true}
workspaces:
  default: {}  #! the top level of the file
  ../x: {}     #! cannot be a workspace's name
  sales:
    listen: ":80" #! move it to the top level
    platforms:
      telegram: {token: b}             #! has an entry named "telegram" too
      desk: {type: telegram, token: a} #! the same token
    resources:
      inner: {type: files, root: notes/sales} #! overlaps a folder of the workspace default
    bots:
      ops:
        holder: ana          #! is not under people
        grants: [notes.read] #! no tool matches
    channels:
      desk:7: {}             #! local_only in just one
  legal:
    channels:
      telegram:1: {}         #! a platform of the workspace default
`
}

func TestNumbersAreReadAsPeopleWriteThem(t *testing.T) {
	c := load(t, source(t, `
retention: {messages: 30d, runs: 48h}
models: {default: {model: a, api_key: k, price: {input: $1.25, cached_input: 0.125, output: 10}}}
bots:
  child: {parent: elder, budget: {tokens_per_day: 2_000_000, tokens_per_month: 1.5M, tokens_per_run: 500k}}
  elder: {budget: {tokens_per_day: unlimited, cost_per_day: $5, cost_per_month: 1k, cost_per_run: 0.25}}
`, nil))
	equal(t, c.Bots["child"].Budget, policy.Budget{Day: policy.Amount{Tokens: 2e6}, Month: policy.Amount{Tokens: 1.5e6}, Run: policy.Amount{Tokens: 5e5}})
	equal(t, c.Bots["elder"].Budget, policy.Budget{Day: policy.Amount{Tokens: policy.Unlimited, Cost: 5e6}, Month: policy.Amount{Cost: 1e9}, Run: policy.Amount{Cost: 25e4}})
	equal(t, *c.Models["default"].Price, policy.Price{Input: 125e4, CachedInput: 125e3, Output: 1e7})
	equal(t, c.Retention, host.Retention{Messages: 720 * time.Hour, Runs: 48 * time.Hour})
	equal(t, []string{c.DefaultBot, c.Bots["child"].Parent}, []string{"child", "elder"})
}

func TestADigestFollowsSettingsAndNotSecretsOrNodes(t *testing.T) {
	const text = `resources: {api: {type: http, base_url: "https://a.example/v1", credential: "${A}", header: X-Key}, notes: {type: files, root: notes}}`
	digests := func(text, secret string) map[string]string {
		return load(t, source(t, text, env{"A": secret, "B": secret})).Digests
	}
	first := digests(text, "first-secret")
	equal(t, digests(text, "second-secret"), first)
	for _, change := range [][3]string{{"api", "a.example", "b.example"}, {"api", "v1", "v2"}, {"api", "{A}", "{B}"}, {"api", "X-Key", "X-Token"}, {"notes", "root: notes", "root: other"}} {
		if digests(strings.Replace(text, change[1], change[2], 1), "first-secret")[change[0]] == first[change[0]] {
			t.Errorf("the digest missed the change %q", change)
		}
	}
}

func TestAWorkspaceInheritsModelsAndNoAccounts(t *testing.T) {
	from := source(t, `
timezone: Asia/Tokyo
transcription: {model: whisper-1, api_key: k}
workspaces:
  sales:
  legal: {timezone: UTC, models: {own: {model: b, base_url: "http://localhost"}}}
`, env{"OPENAI_API_KEY": "k", "TELEGRAM_BOT_TOKEN": "t"})
	c := load(t, from)
	sales, legal := c.All()[1], c.All()[2]
	equal(t, sales.Models, c.Models)
	equal(t, []int{len(c.Platforms), len(sales.Platforms), len(legal.Models)}, []int{1, 0, 1})
	equal(t, []string{sales.Timezone.String(), legal.Timezone.String(), legal.Bots["default"].Model}, []string{"Asia/Tokyo", "UTC", "own"})
	equal(t, []bool{sales.Transcription != nil, legal.Transcription != nil}, []bool{true, false})
	equal(t, sales.Resources["files"].Root, filepath.Join(from.DataDir, "files", "@sales", "files"))
	if _, err := c.In("sale"); err == nil || !strings.Contains(err.Error(), `did you mean "sales"?`) {
		t.Errorf("got %v", err)
	}
}
