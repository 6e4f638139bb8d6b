package policy_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/shlex"

	"deputy/policy"
)

var (
	byPath = map[string]policy.Kind{"path": policy.Path}
	read   = policy.Tool{Name: "notes.read", Effect: policy.Read, Kinds: byPath}
	write  = policy.Tool{Name: "notes.write", Effect: policy.Write, Kinds: byPath}
	remove = policy.Tool{Name: "notes.delete", Effect: policy.Risky, Kinds: byPath}
	run    = policy.Tool{Name: "prod.run", Kinds: map[string]policy.Kind{"host": policy.Text, "command": policy.Text, "n": policy.Number}}
	tools  = []policy.Tool{read, write, remove, run}
)

// grants reads grants in their typed form, separated by semicolons.
func grants(t testing.TB, text string) []policy.Grant {
	t.Helper()
	var all []policy.Grant
	for line := range strings.SplitSeq(text, ";") {
		words, err := shlex.Split(line)
		if err != nil {
			t.Fatal(err)
		}
		if len(words) == 0 {
			continue
		}
		grant, err := policy.ParseGrant(words)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, grant)
	}
	return all
}

// chain reads layers separated by bars, and numbers their rules from 1.
func chain(t testing.TB, text string) policy.Chain {
	t.Helper()
	var c policy.Chain
	var id int64
	for i, layer := range strings.Split(text, "|") {
		var rules []policy.Rule
		for _, grant := range grants(t, layer) {
			id++
			rules = append(rules, policy.Rule{ID: id, Grant: grant})
		}
		c = append(c, policy.NewLayer([]string{"bot", "channel", "person"}[i], rules))
	}
	return c
}

func args(t testing.TB, text string) (a policy.Args) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &a); err != nil {
		t.Fatal(err)
	}
	return a
}

func TestDecide(t *testing.T) {
	const prod = `prod.run host=10.0.1.* auto_when.command="cat *"`
	for _, c := range []struct {
		chain string
		tool  policy.Tool
		args  string
		want  string
	}{
		{"", read, `{}`, "deny bot 0"},
		{"* |", read, `{}`, "deny channel 0"},
		{"notes.*", read, `{}`, "auto bot 1"},
		{"notes.*", write, `{}`, "auto bot 1"},
		{"notes.* | *", remove, `{}`, "ask bot 1"},
		{"notes.*", run, `{}`, "deny bot 0"},
		{"*", run, `{}`, "ask bot 1"},
		{"notes.* auto", remove, `{}`, "ask bot 1"},
		{"notes.* auto_when.path=**", remove, `{"path":"a"}`, "ask bot 1"},
		{"* | notes.* ask auto_when.path=**", remove, `{"path":"a"}`, "ask bot 1"},
		{"notes.*; notes.delete auto | *", remove, `{}`, "auto bot 2"},
		{"notes.* | notes.delete auto", remove, `{}`, "ask bot 1"},
		{"notes.delete auto; notes.* ask", remove, `{}`, "ask bot 2"},
		{"notes.read auto; * ask; notes.r* deny", read, `{}`, "deny bot 3"},
		{"* | * | notes.read ask", read, `{}`, "ask person 3"},
		{"notes.write ask auto_when.path=drafts/**", write, `{"path":"drafts/a"}`, "auto bot 1"},
		{"notes.write ask auto_when.path=drafts/**", write, `{"path":"drafts/../a"}`, "ask bot 1"},
		{prod, run, `{"host":"10.0.1.5","command":"cat a"}`, "auto bot 1"},
		{prod, run, `{"host":"10.0.1.5","command":"rm a"}`, "ask bot 1"},
		{prod, run, `{"host":"10.0.1.5"}`, "ask bot 1"},
		{prod, run, `{"host":"10.0.2.5","command":"cat a"}`, "deny bot 0"},
		{"* path=a/**", read, `{}`, "deny bot 0"},
		{"* path=a/**", read, `{"path":["a/1","a/2"]}`, "auto bot 1"},
		{"* path=a/**", read, `{"path":["a/1","b/2"]}`, "deny bot 0"},
		{"* path=**", read, `{"path":[]}`, "deny bot 0"},
		{"*; * deny path=s/**", read, `{"path":"a"}`, "auto bot 1"},
		{"*; * deny path=s/**", read, `{"path":["a","/s/1"]}`, "deny bot 2"},
		{"*; * deny path=s/**", read, `{}`, "deny bot 2"},
		{"*; * deny path=s/**", read, `{"path":"../a"}`, "deny bot 2"},
		{"*; * ask path=s/**", read, `{"path":5}`, "ask bot 2"},
		{"* ask path=s/**", read, `{"path":5}`, "deny bot 0"},
		{"* host=*", read, `{"host":"a"}`, "deny bot 0"},
		{"*; * ask host=x", read, `{"host":"a"}`, "ask bot 2"},
		{"*; * deny host=x", read, `{"host":"a"}`, "deny bot 2"},
		{"*; * deny host=x path=s", read, `{"path":"a"}`, "auto bot 1"},
		{"*; prod.run n=ten", run, `{"n":1}`, "deny bot 2"},
		{"*; prod.run n=ten", read, `{}`, "auto bot 1"},
	} {
		d := chain(t, c.chain).Decide(c.tool, args(t, c.args))
		if got := fmt.Sprint(d.Mode, " ", d.Layer, " ", d.Rule); got != c.want || d.Reason == "" {
			t.Errorf("%q on %s %s = %s (%s), want %s", c.chain, c.tool.Name, c.args, got, d.Reason, c.want)
		}
	}
	for _, c := range []policy.Chain{nil, {nil}} {
		if c.Visible(read) || c.Decide(read, nil).Mode != policy.Deny {
			t.Errorf("%v does not deny", c)
		}
	}
}

