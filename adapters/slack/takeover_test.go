package slack_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	api "github.com/slack-go/slack"

	"deputy/adapters/chattest"
	"deputy/core/chat"
)

// dialer asks for a socket's address as another node would, and returns how to open it.
func (w *workspace) dialer() (dial func() error) {
	client := api.New("", api.OptionAppLevelToken(w.Tokens()["app_token"]), api.OptionAPIURL(strings.TrimSuffix(w.URL(), "/")+"/"))
	_, address, err := client.StartSocketModeContext(w.ctx)
	must(w.t, err)
	return func() error {
		conn, response, err := websocket.DefaultDialer.DialContext(w.ctx, address, nil)
		if response != nil {
			response.Body.Close()
		}
		if err == nil {
			w.t.Cleanup(func() { conn.Close() })
		}
		return err
	}
}

// Slack's third attempt comes after 63 s, and the test waits 60.
func TestAMessageDealtToAFrozenNodeDoesNotWaitForSlacksRetry(t *testing.T) {
	t.Parallel()
	w := open(t)
	must(t, w.dialer()())
	w.Freeze()
	w.since, w.places = time.Now(), []chat.Place{w.team}
	w.listen()
	next(w, w.heard)
	said := w.Say(chattest.Speech{From: w.ana, Place: w.team, Text: "after the catching up"})
	if message := next(w, w.messages); message.ID != said.ID || w.Unacknowledged() == 0 {
		t.Errorf("got %+v, with %d events unacknowledged", message, w.Unacknowledged())
	}
}

func TestOldThreadsDoNotDelayAChannelThatWasActiveSince(t *testing.T) {
	t.Parallel()
	w := open(t)
	dm := w.DM(w.ben)
	w.places = []chat.Place{w.team, dm}
	for i := range 80 {
		root := w.Say(chattest.Speech{From: w.ana, Place: w.team, Text: fmt.Sprint(i)})
		w.places = append(w.places, chat.Place{Channel: w.team.Channel, Thread: root.ID})
	}
	w.since = time.Now().Add(2 * time.Millisecond)
	next(w, time.After(4*time.Millisecond))
	said := w.Say(chattest.Speech{From: w.ben, Place: dm, Text: "missed"})
	w.Expire()
	defer w.Hold("conversations.replies")()
	w.listen()
	if message := next(w, w.messages); message.ID != said.ID {
		t.Errorf("got %+v", message)
	}
}

// The fault run relies on this, or a node that is frozen while it dials would keep its socket.
func TestTheFakeDisconnectsASocketThatIsStillOpening(t *testing.T) {
	w := open(t)
	dial := w.dialer()
	if w.Disconnect(); dial() == nil {
		t.Error("it opened")
	}
}
