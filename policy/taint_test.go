package policy_test

import (
	"testing"

	"deputy/policy"
)

func TestAfterOutsideContent(t *testing.T) {
	own := write
	own.Private = true
	for _, c := range []struct {
		chain   string
		tool    policy.Tool
		want    policy.Mode
		tainted bool
	}{
		{"*", read, policy.Auto, false},
		{"*", own, policy.Auto, false},
		{"*", write, policy.Ask, true},
		{"*", remove, policy.Ask, true},
		{"notes.delete auto", remove, policy.Ask, true},
		{"notes.delete auto_when.path=a | *", remove, policy.Auto, false},
		{"notes.delete auto auto_when.path=b", remove, policy.Ask, true},
		{"notes.delete auto when_tainted=auto | *", remove, policy.Auto, false},
		{"notes.delete auto; notes.delete path=b when_tainted=auto", remove, policy.Ask, true},
		{"notes.delete when_tainted=auto", remove, policy.Ask, false},
		{"notes.* when_tainted=auto", write, policy.Ask, true},
		{"* | notes.write when_tainted=auto auto_when.path=a", write, policy.Ask, true},
		{"notes.write when_tainted=auto | * deny", write, policy.Deny, false},
	} {
		d := chain(t, c.chain).DecideAfter("web.get", c.tool, args(t, `{"path":"a"}`))
		if d.Mode != c.want || (d.Tainted == "web.get") != c.tainted {
			t.Errorf("%q, %s: %+v", c.chain, c.tool.Name, d)
		}
	}
}