func TestTermsComeFromAllMatchingGrants(t *testing.T) {
	c := chain(t, "notes.* expires=1h; * path=b expires=1m | * expires=30m; * path=a self_approval=false")
	if d := c.Decide(remove, args(t, `{"path":"a"}`)); d.Expires != 30*time.Minute || !d.NoSelfApproval {
		t.Errorf("a: %+v", d)
	}
	if d := c.Decide(remove, args(t, `{"path":"b"}`)); d.Expires != time.Minute || d.NoSelfApproval {
		t.Errorf("b: %+v", d)
	}
}

func TestWhatIsShown(t *testing.T) {
	for _, c := range []struct {
		chain          string
		tool           policy.Tool
		usual          policy.Mode
		limits, reason string
	}{
		{"notes.write", read, policy.Deny, "", "notes.read is not granted here."},
		{"*; * deny path=**", read, policy.Deny, "", "notes.read is not granted here."},
		{"*; * deny host=a", read, policy.Deny, "", "notes.read is not granted here."},
		{"* host=a", read, policy.Deny, "", "notes.read is not granted here."},
		{"*; * path=a", remove, policy.Ask, "", "notes.delete is a risky action, so it needs approval."},
		{"notes.delete auto_when.path=x", remove, policy.Ask, "", "notes.delete is granted and needs no approval."},
		{"*; notes.delete auto", remove, policy.Auto, "", "notes.delete is granted and needs no approval."},
		{"* | * ask", read, policy.Ask, "", "The channel's grants require approval for notes.read."},
		{"*; * ask path=x", read, policy.Auto, "", `The bot's grants require approval for notes.read if path matches "x".`},
		{
			"* path=a/** path=b; * deny path=a/s | * path=a/**", read, policy.Auto,
			`Allowed only if path matches "a/**" or "b"; and only if path matches "a/**"; refused if path matches "a/s".`,
			`notes.read cannot be used with these arguments: it is allowed only if path matches "a/**" or "b"; and only if path matches "a/**"; refused if path matches "a/s".`,
		},
		{
			"prod.run auto n=1..5 host=a", run, policy.Auto, `Allowed only if host matches "a" and n is in "1..5".`,
			`prod.run cannot be used with these arguments: it is allowed only if host matches "a" and n is in "1..5".`,
		},
	} {
		ch := chain(t, c.chain)
		usual, limits, reason := ch.Usual(c.tool), ch.Limits(c.tool), ch.Decide(c.tool, args(t, `{"path":"x"}`)).Reason
		if usual != c.usual || limits != c.limits || reason != c.reason || ch.Visible(c.tool) == (c.usual == policy.Deny) {
			t.Errorf("%q: %s, %q, %q", c.chain, usual, limits, reason)
		}
	}
	if limits := large("notes.read", "p%d/**").Limits(read); len(limits) > 400 {
		t.Errorf("limits of many grants take %d bytes", len(limits))
	}
}

func TestLayerKeepsItsOwnCopyAndFollowsTheTool(t *testing.T) {
	rules := []policy.Rule{{Grant: policy.Grant{Tool: "*", Where: policy.Constraints{"path": {"a*"}}}}}
	c := policy.Chain{policy.NewLayer("bot", rules)}
	rules[0].Where["path"][0] = "**"
	call := args(t, `{"path":"a/b"}`)
	redeclared := policy.Tool{Name: read.Name, Effect: policy.Read, Kinds: map[string]policy.Kind{"path": policy.Text}}
	if asPath, asText := c.Decide(read, call).Mode, c.Decide(redeclared, call).Mode; asPath != policy.Deny || asText != policy.Auto {
		t.Errorf("as a path %s, as text %s", asPath, asText)
	}
}

// large is a layer of 10,000 grants, each with its number in place of %d.
func large(tool, path string) policy.Chain {
	rules := make([]policy.Rule, 10_000)
	for i := range rules {
		number := strings.NewReplacer("%d", fmt.Sprint(i))
		rules[i] = policy.Rule{ID: int64(i + 1), Grant: policy.Grant{Tool: number.Replace(tool), Where: policy.Constraints{"path": {number.Replace(path)}}}}
	}
	return policy.Chain{policy.NewLayer("bot", rules)}
}

func BenchmarkDecide(b *testing.B) {
	tool := policy.Tool{Name: "r5000.write", Effect: policy.Write, Kinds: byPath}
	for _, c := range []struct {
		name, tool, path string
		want             policy.Mode
		outside          string
	}{
		{"many tools", "r%d.write", "p5000/a.md", policy.Auto, ""},
		{"many wildcards", "r%d.*", "p5000/a.md", policy.Auto, ""},
		{"one tool", tool.Name, "p5000/a.md", policy.Auto, ""},
		{"one tool refused", tool.Name, "other/a.md", policy.Deny, ""},
		{"one tool tainted", tool.Name, "p5000/a.md", policy.Ask, "web.get"},
	} {
		b.Run(c.name, func(b *testing.B) {
			chain, call := large(c.tool, "p%d/**"), args(b, `{"path":"`+c.path+`"}`)
			chain.Visible(tool)
			for b.Loop() {
				if d := chain.DecideAfter(c.outside, tool, call); d.Mode != c.want {
					b.Fatal(d)
				}
			}
		})
	}
}
