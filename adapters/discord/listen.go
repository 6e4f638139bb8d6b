package discord

import (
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

// listener is one call of Listen.
type listener struct {
	*Adapter
	inbox chat.Inbox
	// work outlives a connection, since Discord does not repeat what has been read.
	work    context.Context
	workers sync.WaitGroup
}

// Listen delivers messages, commands and clicks. The next call resumes the session, so what is said
// in between arrives. When the connection is lost, Listen first commits all that it has read.
func (a *Adapter) Listen(ctx context.Context, inbox chat.Inbox) error {
	a.listening.Lock()
	defer a.listening.Unlock()
	a.register(ctx)

	work, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, abandon) })()
	l := &listener{Adapter: a, inbox: inbox, work: work}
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
	socket, err := dial(ctx, &l.dialer, address)
	if err != nil {
		l.session.resumeURL = "" // That host may be gone for good; the main one can resume too.
		return err
	}
	for err = l.session.greet(socket); err == nil; {
		socket.sequence.Store(l.session.sequence)
		err = l.next(ctx, socket)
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
	case "MESSAGE_CREATE":
		return handle(data, func(m message) error { return l.backlog.add(ctx, m) })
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
			return l.backlog.catchUp(ctx, g.ID, channels)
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
	return l.backlog.restart(ctx, r.Guilds, l.directory.directChannels())
}
