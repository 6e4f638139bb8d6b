package policy_test

import (
	"encoding/json"
	"flag"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/shlex"
	"pgregory.net/rapid"

	"deputy/policy"
)

// Flags on the command line override these.
func init() {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "1000")
	_ = flag.Set("rapid.nofailfile", "true")
}

func pick[T any](t *rapid.T, from ...T) T { return rapid.SampledFrom(from).Draw(t, "pick") }

// sample has an argument of each kind, so that most drawn grants bear on it.
func sample(t *rapid.T) policy.Tool {
	kinds := map[string]policy.Kind{"path": policy.Path, "host": policy.Text, "n": policy.Number}
	delete(kinds, pick(t, "", "", "", "n"))
	return policy.Tool{Name: "notes.use", Effect: pick(t, policy.Read, policy.Write, policy.Risky, ""), Kinds: kinds, Private: pick(t, false, true)}
}

func constraints(t *rapid.T) policy.Constraints {
	all := policy.Constraints{}
	for range pick(t, 0, 0, 1, 1, 2) {
		one := pick(t, [2]string{"path", "a/**"}, [2]string{"path", "/a/b"}, [2]string{"path", "*/b"}, [2]string{"path", "**"},
			[2]string{"host", "x*"}, [2]string{"host", "y"}, [2]string{"n", "1..5"}, [2]string{"n", "7"})
		all[one[0]] = append(all[one[0]], one[1])
	}
	return all
}

func rules(t *rapid.T) []policy.Rule {
	all := make([]policy.Rule, pick(t, 2, 1, 3, 5, 0))
	for i := range all {
		all[i] = policy.Rule{ID: pick[int64](t, 0, 1, 2, 3), Grant: policy.Grant{
			Tool: pick(t, "notes.use", "*", "notes.*", "*.use", "other.use"), Mode: pick(t, "", policy.Auto, policy.Ask, "", policy.Deny),
			Where: constraints(t), AutoWhen: constraints(t), Expires: pick(t, 0, time.Minute, time.Hour), NoSelfApproval: pick(t, false, true),
			Approvals: pick(t, 0, 2, 3), WhenTainted: pick(t, "", policy.Auto),
		}}
	}
	return all
}

func layers(t *rapid.T) [][]policy.Rule {
	return rapid.SliceOfN(rapid.Custom(rules), 1, 2).Draw(t, "layers")
}

func link(layers ...[]policy.Rule) (c policy.Chain) {
	for _, rules := range layers {
		c = append(c, policy.NewLayer("layer", rules))
	}
	return c
}

func call(t *rapid.T) policy.Args {
	a := policy.Args{
		"path": pick(t, json.RawMessage(`"a/b"`), []byte(`"/a"`), []byte(`"c/b"`), []byte(`["a/b","c"]`), []byte(`"../a"`)),
		"host": pick(t, json.RawMessage(`"x1"`), []byte(`"y"`), []byte(`"z"`)),
		"n":    pick(t, json.RawMessage(`2`), []byte(`7.0`), []byte(`70`)),
	}
	delete(a, pick(t, "", "", "path", "n"))
	return a
}

func strictness(d policy.Decision) int {
	return slices.Index([]policy.Mode{policy.Auto, policy.Ask, policy.Deny}, d.Mode)
}

func source(t *rapid.T) string { return pick(t, "", "web.get") }

// looser reports whether a lets a call through more easily than b, in any respect.
func looser(a, b policy.Decision) bool {
	return a.Mode != policy.Deny && (strictness(a) < strictness(b) || a.Approvals < b.Approvals ||
		b.NoSelfApproval && !a.NoSelfApproval || b.Tainted != "" && a.Tainted == "")
}

func TestTaintNeverLoosens(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tool, a, c := sample(t), call(t), link(layers(t)...)
		clean, tainted := c.Decide(tool, a), c.DecideAfter("web.get", tool, a)
		if looser(tainted, clean) || clean.Tainted != "" || tainted.Mode != clean.Mode && (tainted.Mode != policy.Ask || tainted.Tainted != "web.get") {
			t.Fatal(clean, tainted)
		}
	})
}

