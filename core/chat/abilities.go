package chat

import (
	"context"
	"errors"
	"net/http"
	"time"
)

// An Adapter has those of these abilities that its platform has. Adapter's rules hold for them all.

// Groups is an Adapter whose platform has user groups.
type Groups interface {
	// GroupMembers returns the ids of the users in a group.
	GroupMembers(ctx context.Context, group string) ([]string, error)
}

// ErrTooLarge means that an attachment is past the caller's limit or the platform's.
var ErrTooLarge = errors.New("too large")

// Files is an Adapter that fetches attachments.
type Files interface {
	// Download stops with ErrTooLarge after limit bytes. It sends a token to the platform's own hosts only.
	Download(ctx context.Context, attachment Attachment, limit int64) ([]byte, error)
}

// Threads is an Adapter that can read a thread.
type Threads interface {
	// Earlier returns the thread's first message and the last ones before the given one, at most limit in all,
	// oldest first. The bot's own are included, and the blocks and embeds of other bots are read as text.
	Earlier(ctx context.Context, thread Place, before string, limit int) ([]Quote, error)
}

// Said is a message in a place's history.
type Said struct {
	Quote
	At time.Time
}

// History is an Adapter that can read back what was said.
type History interface {
	// Recent returns the last messages since a time, at most limit, oldest first: a thread's, or those at a channel's top level.
	Recent(ctx context.Context, place Place, since time.Time, limit int) ([]Said, error)
}

// Draft is a provisional message that shows how a run is getting on.
type Draft struct {
	// Key is the same for all versions of one draft.
	Key     string
	Place   Place
	Direct  bool
	ReplyTo string
	// For is the user who asked.
	For string
	// Markdown is all of the answer so far, and fits one message. It never pings or unfurls.
	Markdown string
}

// Live is an Adapter that can show work in progress.
type Live interface {
	// Working shows at once that the bot is busy with a message, by typing or a reaction, or stops showing it.
	// It returns how long the sign lasts, or zero if it lasts until it is turned off.
	Working(ctx context.Context, place Place, message string, on bool) (time.Duration, error)
	// Delete removes a message that the bot sent. One that is gone already is no error.
	Delete(ctx context.Context, place Place, id string) error
}

// Streamer is an Adapter whose platform has its own way to stream an answer.
type Streamer interface {
	// Stream shows a newer version of a draft. id is what the last call returned, and empty at first. It returns a
	// message's id, on which Edit and Delete work and end the stream, or "" if the draft vanishes by itself.
	// It fails with errors.ErrUnsupported where, or once, the platform cannot stream this draft.
	Stream(ctx context.Context, id string, draft Draft) (string, error)
}

// Receiver is an Adapter to which the platform can post events. Listen then only
// announces the address and catches up, while any node may serve the handler.
type Receiver interface {
	// Handler verifies each request, and answers it with success only after the commit.
	// It returns nil if the adapter is set up to use a socket or to poll.
	Handler(inbox Inbox) http.Handler
}

// Cursor is an Inbox that remembers how far a connection has been heard, so that
// its adapter can fetch what was said during an outage.
type Cursor interface {
	// Missed returns the time from which to read again, and where: up to limit channels and as
	// many threads, the most recently active first. There are none on a first connection.
	Missed(ctx context.Context, limit int) (since time.Time, places []Place, err error)
	// Paced is false if the operator leaves this connection's rate limits to the platform's 429s.
	Paced() bool
	// Heard records that all that was said before this time is committed. An adapter
	// calls it once it has caught up, and then twice a minute while it is connected.
	Heard(ctx context.Context, until time.Time) error
}

// Opener is an Adapter on whose platform a thread has to be made before anything is sent to it.
type Opener interface {
	// OpenThread returns the Place.Thread below a message at a channel's top level, and makes it if there is none.
	OpenThread(ctx context.Context, channel, message, title string) (string, error)
}
