package storage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"deputy/core/chat"
	"deputy/core/model"
)

// TimerKind says what a timer does when it fires.
type TimerKind string

const (
	// Reminder sends its text, with no model.
	Reminder TimerKind = "reminder"
	// Routine starts a run with its text as the prompt.
	Routine TimerKind = "routine"
	// Heartbeat starts a run that works through its text as a checklist, and may end in silence.
	Heartbeat TimerKind = "heartbeat"
)

// TimerPause is why a timer is paused, and empty while it is not.
type TimerPause string

// PausedBarred means that its person, channel or bot may no longer act.
const (
	PausedByHand  TimerPause = "asked"
	PausedFailing TimerPause = "failing"
	PausedBarred  TimerPause = "barred"
)

// When is the times at which a timer fires: by Cron, Every so often from Start, or else once at Start.
type When struct {
	Cron  string        `json:"cron,omitempty"`
	Every time.Duration `json:"every,omitempty"`
	Start time.Time     `json:"start,omitzero"`
	// Zone is an IANA name.
	Zone string `json:"zone"`
}

// Repeats reports whether there is more than one such time.
func (w When) Repeats() bool { return w.Cron != "" || w.Every != 0 }

// Timer is a reminder, a routine or a heartbeat.
type Timer struct {
	ID          int64
	WorkspaceID WorkspaceID
	// Name is empty unless the config declares the timer.
	Name string
	Kind TimerKind
	Text string
	When
	// ChannelID, Direct, Thread and ReplyTo are where it was set, and Account is whose current authority applies.
	ChannelID       ChannelID
	Direct          bool
	Thread, ReplyTo string
	Account         chat.Account
	Language        string
	// PersonID is who set it, and zero if the config did.
	PersonID PersonID
	// Origin is that of the run that set it.
	Origin
	// NextAt is nil if it never fires again.
	NextAt *time.Time
	Paused TimerPause
	// Failures counts the runs in a row that failed, and Silences those that told nothing.
	Failures, Silences int
	// Owed says that it came due while its last run was unfinished.
	Owed bool
	// ToldID is a heartbeat's last run that had something to say.
	ToldID    RunID
	CreatedAt time.Time
}

const timerLine = "timer/"

// Line names the lane of the timer's runs.
func (t *Timer) Line() string { return fmt.Sprint(timerLine, t.ID) }

// ClockLane fires a workspace's timers. Its owner waits for neither a timer nor a run's lane, which are locked before it.
const ClockLane LaneKind = "clock"

func (tx *Tx) wakeClock() { tx.Wake(ClockLane.Lane(fmt.Sprint(tx.store.workspace))) }

// AddTimers stores timers and sets their ids.
func (tx *Tx) AddTimers(timers ...*Timer) error {
	for _, t := range timers {
		t.WorkspaceID, t.Text = tx.store.workspace, Clean(t.Text)
	}
	tx.wakeClock()
	return tx.write().Create(timers).Error
}

// SaveTimer stores how far a locked timer has come.
func (tx *Tx) SaveTimer(t *Timer) {
	tx.exec(`UPDATE timers SET next_at = $2, paused = $3, failures = $4, silences = $5, owed = $6, told_id = $7 WHERE id = $1`,
		t.ID, t.NextAt, t.Paused, t.Failures, t.Silences, t.Owed, t.ToldID)
	tx.wakeClock()
}

// DeleteTimer removes a timer.
func (tx *Tx) DeleteTimer(t *Timer) { tx.exec(`DELETE FROM timers WHERE id = $1`, t.ID) }

// LockTimer returns the timer with the id, or else the declared one with the name, or nil.
// It locks the lane of the timer's runs first, as a run that ends has.
func (tx *Tx) LockTimer(id int64, name string) (*Timer, error) {
	const wanted = `coalesce(nullif($2::bigint, 0), (SELECT id FROM timers WHERE workspace_id = $1 AND name = $3 AND name <> ''))`
	tx.exec(`SELECT FROM lanes WHERE id = $4::text || `+wanted+`::text FOR UPDATE`, tx.store.workspace, id, name, tx.ErrandLane(timerLine))
	var found []*Timer
	err := tx.write().Raw(`SELECT * FROM timers WHERE workspace_id = $1 AND id = `+wanted+` FOR UPDATE`, tx.store.workspace, id, name).Scan(&found).Error
	if len(found) == 0 {
		return nil, err
	}
	return found[0], err
}

// Timers lists a channel's timers, or all for zero, the soonest first.
func (tx *Tx) Timers(channel ChannelID) (timers []*Timer, err error) {
	err = tx.read().Where(&Timer{WorkspaceID: tx.store.workspace, ChannelID: channel}).Order("next_at, id").Find(&timers).Error
	return timers, err
}

// CountTimersOf counts the timers that a person has set, and makes others who count them wait for this transaction.
func (tx *Tx) CountTimersOf(person PersonID) (count int, err error) {
	tx.exec(`SELECT FROM people WHERE id = $1 FOR NO KEY UPDATE`, person)
	tx.query(`WITH held AS (SELECT account, formerly FROM account_holders WHERE workspace_id = $1 AND id = $2)
		SELECT count(*) FROM timers WHERE workspace_id = $1 AND name = '' AND account = ANY (ARRAY(SELECT account FROM held))
			AND person_id = ANY (ARRAY(SELECT formerly FROM held) || $2::bigint)`, tx.store.workspace, person).QueryRow(into(&count))
	err = tx.Flush()
	return count, err
}

const liveTimers = `FROM timers WHERE workspace_id = $1 AND paused = '' AND next_at IS NOT NULL`

