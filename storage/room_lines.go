package storage

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"deputy/core/chat"
)

// LineState is how far a Line has come.
type LineState string

const (
	// LineUnsure is a person's line that the inbox is not known to have committed.
	LineUnsure LineState = "unsure"
	// LineDraft is an answer that is still being written.
	LineDraft LineState = "draft"
	// LineSaid is complete.
	LineSaid LineState = "said"
	// LineGone was deleted. Its empty row tells open pages so, and leads to its thread.
	LineGone LineState = "gone"
)

// Line is a message in a Room.
type Line struct {
	// ID orders lines, and Key is the message's id in the chat.
	ID  int64
	Key string
	// Thread is the key of the line that its thread hangs from, and ReplyTo that of the line which it quotes. Either may be empty.
	Thread, ReplyTo string
	// Person posted it as Account, and is called Author now. They are zero for the bot's lines.
	Person  PersonID
	Account chat.Account
	Author  string
	// Writer is whose words they are: Person, unless it was Forwarded.
	Writer            PersonID
	Forwarded, Edited bool
	State             LineState
	// HTML, if there is any, is shown in place of Text.
	Text, HTML string
	Card       *chat.Card
	Files      []chat.Attachment
	CreatedAt  time.Time
	// Replies counts the lines of the thread that hangs from it.
	Replies int
	// Quoted is the line that ReplyTo names, unless that is gone.
	Quoted *Line `db:"-"`
}

// Words is what a quote of the line says.
func (l Line) Words() string {
	if l.Text == "" && l.Card != nil {
		return l.Card.Title
	}
	return l.Text
}

const (
	revised = `UPDATE room_lines SET revision = (SELECT revision FROM rooms WHERE channel_id = $2)`
	inRoom  = ` WHERE workspace_id = $1 AND channel_id = $2 AND `
	keyed   = inRoom + `key = $3 AND state <> 'gone'`
	blanked = `state = 'gone', text = '', html = '', card = NULL, files = NULL, reply_to = '', person_id = 0, account = '', writer_id = 0`
	// The sum keeps the plan on the index of threads.
	threadOf = `FROM room_lines r WHERE r.channel_id + 0 = t.channel_id AND r.thread = t.key AND r.state <> 'gone'`
)

// AddLine stores a line with the contents of its Files, unless the room has one with that key.
func (tx *Tx) AddLine(r Room, l Line, contents ...[]byte) {
	if tx.stir(r); l.Thread != "" { // The first line counts the replies, and leads to them even if it has expired.
		tx.exec(`INSERT INTO room_lines (workspace_id, channel_id, key, revision, state, text, html)
			SELECT $1, $2, $3, revision, 'gone', '', '' FROM rooms WHERE workspace_id = $1 AND channel_id = $2
			ON CONFLICT (channel_id, key) DO UPDATE SET revision = excluded.revision`, tx.store.workspace, r.Channel, l.Thread)
	}
	tx.exec(`WITH line AS (INSERT INTO room_lines (workspace_id, channel_id, key, revision, state, text, html, card, files, thread, reply_to, person_id, account, writer_id, forwarded)
			SELECT $1, $2, $3, revision, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14 FROM rooms WHERE workspace_id = $1 AND channel_id = $2 ON CONFLICT DO NOTHING RETURNING id)
		INSERT INTO room_files SELECT id, number - 1, coalesce(data, '') FROM line, unnest($15::bytea[]) WITH ORDINALITY f (data, number)`,
		tx.store.workspace, r.Channel, l.Key, l.State, l.Text, l.HTML, l.Card, l.Files, l.Thread, l.ReplyTo, l.Person, l.Account, l.Writer, l.Forwarded, contents)
}

// ReplaceLine gives the line with that key a new state and content. It reports false if there is none.
func (tx *Tx) ReplaceLine(r Room, l Line) (bool, error) {
	if tx.stir(r); l.Edited {
		tx.redrawQuotes(r, l.Key)
	}
	return tx.changes(revised+`, state = $4, text = $5, html = $6, card = $7, edited = $8`+keyed, tx.store.workspace, r.Channel, l.Key, l.State, l.Text, l.HTML, l.Card, l.Edited)
}

func (tx *Tx) redrawQuotes(r Room, key string) {
	tx.exec(revised+inRoom+`reply_to = $3`, tx.store.workspace, r.Channel, key)
}

// ConfirmLine records that the inbox has a line.
func (tx *Tx) ConfirmLine(r Room, key string) {
	tx.stir(r)
	tx.exec(revised+`, state = 'said'`+keyed, tx.store.workspace, r.Channel, key)
}

// DropLine deletes what a line holds.
func (tx *Tx) DropLine(r Room, key string) {
	tx.stir(r)
	tx.redrawQuotes(r, key)
	tx.exec(`WITH line AS (`+revised+`, `+blanked+keyed+` RETURNING id, thread), first AS (`+revised+inRoom+`key = (SELECT thread FROM line))
		DELETE FROM room_files WHERE line_id IN (SELECT id FROM line)`, tx.store.workspace, r.Channel, key)
}

