package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/bwmarrin/discordgo"
	"golang.org/x/time/rate"

	"deputy/core/chat"
)

// grace is how long what has been read may take to commit after Listen is told to stop.
const grace = time.Second

// lateness allows for an event that trails the answer to a later heartbeat, and for a clock that is ahead of Discord's.
const lateness = 5 * time.Second

// listener is one call of Listen.
type listener struct {
	*Adapter
	inbox chat.Inbox
	// cursor is the inbox, if it remembers how far Discord has been heard.
	cursor chat.Cursor
	// began is when the present connection was begun. It is live once it has replayed all that it will.
	began time.Time
	live  bool
	// work outlives a connection, since Discord does not repeat what has been read.
	work    context.Context
	workers sync.WaitGroup
}

// Listen delivers messages, commands and clicks. The next call resumes the session, so what is said
// in between arrives. When the connection is lost, Listen first commits all that it has read and no gap precedes.
func (a *Adapter) Listen(ctx context.Context, inbox chat.Inbox) error {
	a.listening.Lock()
	defer a.listening.Unlock()
	a.register(ctx)

	work, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, abandon) })()
	l := &listener{Adapter: a, inbox: inbox, work: work}
	l.cursor, _ = inbox.(chat.Cursor)
	disconnected := make(chan struct{})
	l.workers.Go(func() { l.deliver(disconnected) })

	err := errReconnect
	for pace := rate.NewLimiter(rate.Every(5*time.Second), 3); errors.Is(err, errReconnect); {
		if err = pace.Wait(ctx); err == nil {
			err = a.session.ended(l.connect(ctx))
		}
	}
	close(disconnected)
	l.workers.Wait()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("listen to Discord: %w", err)
}

// connect reads one connection to its end.
func (l *listener) connect(ctx context.Context) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	address, err := l.session.address(ctx, l.rest)
	if err != nil {
		return err
	}
	l.began, l.live = time.Now(), false
	if l.session.id == "" && l.cursor != nil {
		if err := l.outage.recall(ctx, l.cursor); err != nil {
			return err
		}
	}
	socket, err := dial(ctx, &l.dialer, address)
	if err != nil {
		l.session.resumeURL = "" // That host may be gone for good; the main one can resume too.
		return err
	}
	for err = l.session.greet(socket); err == nil; {
		socket.sequence.Store(l.session.sequence)
		err = l.next(ctx, socket)
	}
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		l.session.id = "" // Gaps may have been left out of the backlog, and only a new session finds them again.
	}
	return err
}

// next reads and handles one event.
func (l *listener) next(ctx context.Context, socket *socket) error {
	event, err := socket.read()
	if err != nil {
		return err
	}
	switch event.Operation {
	case opDispatch:
		if err := l.dispatch(ctx, event); err != nil {
			if ctx.Err() != nil {
				return err
			}
			slog.Warn("Skipped a Discord event that could not be read", "event", event.Type, "error", err)
		}
		l.session.sequence = event.Sequence
	case opHeartbeat:
		return socket.beat()
	case opHeartbeatAck:
		if asked := socket.answered(); l.live && !asked.IsZero() {
			return l.backlog.push(ctx, l.outage.settle(asked.Add(-lateness))...)
		}
	case opReconnect:
		return errReconnect
	case opInvalidSession:
		if string(event.RawData) != "true" {
			l.session.id = ""
		}
		return errReconnect
	}
	return nil
}

// dispatch does no I/O, so that a click is never behind anything slow.
func (l *listener) dispatch(ctx context.Context, event discordgo.Event) error {
	switch data := event.RawData; event.Type {
	case "READY":
		return handle(data, func(r ready) error { return l.ready(ctx, r) })
	case "RESUMED":
		l.inbox.Connected(l.directory.bot().Username)
		l.live = true
		return l.proceed(ctx)
	case "MESSAGE_CREATE":
		return handle(data, func(m message) error { return l.hear(ctx, m, "") })
	case "MESSAGE_UPDATE":
		return handle(data, func(m message) error {
			if m.Edited == "" || m.Author.ID == "" {
				return nil // A preview or a pin.
			}
			return l.hear(ctx, m, chat.Edited)
		})
	case "MESSAGE_DELETE":
		return handle(data, func(m message) error { return l.hear(ctx, m, chat.Deleted) })
	case "MESSAGE_DELETE_BULK":
		return handle(data, func(d deletion) (err error) {
			for _, d.ID = range d.IDs {
				err = cmp.Or(err, l.hear(ctx, d.message, chat.Deleted))
			}
			return err
		})
	case "INTERACTION_CREATE":
		return handle(data, func(i interaction) error {
			l.workers.Go(func() { l.interact(i) })
			return nil
		})
	case "GUILD_CREATE", "THREAD_LIST_SYNC":
		return handle(data, func(g guild) error {
			channels := append(g.Channels, g.Threads...)
			l.directory.addChannels(channels...)
			l.directory.addRoles(g.Roles...)
			if g.Unavailable {
				return nil
			}
			return l.proceed(ctx, l.outage.guildBack(g.ID, channels)...)
		})
	case "GUILD_DELETE":
		return handle(data, func(g guild) error {
			if g.Unavailable {
				return nil
			}
			return l.proceed(ctx, l.outage.guildBack(g.ID, nil)...)
		})
	case "CHANNEL_CREATE", "CHANNEL_UPDATE", "THREAD_CREATE", "THREAD_UPDATE":
		return handle(data, func(c channel) error { l.directory.addChannels(c); return nil })
	case "CHANNEL_DELETE", "THREAD_DELETE":
		return handle(data, func(c channel) error { l.directory.channels.Delete(c.ID); return nil })
	case "GUILD_ROLE_CREATE", "GUILD_ROLE_UPDATE":
		return handle(data, func(e struct{ Role role }) error { l.directory.addRoles(e.Role); return nil })
	}
	return nil
}

func handle[Event any](data json.RawMessage, handler func(Event) error) error {
	var event Event
	if err := json.Unmarshal(data, &event); err != nil {
		return err
	}
	return handler(event)
}

func (l *listener) ready(ctx context.Context, r ready) error {
	l.session.id, l.session.resumeURL = r.SessionID, r.ResumeURL
	l.directory.self.Store(&r.User)
	l.inbox.Connected(r.User.Username)
	l.outage.restart(r.Guilds, l.directory.directChannels())
	l.live = true
	return l.proceed(ctx)
}

// hear queues news of a message, behind what was missed in its channel.
func (l *listener) hear(ctx context.Context, m message, change chat.Change) error {
	l.outage.newest = max(l.outage.newest, snowflake(m.ID))
	return l.backlog.push(ctx, append(l.outage.take(m.ChannelID), arrival{message: &m, change: change})...)
}

// proceed queues gaps and, once every guild is back, the rest of what was missed.
func (l *listener) proceed(ctx context.Context, gaps ...arrival) error {
	if l.live && len(l.outage.guilds) == 0 {
		gaps = append(gaps, l.outage.settle(l.began)...)
	}
	return l.backlog.push(ctx, gaps...)
}
