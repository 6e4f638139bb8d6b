package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"deputy/policy"
)

func TestLint(t *testing.T) {
	for _, c := range []struct{ above, grants, field, message string }{
		{"", `prod.run host=10.0.1.* auto_when.command="cat /var/log/*"; notes.* path=/issues/**; notes.delete deny`, "", ""},
		{"", "notes.* auto; * path=a; notes.write ask path=b; prod.run ask auto_when.n=1", "", ""},
		{"notes.read path=a/**", "*; notes.*; notes.read path=a/b/*; prod.run deny", "", ""},
		{"prod.run", "*; * auto_when.host=a mode=deny", "1 [auto_when]", "no effect on a deny"},
		{"", "prod.run auto when_tainted=auto approvals=2", "", ""},
		{"notes.*", "notes.write ask auto_when.path=a approvals=2", "", ""},
		{"", "notes.* when_tainted=auto", "0 [when_tainted]", "names the tool in full"},
		{"", "prod.run deny when_tainted=auto", "0 [when_tainted]", "no effect on a deny"},
		{"prod.run", "prod.run when_tainted=auto", "0 [when_tainted]", "only in the bot's grants"},
		{"prod.run", "prod.run auto_when.n=1", "0 [auto_when]", "move it to the bot's grant"},
		{"", "prod.run deny approvals=2", "0 [approvals]", "no effect on a deny"},
		{"", "notes.raed", "0 [tool]", `did you mean "notes.read"?`},
		{"", "*; ntes.*", "1 [tool]", `did you mean "notes.*"?`},
		{"", "notes", "0 [tool]", `did you mean "notes.*"?`},
		{"", "notes.* pth=a", "0 [where pth]", `did you mean "path"?`},
		{"", "prod.run auto_when.server=a", "0 [auto_when server]", "it has command, host, n"},
		{"", "notes.* path=../a", "0 [where path]", `".."`},
		{"", "notes.* deny path=*.{key,pem}", "0 [where path]", "alternatives go in a list"},
		{"", "prod.run n=9..1", "0 [where n]", "empty range"},
		{"", "prod.run n=1-9", "0 [where n]", "1..10"},
		{"", "* path=a host=b", "0 [where]", "no single tool"},
		{"", "prod.* auto", "0 [mode]", "name the tool in full"},
		{"", "prod.* auto_when.n=1", "0 [auto_when]", "name the tool in full"},
		{"", "notes.read; notes.* deny", "0 [tool]", `"notes.* deny" always wins`},
		{"", "* ask; notes.read auto", "1 [mode]", `"* ask" always wins`},
		{"notes.*", "prod.run", "0 [tool]", "the bot's grants"},
		{"notes.* path=a/**", "notes.read path=b/**", "0 [tool]", "the bot's grants"},
		{"prod.run n=..5", "prod.run n=6..", "0 [tool]", "the bot's grants"},
	} {
		var above *policy.Layer
		layer := policy.BotLayer
		if c.above != "" {
			layer, above = policy.ChannelLayer, chain(t, c.above)[0]
		}
		faults := policy.Lint(layer, grants(t, c.grants), tools, above)
		if c.field == "" && len(faults) == 0 {
			continue
		}
		if len(faults) != 1 || fmt.Sprint(faults[0].Index, faults[0].Field) != c.field || !strings.Contains(faults[0].Message, c.message) {
			t.Errorf("%q: %+v", c.grants, faults)
		}
	}
}

func TestLintReportsAllFaultsAtOnce(t *testing.T) {
	faults := policy.Lint(policy.BotLayer, []policy.Grant{{Tool: "notes.*", Mode: "aks", Expires: -1, Where: policy.Constraints{"path": {}}}, {}}, tools, nil)
	if len(faults) != 4 || !strings.Contains(faults[0].Message, `did you mean "ask"?`) {
		t.Errorf("%+v", faults)
	}
}

func TestSuggest(t *testing.T) {
	for word, want := range map[string]string{"pth": "path", "PATH": "path", "qeury": "query", "x": "", "": "", "content": ""} {
		if got := policy.Suggest(word, []string{"path", "query", "n"}); got != want {
			t.Errorf("%q: %q", word, got)
		}
	}
}

func TestTypedForm(t *testing.T) {
	for typed, want := range map[string]string{
		"a.b self_approval=false x=1 expires=90m mode=ask x=2=3": "a.b ask x=1 x=2=3 expires=1h30m self_approval=false",
		`a.b 'auto_when.c=cat "*"' where.mode=r expires=1h`:      `a.b where.mode=r auto_when.c="cat \"*\"" expires=1h`,
		"a.b self_approval=true expires=10m":                     "a.b expires=10m",
	} {
		if got := grants(t, typed)[0].String(); got != want {
			t.Errorf("%s: %s", typed, got)
		}
	}
	for typed, want := range map[string]string{
		"": "starts with a tool", "x=1": "starts with a tool", "a aks": `did you mean "ask"?`, "a ask deny": "twice",
		"a mode=allow": "auto, ask or deny", "a expires=0s": "30m", "a self_approval=maybe": "true or false", "a auto_when.=1": "no argument",
	} {
		if _, err := policy.ParseGrant(strings.Fields(typed)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", typed, err)
		}
	}
}
