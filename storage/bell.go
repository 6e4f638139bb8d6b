package storage

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

const bellChannel = "deputy_rooms"

// BellLife is how long a Bell listens after it was last asked to.
const BellLife = 40 * time.Second

// Bell tells this node when any node changes a room. It holds a connection
// only while someone is waiting, and is safe for concurrent use.
type Bell struct {
	store *Store

	mu sync.Mutex
	// waiting is nil while there is no connection.
	waiting map[string]chan struct{}
	until   time.Time
}

// Bell returns a new bell, which has yet to connect.
func (s *Store) Bell() *Bell { return &Bell{store: s} }

// chime is what a change to the room is announced as. A person's rooms have one in common, which those not yet made have too.
func (r Room) chime() string {
	if r.Shared() {
		return "#" + strconv.FormatInt(int64(r.Channel), 10)
	}
	return strconv.FormatInt(int64(r.Person), 10)
}

// Next returns a channel that is closed once the room has changed since it was read, or as soon as the bell could miss that.
func (b *Bell) Next(ctx context.Context, room Room) (<-chan struct{}, error) {
	next, err := b.subscribe(ctx, room)
	if err != nil {
		return nil, err
	}
	var missed bool
	err = b.store.Do(ctx, func(tx *Tx) error {
		tx.query(`SELECT EXISTS (SELECT FROM rooms WHERE workspace_id = $1 AND person_id = $2 AND (channel_id = $3 OR bot_id = $4) AND revision <> $5)`,
			tx.store.workspace, room.Person, room.Channel, room.Bot, room.Revision).QueryRow(into(&missed))
		return nil
	})
	if missed {
		next = make(chan struct{})
		close(next)
	}
	return next, err
}

func (b *Bell) subscribe(ctx context.Context, room Room) (chan struct{}, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting == nil {
		conn, err := pgx.ConnectConfig(ctx, b.store.config)
		if err != nil {
			return nil, err
		}
		if _, err := conn.Exec(ctx, `LISTEN `+bellChannel); err != nil {
			return nil, errors.Join(err, conn.Close(ctx))
		}
		b.waiting = map[string]chan struct{}{}
		go b.listen(conn)
	}
	key := room.chime()
	if b.until = time.Now().Add(BellLife); b.waiting[key] == nil {
		b.waiting[key] = make(chan struct{})
	}
	return b.waiting[key], nil
}

func (b *Bell) listen(conn *pgx.Conn) {
	for b.hear(conn) {
	}
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	_ = conn.Close(ctx) // It is of no more use either way.
}

// hear waits for one notification, and reports whether to go on.
func (b *Bell) hear(conn *pgx.Conn) bool {
	ctx, cancel := context.WithTimeout(context.Background(), BellLife/2)
	defer cancel()
	heard, err := conn.WaitForNotification(ctx)
	if ctx.Err() != nil { // Silence may be a connection that was cut without notice.
		ctx, cancel := context.WithTimeout(context.Background(), grace)
		defer cancel()
		err = conn.Ping(ctx)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if err != nil || time.Now().After(b.until) {
		for _, waiting := range b.waiting {
			close(waiting)
		}
		b.waiting = nil
		return false
	}
	if heard != nil && b.waiting[heard.Payload] != nil {
		close(b.waiting[heard.Payload])
		delete(b.waiting, heard.Payload)
	}
	return true
}