func TestAChildNeverExceedsItsParent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tool, a, outside, parent := sample(t), call(t), source(t), policy.NewLayer(policy.BotLayer, rules(t))
		child := append(link(rules(t)), parent)
		if looser(child.DecideAfter(outside, tool, a), policy.Chain{parent}.DecideAfter(outside, tool, a)) {
			t.Fatal("widened")
		}
	})
}

func TestTheStrictestRulingIsTheDecision(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tool, a, c := sample(t), call(t), link(layers(t)...)
		rulings := c.Rulings(tool, a)
		ruling := rulings[policy.Strictest(rulings)]
		if d := c.Decide(tool, a); d.Mode != ruling.Mode || ruling.Rule != nil && d.Rule != ruling.Rule.ID {
			t.Fatal(d, ruling)
		}
	})
}

func TestAddingALayerNeverWidens(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tool, a, before := sample(t), call(t), link(layers(t)...)
		after, outside := append(slices.Clone(before), policy.NewLayer(pick(t, "channel", policy.BotLayer), rules(t))), source(t)
		if looser(after.DecideAfter(outside, tool, a), before.DecideAfter(outside, tool, a)) || after.Visible(tool) && !before.Visible(tool) {
			t.Fatal("widened")
		}
	})
}

func TestOrderNeverMatters(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tool, a, given, outside := sample(t), call(t), rules(t), source(t)
		one, other := link(given), link(rapid.Permutation(given).Draw(t, "shuffled"))
		if !reflect.DeepEqual(one.DecideAfter(outside, tool, a), other.DecideAfter(outside, tool, a)) || one.Limits(tool) != other.Limits(tool) || one.Usual(tool) != other.Usual(tool) {
			t.Fatal(one.Decide(tool, a), other.Decide(tool, a))
		}
	})
}

func TestAnyErrorDenies(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tool, all := sample(t), layers(t)
		faulty := pick(t, policy.Grant{Mode: "allow"}, policy.Grant{Approvals: -1}, policy.Grant{WhenTainted: "yes"},
			policy.Grant{Where: policy.Constraints{"path": {"a", "../b"}}},
			policy.Grant{Where: policy.Constraints{"host": {}}}, policy.Grant{AutoWhen: policy.Constraints{"path": {"[a"}}})
		faulty.Tool = pick(t, "*", tool.Name)
		i := rapid.IntRange(0, len(all)-1).Draw(t, "layer")
		all[i] = append(all[i], policy.Rule{Grant: faulty})
		if d := link(all...).DecideAfter(source(t), tool, call(t)); d.Mode != policy.Deny {
			t.Fatal(d)
		}
	})
}

func TestInvisibleIsDeniedAndNoOtherToolIsNamed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tool, c := sample(t), link(layers(t)...)
		d := c.Decide(tool, call(t))
		if !c.Visible(tool) && d.Mode != policy.Deny || strings.Contains(d.Reason+c.Limits(tool), "other.use") {
			t.Fatal(d)
		}
	})
}

// A list is never looked up by prefix, so [v, v] shows what the answer for v is without the index.
func TestTheIndexMissesNoGrant(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tool, c, single := sample(t), link(rules(t)), call(t)
		doubled := maps.Clone(single)
		for name, v := range single {
			if v[0] != '[' {
				doubled[name] = []byte("[" + string(v) + "," + string(v) + "]")
			}
		}
		if !reflect.DeepEqual(c.Decide(tool, single), c.Decide(tool, doubled)) {
			t.Fatal(c.Decide(tool, single), c.Decide(tool, doubled))
		}
	})
}

func TestAGrantReadsBackAsWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		patterns := rapid.SliceOfN(rapid.StringOf(rapid.RuneFrom([]rune("a*= \"'\\#\né"))), 1, 2)
		grant := policy.Grant{
			Tool: "a.*", Mode: pick(t, "", policy.Ask), NoSelfApproval: pick(t, false, true),
			Expires:  pick(t, 0, 10*time.Second, 10*time.Minute, time.Hour+time.Second, 20*time.Hour, time.Millisecond),
			Where:    policy.Constraints{pick(t, "path", "mode", "auto_when.x"): patterns.Draw(t, "where")},
			AutoWhen: policy.Constraints{"expires": patterns.Draw(t, "auto_when")},
		}
		words, _ := shlex.Split(grant.String())
		if back, err := policy.ParseGrant(words); err != nil || !reflect.DeepEqual(back, grant) {
			t.Fatal(grant, back, err)
		}
	})
}
