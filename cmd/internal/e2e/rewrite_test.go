//go:build unix

package e2e

import (
	"strings"
	"sync"
	"syscall"
	"testing"

	"deputy/adapters/chattest"
	"deputy/core/chat"
)

func TestADraftThatBecameTheAnswerAsItsNodeDiedStaysTheOnlyOne(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, platform chat.Platform) {
		const answer = "so far and the rest"
		m := newMidStream(t, platform, false)
		m.awaitDrafts(1, "message_id <> ''")
		killed := make(chan chattest.Sent, 1)
		var once sync.Once
		m.Log().Watch(func(s chattest.Sent) { // The platform has yet to answer the request.
			if !s.Draft && strings.HasSuffix(s.Text, answer) {
				once.Do(func() { m.gateway.signal(syscall.SIGKILL); killed <- s })
			}
		})
		close(m.release)
		first := receive(t, "the answer", killed)
		m.gateway.end(syscall.SIGKILL)
		if pending := m.queryText("SELECT state FROM outbox WHERE state = 'pending'"); !first.Edit || len(pending) != 1 {
			t.Fatalf("the kill missed its moment: %+v, with %d messages pending", first, len(pending))
		}
		second := m.start()
		m.ask(m.ana, m.at, "/tols", "There is no command")
		m.leftShowing(second, answer, "There is no command")
		for _, s := range m.Log().All() {
			if s.Deleted || strings.HasSuffix(s.Text, answer) && s.ID != first.ID {
				t.Errorf("after the answer %s came %+v", first.ID, s)
			}
		}
	})
}