// bareLines reverses what the query finds, and leaves Quoted nil.
func (tx *Tx) bareLines(r Room, rest string, args ...any) (lines []Line, err error) {
	tx.query(`SELECT id, key, thread, reply_to, person_id, account, coalesce((SELECT name FROM people WHERE id = t.person_id), ''), writer_id, forwarded, edited,
			state, text, html, card, files, created_at, (SELECT count(*) `+threadOf+`) FROM room_lines t`+inRoom+rest,
		append([]any{tx.store.workspace, r.Channel}, args...)...).Query(func(rows pgx.Rows) (err error) {
		lines, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Line])
		return err
	})
	err = tx.Flush()
	slices.Reverse(lines)
	return lines, err
}

func (tx *Tx) lines(r Room, rest string, args ...any) ([]Line, error) {
	lines, err := tx.bareLines(r, rest, args...)
	var keys []string
	for _, line := range lines {
		if line.ReplyTo != "" {
			keys = append(keys, line.ReplyTo)
		}
	}
	if len(keys) == 0 {
		return lines, err
	}
	quoted, err := tx.bareLines(r, `key = ANY ($3) AND state <> 'gone'`, keys)
	for i, line := range lines {
		if j := slices.IndexFunc(quoted, func(q Line) bool { return q.Key == line.ReplyTo }); j >= 0 {
			lines[i].Quoted = &quoted[j]
		}
	}
	return lines, err
}

// LinesBefore returns a thread's last lines whose ID is lower than before, oldest first. The empty thread is the room's top level.
func (tx *Tx) LinesBefore(r Room, thread string, before int64, limit int) ([]Line, error) {
	return tx.lines(r, `thread = $3 AND id < $4 AND (state <> 'gone' OR EXISTS (SELECT `+threadOf+`)) ORDER BY id DESC LIMIT $5`, thread, before, limit)
}

// LinesSince returns the last lines of a thread, its first one included, that have changed since a revision, oldest first.
func (tx *Tx) LinesSince(r Room, thread string, revision int64, limit int) ([]Line, error) {
	// The array and the sum keep the plan on the index of revisions.
	return tx.lines(r, `revision > $4 AND $3 = ANY (ARRAY[thread, key]) ORDER BY id + 0 DESC LIMIT $5`, thread, revision, limit)
}

// Line returns ErrNotFound if the room has no such line.
func (tx *Tx) Line(r Room, key string) (Line, error) {
	lines, err := tx.lines(r, `key = $3`, key)
	if err != nil {
		return Line{}, err
	} else if len(lines) == 0 {
		return Line{}, ErrNotFound
	}
	return lines[0], nil
}

// LineFile returns the content of one of a line's Files.
func (tx *Tx) LineFile(l Line, number int) (data []byte, err error) {
	tx.query(`SELECT data FROM room_files WHERE line_id = $1 AND number = $2`, l.ID, number).QueryRow(into(&data))
	err = tx.Flush()
	return data, err
}

const (
	// theirCopies selects the channels and keys of the lines in which an erasee's words were forwarded. Nothing else ties those to them.
	theirCopies = `(SELECT channel_id, key FROM room_lines WHERE workspace_id = @workspace AND forwarded AND writer_id = ANY (@people))`
	// quotesTheirCopy is the condition that a message replies to one of those.
	quotesTheirCopy = `(channel_id, platform_id) IN (SELECT channel_id, key FROM room_lines WHERE workspace_id = @workspace AND (channel_id, reply_to) IN ` + theirCopies + `)`
)

// eraseRooms removes a person's rooms. In the others it blanks what they posted or wrote, and the lines that name them.
func eraseRooms() string {
	return `WITH theirs AS (DELETE FROM rooms WHERE workspace_id = @workspace AND person_id <> 0 AND person_id = ANY (@people) RETURNING channel_id),
		line AS (UPDATE room_lines l SET ` + blanked + ` WHERE workspace_id = @workspace AND channel_id NOT IN (TABLE theirs)
			AND (ARRAY[person_id, writer_id] && @people::bigint[] OR account = ANY (@accounts) OR ` + naming(`concat(text, ' ', card, ' ', files)`, "channel_id") + `
				OR EXISTS (SELECT FROM room_files WHERE line_id = l.id AND ` + naming(`encode(data, 'escape')`, "l.channel_id") + `)) RETURNING id)
		DELETE FROM room_files WHERE line_id IN (TABLE line)`
}

// expireLines blanks old lines, and then removes those from which no thread hangs any more.
func (s *Store) expireLines(ctx context.Context, cutoff time.Time) error {
	const old = `workspace_id = $1 AND created_at < $2 AND `
	err := s.sweep(ctx, cutoff, "room_lines", old+`state <> 'gone'`,
		`files AS (DELETE FROM room_files WHERE line_id`+inOld+`), blank AS (UPDATE room_lines SET `+blanked+` WHERE id`+inOld+`)`)
	if err != nil {
		return err
	}
	return s.sweep(ctx, cutoff, "room_lines", old+`NOT EXISTS (SELECT `+threadOf+`)`, `gone AS (DELETE FROM room_lines WHERE id`+inOld+`)`)
}
