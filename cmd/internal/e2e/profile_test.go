package e2e

import (
	"testing"

	"deputy/core/chat"
)

func TestAProfileIsReachedFromTheCommandLineAndASecretInItIsWarnedOf(t *testing.T) {
	t.Parallel()
	d, _ := memoryDesk(t, chat.Telegram, noSettings)
	d.ask(d.ben, d.DM(d.ben), "remember: my wifi password is hunter22", "looks like a password")
	d.cli("memory", "add", "--person", "ben", "Ben takes tea")
	mustHold(t, d.cli("memory", "list", "--person", "ben"), "my wifi password is hunter22")
	if !d.knows(d.ben, d.DM(d.ben), "dinner", "takes tea") || d.knows(d.ana, d.dm, "lunch", "takes tea") {
		t.Error("the entry belongs in ben's profile, and only there")
	}
	d.cliRefuses("Nobody", "memory", "list", "--person", "zed")

	hers, his := d.askToLink(d.ana, d.ben)
	d.Click(d.ben, his, "Link")
	d.Click(d.ana, hers, "Link")
	d.shows(his, "Linked", 0)
	mustHold(t, d.cli("person", "erase", "ben", "--yes"), "not erased: telegram:"+d.ana.ID)
}
