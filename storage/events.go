package storage

import (
	"encoding/json"
	"slices"
	"time"

	"deputy/core/chat"
)

// AuditEvent records what became of an event for one subscription.
const AuditEvent AuditKind = "event"

const cascadeLock = 0x44500016

// Event is something that a run published, or that the gateway published about it.
type Event struct {
	ID    int64           `json:"id"`
	RunID RunID           `json:"run"`
	Topic string          `json:"topic"`
	Data  json.RawMessage `json:"data"`
}

// DeliveryOutcome is what became of an event for one subscription.
type DeliveryOutcome string

// An event is Refused for want of permission, and Stopped as part of a loop.
const (
	Delivered DeliveryOutcome = "delivered"
	Refused   DeliveryOutcome = "refused"
	Stopped   DeliveryOutcome = "stopped"
)

// Delivery is one event for one subscription.
type Delivery struct {
	EventID      int64
	Subscription string
	Outcome      DeliveryOutcome
	Reason       string
	// MessageID is the order of the subscriber's run, which stays the same when that is asked for again.
	MessageID int64
	// RootID is the Cascade's, if other events led to this one.
	RootID RunID
}

// AddEvent stores an event and sets its ID.
func (tx *Tx) AddEvent(e *Event) error {
	tx.exec(`INSERT INTO events (workspace_id, run_id, topic, data) VALUES ($1, $2, $3, $4) RETURNING id`,
		tx.store.workspace, e.RunID, e.Topic, []byte(e.Data)).QueryRow(into(&e.ID))
	return tx.Flush()
}

// SaveDelivery stores a delivery, or its new outcome.
func (tx *Tx) SaveDelivery(d Delivery) {
	tx.exec(`INSERT INTO deliveries VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (event_id, subscription) DO UPDATE SET outcome = $3, reason = $4`,
		d.EventID, d.Subscription, d.Outcome, d.Reason, d.MessageID, d.RootID)
}

// DeliveryOf returns the delivery that began a run, with its event less the data, or nil if that has been erased.
func (tx *Tx) DeliveryOf(run *Run) (*Delivery, *Event, error) {
	d, e, found := &Delivery{MessageID: run.MessageID}, &Event{}, false
	tx.query(`SELECT e.id, e.run_id, e.topic, d.subscription FROM deliveries d JOIN events e ON e.id = d.event_id
		WHERE d.message_id = $1 AND d.message_id <> 0 AND e.workspace_id = $2`, run.MessageID, tx.store.workspace).
		QueryRow(optional(&found, &e.ID, &e.RunID, &e.Topic, &d.Subscription))
	if err := tx.Flush(); err != nil || !found {
		return nil, nil, err
	}
	d.EventID = e.ID
	return d, e, nil
}

// WakeAfterwards puts off this transaction's Wake of a lane until it has committed. It is for a lane that is
// out of the order of locks: subscribers publish to one another while each holds its own, and the clock starts runs.
func (tx *Tx) WakeAfterwards(lane LaneID) {
	tx.wakes = slices.DeleteFunc(tx.wakes, func(woken LaneID) bool { return woken == lane })
	tx.wakeAt(lane, time.Now())
}

// Cascade is how events led to a run, through any delegates between them. It is zero if none did.
type Cascade struct {
	// Root is the run at the top, and Through names the subscriptions on the way down.
	Root    RunID
	Through []string
	// Size counts the runs that events have begun below Root, but for those of Root's own events.
	Size int
}

// LockCascade returns a run's cascade, and has its other branches wait for this transaction.
func (tx *Tx) LockCascade(run *Run) (c Cascade, err error) {
	if run.WithinID == 0 {
		return c, nil
	}
	tx.query(`WITH RECURSIVE line AS (SELECT id, message_id, within_id FROM runs WHERE id = $1
			UNION ALL SELECT r.id, r.message_id, r.within_id FROM line JOIN runs r ON r.id = line.within_id)
		SELECT min(id), ARRAY(SELECT subscription FROM deliveries WHERE message_id = ANY (ARRAY(SELECT message_id FROM line)) AND message_id <> 0) FROM line`,
		run.ID).QueryRow(into(&c.Root, &c.Through))
	if err := tx.Flush(); err != nil || len(c.Through) == 0 {
		return Cascade{}, err
	}
	tx.exec(`SELECT pg_advisory_xact_lock($1, ($2::bigint % 2147483647)::int)`, cascadeLock, c.Root)
	tx.query(`SELECT count(*) FROM deliveries WHERE root_id = $1 AND root_id <> 0 AND message_id <> 0`, c.Root).QueryRow(into(&c.Size))
	err = tx.Flush()
	return c, err
}

// ListedEvent is an event as an operator sees it.
type ListedEvent struct {
	Event
	At         time.Time        `json:"at"`
	Bot        string           `json:"bot"`
	Channel    chat.Address     `json:"channel"`
	Deliveries []ListedDelivery `json:"deliveries"`
}

// ListedDelivery has a Run if one was begun.
type ListedDelivery struct {
	Subscription string          `json:"subscription"`
	Outcome      DeliveryOutcome `json:"outcome"`
	Reason       string          `json:"reason,omitempty"`
	Run          RunID           `json:"run,omitempty"`
	State        RunState        `json:"state,omitempty"`
}

// RecentEvents lists the newest events of a topic, or of all if that is empty.
func (tx *Tx) RecentEvents(topic string, limit int) (events []ListedEvent, err error) {
	tx.query(`SELECT e.id, e.run_id, e.topic, e.data, e.at, b.name, c.address, ARRAY(
			SELECT json_build_object('subscription', subscription, 'outcome', outcome, 'reason', reason, 'run', s.id, 'state', s.state) FROM deliveries d
			LEFT JOIN LATERAL (SELECT id, state FROM runs WHERE within_id = e.run_id AND within_id <> 0 AND message_id = d.message_id ORDER BY id DESC LIMIT 1) s ON true
			WHERE event_id = e.id ORDER BY subscription)
		FROM events e JOIN runs r ON r.id = e.run_id JOIN bots b ON b.id = r.bot_id JOIN channels c ON c.id = r.channel_id
		WHERE e.workspace_id = $1 AND $2::text IN ('', e.topic) ORDER BY e.id DESC LIMIT $3`, tx.store.workspace, topic, limit).Query(appendRows(&events))
	err = tx.Flush()
	return events, err
}

// withSubscribers adds to some runs those that their events began, at any remove.
func (tx *Tx) withSubscribers(ids []RunID) (all []RunID, err error) {
	tx.query(`WITH RECURSIVE told AS (SELECT unnest($1::bigint[]) id
			UNION SELECT r.id FROM told JOIN runs r ON r.within_id = told.id AND r.within_id <> 0)
		SELECT ARRAY(SELECT id FROM told)`, ids).QueryRow(into(&all))
	err = tx.Flush()
	return all, err
}
