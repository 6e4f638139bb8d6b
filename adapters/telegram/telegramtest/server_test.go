package telegramtest_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"deputy/adapters/chattest"
	"deputy/adapters/telegram/telegramtest"
)

type answer struct {
	Description string
	Result      json.RawMessage
}

func start(t *testing.T) *telegramtest.Server {
	server := telegramtest.NewServer()
	t.Cleanup(server.Close)
	return server
}

// call posts JSON; the adapter's tests cover forms.
func call(t *testing.T, server *telegramtest.Server, method, body string) (got answer) {
	t.Helper()
	response, err := http.Post(server.URL()+"/bot"+server.Tokens()["token"]+"/"+method, "application/json", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&got); err != nil {
		t.Fatal(err)
	}
	return got
}

func TestOffsetsConfirm(t *testing.T) {
	server := start(t)
	ana := server.User("ana")
	var said chattest.Said
	for range 150 {
		said = server.Say(chattest.Speech{From: ana, Place: server.DM(ana), Text: "hi"})
	}
	poll := func(offset int64, size, unconfirmed int) (next int64) {
		t.Helper()
		var batch []struct {
			ID int64 `json:"update_id"`
		}
		err := json.Unmarshal(call(t, server, "getUpdates", fmt.Sprintf(`{"offset":%d}`, offset)).Result, &batch)
		if err != nil || len(batch) != size || server.Unacknowledged() != unconfirmed {
			t.Fatalf("got %d updates, %d unconfirmed, %v; want %d, %d", len(batch), server.Unacknowledged(), err, size, unconfirmed)
		}
		for _, update := range batch {
			next = update.ID + 1
		}
		return next
	}
	poll(0, 100, 150)
	end := poll(poll(0, 100, 150), 50, 50)
	server.Redeliver(said)
	poll(poll(end, 1, 1), 0, 0)
}

func TestRefusals(t *testing.T) {
	server := start(t)
	group := server.Group("team").Channel
	button := func(size int) string {
		return `"text":"a","reply_markup":{"inline_keyboard":[[{"text":"Go","callback_data":"` + strings.Repeat("x", size) + `"}]]}`
	}
	for fields, want := range map[string]string{
		`"parse_mode":"HTML","text":"a < b > c"`:                        "Unsupported start tag",
		`"parse_mode":"HTML","text":"<ul>a</ul>"`:                       "Unsupported start tag",
		`"parse_mode":"HTML","text":"<b><i>a</b></i>"`:                  "Unmatched end tag",
		`"parse_mode":"HTML","text":"a</b>"`:                            "Unexpected end tag",
		`"parse_mode":"HTML","text":"<a href=\"x>a</a>"`:                "Unclosed start tag",
		`"parse_mode":"HTML","text":"<b>a"`:                             "Can't find end tag",
		`"text":"🙂","entities":[{"type":"bold","offset":0,"length":1}]`: "middle of a UTF-16 symbol",
		`"text":"a","reply_parameters":{"message_id":1}`:                "replied not found",
		`"text":"a","message_thread_id":1`:                              "thread not found",
		button(65):                                                      "BUTTON_DATA_INVALID",
		button(64):                                                      "",
	} {
		got := call(t, server, "sendMessage", `{"chat_id":`+group+`,`+fields+`}`).Description
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", fields, got, want)
		}
	}
	same := `{"chat_id":` + group + `,"message_id":` + server.Log().All()[0].ID + `,` + button(64) + `}`
	if got := call(t, server, "editMessageText", same).Description; !strings.Contains(got, "message is not modified") {
		t.Errorf("an identical edit: got %q", got)
	}
}

func TestWhatPeopleSee(t *testing.T) {
	server := start(t)
	ana, ben := server.User("ana"), server.User("ben")
	html := `🙂 @ana <code>@kim</code> kim@example.org <a href='tg://user?id=` + ben.ID + `'>B</a> &amp;lt;&#65;&nbsp; https://example.com`
	call(t, server, "sendMessage", `{"chat_id":"`+server.DM(ana).Channel+`","parse_mode":"HTML","text":"`+html+`"}`)
	got := server.Log().All()[0]
	if got.Text != "🙂 @ana @kim kim@example.org B &lt;A&nbsp; https://example.com" || !got.Unfurled || !slices.Equal(got.Pinged, []string{ben.ID, ana.ID}) {
		t.Errorf("got %+v", got)
	}
}
