package e2e

import (
	"testing"

	"deputy/core/chat"
)

func TestAnEnvelopeThatCouldNotBeStoredCanBeSentAgain(t *testing.T) {
	t.Parallel()
	r := newReceiver(t, chat.Telegram)
	ci := r.outsider("ci", "ask")
	sealed := ci.seal("ask", `{"text":"again"}`)
	r.intend("again", ticketCall("tickets_post", "/deploy/again"))
	r.queryText(`ALTER TABLE runs ADD CONSTRAINT broken CHECK (false) NOT VALID`)
	r.takes(sealed, "^502")
	r.queryText(`ALTER TABLE runs DROP CONSTRAINT broken`)
	r.takes(sealed, "^202")
	r.takes(sealed, "^409.*replayed")
	r.card("/deploy/again")

	for refusal, sealed := range map[string][]byte{"^403": ci.seal("deploy", `{"version":"1"}`), "^422": ci.seal("ask", `{}`)} {
		r.takes(sealed, refusal)
		r.takes(sealed, "^409.*replayed")
	}
}
