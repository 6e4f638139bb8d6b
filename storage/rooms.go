package storage

import (
	"github.com/jackc/pgx/v5"

	"deputy/core/chat"
)

// Room is a chat in the console: one person's with a bot, or a shared one, which has no Person and no Bot.
// A Room with no Channel is one in which nothing has been said.
type Room struct {
	Channel  ChannelID
	Address  chat.Address
	Person   PersonID
	Bot      BotID
	Revision int64
	// Working holds, for each thread in which the bot is busy, the key of the line that it works on.
	Working map[string]string
}

// Shared reports whether the room is one that the config declares for several people.
func (r Room) Shared() bool { return r.Address.SharedRoom() }

func (tx *Tx) rooms(condition string, arg any) (rooms []Room, err error) {
	tx.query(`SELECT channel_id, address, person_id, coalesce(bot_id, 0), revision, working FROM rooms r JOIN channels c ON c.id = channel_id
		WHERE r.workspace_id = $1 AND `+condition+` ORDER BY channel_id`, tx.store.workspace, arg).Query(func(rows pgx.Rows) (err error) {
		rooms, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Room])
		return err
	})
	err = tx.Flush()
	return rooms, err
}

// RoomsOf lists a person's private rooms, oldest first.
func (tx *Tx) RoomsOf(person PersonID) ([]Room, error) { return tx.rooms(`person_id = $2`, person) }

// SharedRooms lists those that the config declares or once declared, oldest first.
func (tx *Tx) SharedRooms() ([]Room, error) { return tx.RoomsOf(0) }

// RoomAt returns ErrNotFound if no room has the address.
func (tx *Tx) RoomAt(address chat.Address) (Room, error) {
	rooms, err := tx.rooms(`channel_id = (SELECT channel_id FROM channel_aliases WHERE workspace_id = $1 AND address = $2)`, address)
	if err != nil {
		return Room{}, err
	} else if len(rooms) == 0 {
		return Room{}, ErrNotFound
	}
	return rooms[0], nil
}

// MemberSeat returns how a shared room is served, or nil unless the person may read and write there now.
func (tx *Tx) MemberSeat(r Room, person *Person) (*Seat, error) {
	seat, err := tx.SeatIn(r.Channel)
	if seat == nil || person == nil || !person.Known || !seat.Admits(person) {
		return nil, err
	}
	return seat, err
}

// AddRoom stores a private room, whose channel has its row.
func (tx *Tx) AddRoom(r Room) {
	tx.exec(`INSERT INTO rooms (channel_id, workspace_id, person_id, bot_id) VALUES ($1, $2, $3, $4)`, r.Channel, tx.store.workspace, r.Person, r.Bot)
}

// declareRoom gives a declared channel its room, if it is a shared one.
func (tx *Tx) declareRoom(address chat.Address) {
	if address.SharedRoom() {
		tx.exec(`INSERT INTO rooms (channel_id, workspace_id, person_id, revision, working)
			SELECT channel_id, $1, 0, 0, '{}' FROM channel_aliases a WHERE workspace_id = $1 AND address = $2
				AND NOT EXISTS (SELECT FROM rooms WHERE channel_id = a.channel_id)`, tx.store.workspace, address)
	}
}

// stir precedes a change to a room: it takes the next revision, and tells every node's Bell at the commit.
func (tx *Tx) stir(r Room) {
	tx.exec(`UPDATE rooms SET revision = revision + 1 WHERE workspace_id = $1 AND channel_id = $2 RETURNING pg_notify('`+bellChannel+`', $3)`,
		tx.store.workspace, r.Channel, r.chime())
}

// SetWorking turns a thread's sign of work on for a line, or off unless it is another line's by now.
func (tx *Tx) SetWorking(r Room, thread, key string, on bool) {
	tx.stir(r)
	tx.exec(`UPDATE rooms SET working = CASE WHEN $5 THEN working || jsonb_build_object($3::text, $4::text) WHEN working ->> $3 = $4 THEN working - $3 ELSE working END
		WHERE workspace_id = $1 AND channel_id = $2`, tx.store.workspace, r.Channel, thread, key, on)
}
