package admit

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"deputy/core/chat"
	"deputy/core/host"
	"deputy/core/route"
	"deputy/core/tool"
	"deputy/storage"
	"deputy/storage/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// bench is the inbox of a connection "second" whose bot is not the default one. No node works on what it commits.
type bench struct {
	*Inbox
	t  *testing.T
	db *pgx.Conn
}

func newBench(t *testing.T, channels map[chat.Address]storage.DeclaredChannel) bench {
	url := pgtest.URL(t)
	store, err := storage.Open(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { _ = store.Close() })
	db, err := pgx.Connect(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { _ = db.Close(t.Context()) })
	must(t, store.Do(t.Context(), func(tx *storage.Tx) error {
		return tx.Declare(storage.Declaration{
			People: map[string]storage.DeclaredPerson{
				"ana": {Accounts: []chat.Account{"telegram:ana"}, Admin: true, Language: "en"},
				"ben": {Accounts: []chat.Account{"telegram:ben"}},
			},
			Bots:       map[string]storage.DeclaredBot{"main": {Holder: "ana", Model: "cloud"}, "side": {Holder: "ben", Model: "cloud"}},
			DefaultBot: "main", Channels: channels,
		}, time.Now())
	}))
	setup := &host.Setup{
		Timezone:    time.UTC,
		Tools:       &tool.Catalog{},
		Connections: map[chat.Connection]host.Connection{"second": {Bot: "side"}},
		Models:      route.New([]*route.Model{{Name: "cloud"}, {Name: "big"}, {Name: "home", Local: true}}),
	}
	return bench{New(host.New(store, setup), "second", chat.Telegram), t, db}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func to(channel, from, id, text string) chat.Message {
	return chat.Message{Key: channel + ":" + id, ID: id, Place: chat.Place{Channel: channel}, From: chat.User{ID: from, Name: from}, Text: text, Addressed: true}
}

func (b bench) receive(messages ...chat.Message) {
	b.t.Helper()
	for _, m := range messages {
		must(b.t, b.Receive(b.t.Context(), m))
	}
}

func (b bench) rows(query string) []string {
	b.t.Helper()
	rows, _ := b.db.Query(b.t.Context(), query)
	got, err := pgx.CollectRows(rows, pgx.RowTo[string])
	must(b.t, err)
	return got
}

func (b bench) expect(query string, want ...string) {
	b.t.Helper()
	if got := b.rows(query); !slices.Equal(got, want) {
		b.t.Errorf("%s\ngives %q\n want %q", query, got, want)
	}
}

func (b bench) answers(m chat.Message, want string) {
	b.t.Helper()
	b.receive(m)
	if got := b.rows(`SELECT content->>'markdown' FROM outbox WHERE content->>'markdown' IS NOT NULL ORDER BY id DESC LIMIT 1`)[0]; !strings.Contains(got, want) {
		b.t.Errorf("%s is answered with %q, want %q", m.Text, got, want)
	}
}

const openRequests = `FROM runs r JOIN messages m ON m.id = message_id WHERE finished_at IS NULL ORDER BY r.id`

var oneGroup = map[chat.Address]storage.DeclaredChannel{"second:g": {Bot: "main"}}

func TestQuotesAndForwardsAreLabelled(t *testing.T) {
	b := newBench(t, oneGroup)
	for i, quote := range []chat.Quote{
		{From: chat.User{ID: "ben", Name: "the boss"}},
		{From: chat.User{ID: "eve", Name: "e\x00ve\n"}, Text: "\x00"},
		{From: chat.User{ID: "ben", Name: "ben"}, Forwarded: true},
		{From: chat.User{Name: "bot", Bot: true}, Own: true},
	} {
		m := to("g", "ana", string(rune('1'+i)), "see")
		m.Quote = &quote
		b.receive(m)
	}
	b.expect(`SELECT concat_ws(' ', extras->'quote'->>'author', extras->'quote'->>'outside') `+openRequests, "ben", "e\uFFFDve telegram:eve", "ben forward", "bot")
	passedOn := to("g", "ana", "9", "/disable")
	passedOn.Forwarded = true
	b.receive(passedOn)
	b.expect(`SELECT kind || ' ' || outside FROM messages WHERE platform_id = '9'`, "request forward")
}

func TestLanguageIsThePersonsThenTheChannelsThenTheLocales(t *testing.T) {
	b := newBench(t, map[chat.Address]storage.DeclaredChannel{"second:g": {Bot: "main"}, "second:zh": {Bot: "main", Language: "zh"}})
	chinese := to("g", "ben", "3", "hi")
	chinese.From.Locale = "zh-Hant"
	b.receive(to("zh", "ana", "1", "hi"), to("zh", "ben", "2", "hi"), chinese, to("g", "ben", "4", "hi"))
	b.expect(`SELECT language `+openRequests, "en", "zh", "zh", "")
}

func TestAnAlbumsMentionMayComeOnAnyItem(t *testing.T) {
	for caption := range 3 {
		b := newBench(t, oneGroup)
		var items []chat.Message
		for i, id := range []string{"9", "10", "11"} {
			m := to("g", "ben", id, "")
			m.Album, m.Attachments, m.Addressed = "set", []chat.Attachment{{Ref: id}}, i == caption
			if m.Addressed {
				m.Text = "compare"
			}
			items = append(items, m)
		}
		b.receive(slices.Concat(items, items)...)
		b.expect(`SELECT text || ARRAY(SELECT file->>'ref' FROM json_array_elements(extras->'attachments') file)::text `+openRequests, "compare{9,10,11}")
	}
}

func TestOnlyTheAuthorEditsAQueuedRequest(t *testing.T) {
	b := newBench(t, oneGroup)
	own, other := to("g", "ben", "2", "right"), to("g", "ana", "2", "foreign")
	own.Change, other.Change = chat.Edited, chat.Edited
	b.receive(to("g", "ben", "1", "first"), to("g", "ben", "2", "wrong"), to("g", "ben", "3", "third"), own, other)
	b.expect(`SELECT text `+openRequests, "first", "right", "third")
}

func TestAReplayAnswersNothingThatWasPassedOver(t *testing.T) {
	b := newBench(t, oneGroup)
	early, gone := to("g", "eve", "1", "early"), to("g", "ben", "2", "gone")
	b.receive(early, chat.Message{Key: gone.Key, Change: chat.Deleted}, to("g", "ana", "3", "/pair telegram:eve"), early, gone)
	early.Change = chat.Edited
	b.receive(early, to("g", "eve", "4", "now"))
	b.expect(`SELECT text `+openRequests, "now")
}

func TestMissed(t *testing.T) {
	b := newBench(t, map[chat.Address]storage.DeclaredChannel{"second:g": {Bot: "main"}, "second:idle": {Bot: "main"}, "first:g": {Bot: "main"}})
	threaded := to("g", "ben", "1", "hi")
	threaded.Place.Thread = "7"
	b.receive(threaded, to("unserved", "ben", "2", "hi"))
	if _, places, err := b.Missed(t.Context(), 100); err != nil || places != nil {
		t.Fatalf("a first connection missed %v, %v", places, err)
	}
	for _, c := range []struct{ heard, back time.Duration }{{72 * time.Hour, 24 * time.Hour}, {time.Hour, 61 * time.Minute}, {2 * time.Hour, 61 * time.Minute}} {
		now := time.Now()
		must(t, b.Heard(t.Context(), now.Add(-c.heard)))
		since, places, err := b.Missed(t.Context(), 100)
		must(t, err)
		if want := []chat.Place{{Channel: "g"}, threaded.Place, {Channel: "idle"}}; !slices.Equal(places, want) || now.Sub(since).Round(time.Minute) != c.back {
			t.Errorf("heard %v ago: missed %v in %v", c.heard, now.Sub(since), places)
		}
	}
}

func TestMissedKeepsToTheAdaptersLimit(t *testing.T) {
	channels := map[chat.Address]storage.DeclaredChannel{}
	for i := range 300 {
		channels[chat.Address("second:"+strconv.Itoa(i))] = storage.DeclaredChannel{Bot: "main"}
	}
	b := newBench(t, channels)
	must(t, b.Heard(t.Context(), time.Now()))
	for limit, want := range map[int]int{7: 7, 2000: 300} {
		if _, places, err := b.Missed(t.Context(), limit); err != nil || len(places) != want {
			t.Errorf("a limit of %d gives %d places, want %d: %v", limit, len(places), want, err)
		}
	}
}

func TestAMoveAbsorbsTheRowOfItsNewAddress(t *testing.T) {
	b := newBench(t, map[chat.Address]storage.DeclaredChannel{"second:g": {Bot: "main"}, "second:*": {Bot: "main"}})
	moved := chat.Message{Change: chat.Moved, Place: chat.Place{Channel: "g"}, MovedTo: "super"}
	b.receive(to("g", "ben", "1", "/remember old"), to("super", "ben", "1", "/remember new"), to("super", "ben", "2", "hi"), moved, moved)
	b.answers(to("super", "ben", "3", "/memory"), ")\n- \\#1 old")
	b.expect(`SELECT DISTINCT address FROM outbox`, "second:super")
	b.expect(`SELECT address FROM runs JOIN channels c ON c.id = channel_id AND declared IS NOT NULL AND conversation_id = bot_id || '/' || c.id || '/'`, "second:super")
}

func TestAConnectionsBotServesItsDMsAndWhatIsEnabledThere(t *testing.T) {
	b := newBench(t, nil)
	holder, admin := to("bens", "ben", "1", "/status"), to("anas", "ana", "1", "hi")
	holder.Direct, admin.Direct = true, true
	b.answers(holder, "Bot: `side`")
	b.answers(admin, "not enabled")
	b.receive(to("g", "ana", "1", "/enable all"))
	b.answers(to("g", "ben", "2", "/status"), "Bot: `side`")
}

func TestModelCommand(t *testing.T) {
	b := newBench(t, map[chat.Address]storage.DeclaredChannel{"second:g": {Bot: "main"}, "second:hr": {Bot: "main", LocalOnly: true}})
	for i, step := range [][4]string{
		{"g", "ben", "/model", "`cloud` (in use)"},
		{"g", "ben", "/model big", "Only an admin"},
		{"g", "ana", "/model huge", "no model"},
		{"g", "ana", "/model big", "now uses `big`"},
		{"g", "ben", "/status", "Model: `big`"},
		{"g", "ana", "/model reset", "bot's own"},
		{"g", "ben", "/status", "Model: `cloud`"},
		{"hr", "ana", "/model big", "local-only"},
		{"hr", "ana", "/model home", "now uses `home`"},
	} {
		b.answers(to(step[0], step[1], string(rune('a'+i)), step[2]), step[3])
	}
}

func TestAnEarlierMessageThatComesAgainLeavesTheCallerAloneWithTheBot(t *testing.T) {
	b := newBench(t, map[chat.Address]storage.DeclaredChannel{"second:ops": {Bot: "side"}})
	inThread := func(from, id string, addressed bool) chat.Message {
		m := to("ops", from, id, id)
		m.Place.Thread, m.Addressed = "t", addressed
		return m
	}
	earlier := inThread("ana", "earlier", false)
	b.receive(earlier, inThread("ben", "call", true), earlier, inThread("ben", "follow-up", false))
	b.receive(inThread("ana", "joins", false), inThread("ben", "to ana", false))
	b.expect(`SELECT m.text FROM runs r JOIN messages m ON m.id = r.message_id ORDER BY r.id`, "call", "follow-up")
}
