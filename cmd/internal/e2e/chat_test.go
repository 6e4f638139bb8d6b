package e2e

import (
	"strings"
	"testing"

	"deputy/core/chat"
)

func TestAnswersInDMsAndGroupsAndKeepsEachHistory(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, platform chat.Platform) {
		r := newRig(t, platform, echo)
		dm, group := r.DM(r.ana), r.Group("ops", r.ana, r.ben)
		r.configure("channels:\n  %s: {}\n", r.id(group.Channel))
		r.start()
		r.ask(r.ana, dm, "first", "echo first")
		r.ask(r.ben, group, "second", "echo ben: second")
		r.ask(r.ana, dm, "third", "echo third")
		if last := string(r.model.Requests()[2].Raw); !strings.Contains(last, "echo first") || strings.Contains(last, "second") {
			t.Errorf("the DM's second request should hold its own history and no other: %s", last)
		}
	})
}
