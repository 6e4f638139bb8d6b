package admit

import (
	"fmt"
	"testing"
	"time"

	"deputy/core/chat"
	"deputy/storage"
)

func TestAFloodIsRefusedOnceAndHoldsUpNobodyElse(t *testing.T) {
	b := newBench(t, map[chat.Address]storage.DeclaredChannel{"second:ops": {Bot: "side"}})
	b.flood.requests.Burst, b.flood.requests.Every = 3, time.Hour
	for i := range 8 {
		b.receive(to("ops", "ben", fmt.Sprint(i), fmt.Sprint("flood ", i)))
	}
	b.receive(to("ops", "ana", "a", "calm"))
	b.expect(`SELECT m.text FROM runs r JOIN messages m ON m.id = r.message_id ORDER BY r.id`, "flood 0", "flood 1", "flood 2", "calm")
	b.expect(`SELECT count(*)::text FROM outbox WHERE content::text LIKE '%600 messages a minute%'`, "1")
	b.answers(to("ops", "ben", "c", "/help"), "/stop")
}

// After a takeover, Slack's latest messages are read again every few seconds.
func TestRepeatedDeliveriesAreNoFlood(t *testing.T) {
	b := newBench(t, map[chat.Address]storage.DeclaredChannel{"second:ops": {Bot: "side"}})
	b.flood.requests.Burst, b.flood.requests.Every = 3, time.Hour
	for range 5 {
		b.receive(to("ops", "ben", "1", "first"))
	}
	b.receive(to("ops", "ben", "2", "second"))
	b.expect(`SELECT m.text FROM runs r JOIN messages m ON m.id = r.message_id ORDER BY r.id`, "first", "second")
}
