package policy

import (
	"encoding/json"
	"strconv"
	"testing"
)

func TestAPathInATextArgumentCannotClimbOutOfItsPattern(t *testing.T) {
	tool := Tool{Name: "docs.read", Effect: Read, Kinds: map[string]Kind{"path": Text}}
	chain := Chain{NewLayer("bot", []Rule{
		{ID: 1, Grant: Grant{Tool: "docs.read", Where: Constraints{"path": {"/srv/*"}}}},
		{ID: 2, Grant: Grant{Tool: "docs.read", Mode: Deny, Where: Constraints{"path": {"/srv/hr/*"}}}},
	})}
	for value, want := range map[string]Mode{
		"/srv/a..b": Auto, "/srv/a/b": Auto, "/srv/../etc/passwd": Deny, `/srv/..\etc`: Deny, "/srv/a/../hr/pay": Deny, "/srv//hr/pay": Deny, "/srv/./hr/pay": Deny,
	} {
		if got := chain.Decide(tool, Args{"path": json.RawMessage(strconv.Quote(value))}).Mode; got != want {
			t.Errorf("%s: %s, want %s", value, got, want)
		}
	}
}