// DueTimers locks the next few timers that are due by the database's clock, which it also returns.
// After a failure it gives only one, so that a timer that cannot fire is found out.
func (tx *Tx) DueTimers(claim *Claim) (due []*Timer, now time.Time, err error) {
	limit := 50
	if claim.failures > 0 {
		limit = 1
	}
	tx.query(`SELECT clock_timestamp()`).QueryRow(into(&now))
	db := tx.write()
	err = db.Raw(`SELECT * `+liveTimers+` AND next_at <= $2 ORDER BY next_at LIMIT $3 FOR UPDATE SKIP LOCKED`, tx.store.workspace, now, limit).Scan(&due).Error
	return due, now, err
}

// clockLead is how long before a timer a node sets its own alarm. It leaves room for the sweep that wakes the lane.
const clockLead = 10 * time.Second

// ReleaseClock is Release for the clock's lane. A timer that is far off costs nothing but the lane's due time, shortly
// before its own. One that is near gets an alarm in this process, and the due time stands in if the process dies.
func (tx *Tx) ReleaseClock(claim *Claim) {
	var released bool
	var wait *time.Duration
	tx.wakes = slices.DeleteFunc(tx.wakes, func(lane LaneID) bool { return lane == claim.Lane }) // The release looks for itself.
	tx.exec(`WITH next AS MATERIALIZED (SELECT min(next_at) AS due, min(next_at) - clock_timestamp() AS wait `+liveTimers+`)
		UPDATE lanes SET due_at = CASE WHEN wait > $3::interval THEN due - $3::interval ELSE due END, node_id = CASE WHEN wait <= '0' THEN node_id END
		FROM next WHERE id = $2 RETURNING node_id IS NULL, CASE WHEN wait <= $3::interval THEN wait END`,
		tx.store.workspace, claim.Lane, clockLead).QueryRow(into(&released, &wait))
	tx.AfterCommit(func() {
		claim.released = released
		if node := tx.store.node.Load(); released && wait != nil && node != nil {
			node.wakeAfter(*wait, wakeJob{claim.Lane, tx.store.workspace})
		}
	})
}

// LastTold returns the last turn of a heartbeat's last report, if that was made after a time and may be retold.
func (tx *Tx) LastTold(t *Timer, after time.Time) (told model.Message, origin Origin, err error) {
	tx.query(`SELECT s.message, r.outside, r.local_only FROM runs r JOIN steps s ON s.run_id = r.id
		WHERE r.id = $1 AND r.channel_id = $2 AND r.finished_at > $3 AND NOT r.borrowed ORDER BY s.seq DESC LIMIT 1`, t.ToldID, t.ChannelID, after).
		QueryRow(optional(new(bool), &told, &origin.Outside, &origin.LocalOnly))
	err = tx.Flush()
	return told, origin, err
}

// TimerPlace is where, and as whom, declared timers fire.
type TimerPlace struct {
	ChannelID ChannelID
	Address   chat.Address
	Account   chat.Account
}

// TimerPlaces lists those that are not known to be their account's DM.
func (tx *Tx) TimerPlaces() (places []TimerPlace, err error) {
	err = tx.read().Raw(`SELECT DISTINCT channel_id, address, account FROM timers t JOIN channels c ON c.id = channel_id
		WHERE t.workspace_id = ? AND t.name <> '' AND NOT t.direct`, tx.store.workspace).Scan(&places).Error
	return places, err
}

// MarkTimersDirect records that a place is its account's DM.
func (tx *Tx) MarkTimersDirect(place TimerPlace) {
	tx.exec(`UPDATE timers SET direct = true WHERE workspace_id = $1 AND name <> '' AND channel_id = $2 AND account = $3`, tx.store.workspace, place.ChannelID, place.Account)
}

// DeclaredTimer is a schedule in the config.
type DeclaredTimer struct {
	Kind    TimerKind
	Text    string
	When    When
	Channel chat.Address
	Account chat.Account
	// First is when it would fire if it were new, and nil for never. It is no part of what the config says.
	First *time.Time `json:"-"`
}

// declareTimers keeps a timer's pause, and its next firing for as long as its times stay the same.
func (tx *Tx) declareTimers(declared map[string]DeclaredTimer) error {
	names := slices.Sorted(maps.Keys(declared))
	tx.exec(`DELETE FROM timers WHERE workspace_id = $1 AND name <> '' AND name <> ALL ($2)`, tx.store.workspace, append(names, ""))
	for _, name := range names {
		d := declared[name]
		channel, err := tx.EnsureChannel(d.Channel, "")
		if err != nil {
			return err
		}
		terms, err := digestOf(d.When)
		if err != nil {
			return err
		}
		tx.exec(`INSERT INTO timers AS t (workspace_id, name, terms, kind, text, cron, every, start, zone, channel_id, account, next_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) ON CONFLICT (workspace_id, name) WHERE name <> ''
			DO UPDATE SET terms = $3, kind = $4, text = $5, cron = $6, every = $7, zone = $9, channel_id = $10, account = $11,
				direct = t.direct AND t.channel_id = $10 AND t.account = $11,
				start = CASE WHEN t.terms = $3 THEN t.start ELSE $8 END, next_at = CASE WHEN t.terms = $3 THEN t.next_at ELSE $12 END`,
			tx.store.workspace, name, terms, d.Kind, d.Text, d.When.Cron, int64(d.When.Every), cmp.Or(d.First, &d.When.Start), d.When.Zone, channel.ID, d.Account, d.First)
		tx.wakeClock()
	}
	return nil
}
