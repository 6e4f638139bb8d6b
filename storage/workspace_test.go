package storage

import "testing"

func TestLanesGoOnlyToNodesThatServeTheirWorkspace(t *testing.T) {
	a, b := pair(t)
	sales, err := a.Workspace(t.Context(), "sales")
	check(t, err)
	delivered, claims := make(chan string, 8), make(chan Claim, 1)
	as := func(s *Store, name string) *Service {
		return s.Service(map[LaneKind]Worker{SendLane: sender(s, func(*Outgoing) { delivered <- name })})
	}
	top := as(a, "default")
	node, err := a.Join(t.Context(), top, sales.Service(map[LaneKind]Worker{SendLane: holder(claims)}))
	check(t, err)
	t.Cleanup(node.Close)
	check(t, post(t, sales, "slack:1"))
	receive(t, "the claim", claims)

	node.Serve(top)
	await(t, a, 1, "lanes WHERE node_id IS NULL AND due_at IS NOT NULL")
	execute(t, a, "UPDATE lanes SET due_at = '2001-01-01'")
	check(t, node.sweep(node.current()))
	if count(t, a, "lanes WHERE due_at = '2001-01-01' AND fence = 1") != 1 {
		t.Error("a sweep touched the lane of a workspace that nobody serves")
	}
	check(t, post(t, a, "slack:1"))
	if by := receive(t, "the default workspace's message", delivered); by != "default" {
		t.Errorf("delivered by %s", by)
	}

	elsewhere, err := b.Workspace(t.Context(), "sales")
	check(t, err)
	await(t, a, 1, "outbox WHERE state = 'sent'")
	other, err := b.Join(t.Context(), as(elsewhere, "sales"))
	check(t, err)
	t.Cleanup(other.Close)
	if by := receive(t, "the message that was left", delivered); by != "sales" {
		t.Errorf("delivered by %s", by)
	}
}
