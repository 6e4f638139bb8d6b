package e2e

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"deputy/core/chat"
	"deputy/storage/pgtest"
)

func TestAQueryRunsFreelyAndAChangeDrawsACard(t *testing.T) {
	t.Parallel()
	d := newDesk(t, chat.Telegram)
	shop, err := pgconn.ParseConfig(pgtest.URL(t))
	if err != nil {
		t.Fatal(err)
	}
	d.configure(`resources:
  shop: {type: sql, url: "postgres://%[1]s@localhost:%[2]d/%[3]s", socket: %[4]q, credential: "${SHOP}", allow_privileged: true, max_rows: 1}
  wary: {type: sql, url: "postgres://%[1]s@localhost:%[2]d/%[3]s", socket: %[4]q, credential: "${SHOP}", tls: off}
bots:
  ops: {holder: ana, grants: [shop.*, wary.query]}
channels:
  %[5]s: {grants: ["*"]}
`, shop.User, shop.Port, shop.Database, shop.Host, d.id(d.dm.Channel))
	d.start("SHOP=" + shop.Password)

	d.request(d.ana, d.dm, "stock", oneCall("shop_execute", `{"sql":"CREATE TABLE sums AS SELECT 9007199254740992 + n AS n FROM generate_series(1, 2) n"}`))
	d.Click(d.ana, d.card("CREATE TABLE"), "Approve")
	d.hears(d.dm, "stock ended ok")
	d.does("count", oneCall("shop_query", `{"sql":"SELECT n FROM sums ORDER BY n"}`))
	if prompt := d.latestPrompt(); !strings.Contains(prompt, "[[9007199254740993]]") {
		t.Errorf("the model should see one exact row: %s", prompt)
	}
	d.hears(d.request(d.ana, d.dm, "superuser", oneCall("wary_query", `{"sql":"SELECT 1"}`)), "superuser ended unavailable")
	if !strings.Contains(d.latestPrompt(), "SUPERUSER") || d.cardsDrawn() != 1 {
		t.Errorf("%d cards were drawn, and the model saw: %s", d.cardsDrawn(), d.latestPrompt())
	}
}
