// Package core runs the gateway's stages together. A message passes them in this order:
// admit commits it, run answers it with gate and approve around each call, and send delivers the answer.
package core

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"deputy/core/admit"
	"deputy/core/chat"
	"deputy/core/host"
	"deputy/core/run"
	"deputy/core/send"
	"deputy/storage"
)

// Event is a change in a connection: it is receiving as Name, or has stopped with Err.
type Event struct {
	Connection chat.Connection
	Name       string
	Err        error
	// Final says that the gateway will not try the connection again before a reload.
	Final bool
}

// Gateway is one node at work. Reload and Stop are not called concurrently.
type Gateway struct {
	host      *host.Host
	node      *storage.Node
	report    func(Event)
	listeners map[chat.Connection]*listener
	handlers  atomic.Pointer[map[chat.Connection]http.Handler]
}

type listener struct {
	adapter chat.Adapter
	// handler is nil unless the platform posts its events.
	handler http.Handler
	stop    context.CancelFunc
	done    chan struct{}
}

// Start takes up unfinished work and starts listening. report is called from any goroutine.
func Start(ctx context.Context, h *host.Host, report func(Event)) (*Gateway, error) {
	sender := send.New(h)
	runner := run.New(h, sender)
	node, err := h.Store.Join(ctx, map[storage.LaneKind]storage.Worker{
		storage.RunLane:     runner.Work,
		storage.SummaryLane: runner.Summarise,
		storage.SendLane:    sender.Work,
		storage.DraftLane:   sender.Clear,
	})
	if err != nil {
		return nil, err
	}
	node.OnStop(h.Interrupt)
	g := &Gateway{host: h, node: node, report: report, listeners: map[chat.Connection]*listener{}}
	g.Reload(h.Setup())
	return g, nil
}

// Reload puts a setup in force. A connection that is listening on the same adapter as before is not disturbed.
func (g *Gateway) Reload(setup *host.Setup) {
	g.host.Replace(setup)
	g.stopListeners(func(name chat.Connection, l *listener) bool {
		select {
		case <-l.done:
			return true
		default:
			return setup.Connections[name].Adapter != l.adapter
		}
	})
	handlers := map[chat.Connection]http.Handler{}
	for name, connection := range setup.Connections {
		if g.listeners[name] == nil {
			g.listeners[name] = g.startListener(name, connection.Adapter)
		}
		handlers[name] = g.listeners[name].handler
	}
	g.handlers.Store(&handlers)
}

// Handler takes the events that a connection's platform posts, whichever node is listening for it.
// For any other connection it answers 404. It may be called from any goroutine.
func (g *Gateway) Handler(name chat.Connection) http.Handler {
	if handler := (*g.handlers.Load())[name]; handler != nil {
		return handler
	}
	return http.NotFoundHandler()
}

func (g *Gateway) startListener(name chat.Connection, adapter chat.Adapter) *listener {
	ctx, stop := context.WithCancel(context.Background())
	l := &listener{adapter: adapter, stop: stop, done: make(chan struct{})}
	in := inbox{admit.New(g.host, name, adapter.Platform()), func(bot string) { g.report(Event{Connection: name, Name: bot}) }}
	if receiver, ok := adapter.(chat.Receiver); ok {
		l.handler = receiver.Handler(in)
	}
	go func() {
		defer close(l.done)
		g.node.Alone(ctx, storage.ListenLane.Lane(string(name)), func(ctx context.Context) { g.listen(ctx, name, adapter, in) })
	}()
	return l
}

func (g *Gateway) stopListeners(which func(chat.Connection, *listener) bool) {
	var stopping sync.WaitGroup
	for name, l := range g.listeners {
		if which(name, l) {
			delete(g.listeners, name)
			l.stop()
			stopping.Go(func() { <-l.done })
		}
	}
	stopping.Wait()
}

// inbox embeds the concrete type, so that adapters find its optional abilities.
type inbox struct {
	*admit.Inbox
	connected func(name string)
}

func (in inbox) Connected(name string) { in.connected(name) }

// listen keeps one connection up, whatever becomes of the others.
func (g *Gateway) listen(ctx context.Context, connection chat.Connection, adapter chat.Adapter, in inbox) {
	const shortest, longest = 250 * time.Millisecond, 30 * time.Second
	for pause := shortest; ; pause = min(2*pause, longest) {
		began := time.Now()
		err := adapter.Listen(ctx, in)
		if ctx.Err() != nil {
			return
		}
		final := errors.Is(err, chat.ErrMisconfigured) || errors.Is(err, chat.ErrClosed)
		if g.report(Event{Connection: connection, Err: err, Final: final}); final {
			return
		}
		var limited *chat.RateLimitedError
		if errors.As(err, &limited) {
			pause = max(pause, limited.RetryAfter)
		} else if time.Since(began) > longest {
			pause = shortest
		}
		if !storage.Pause(ctx, pause) {
			return
		}
	}
}

// Stop takes no more messages and finishes the work in hand, until ctx ends.
// What is unfinished then is taken up by another node or the next start.
func (g *Gateway) Stop(ctx context.Context) {
	g.stopListeners(func(chat.Connection, *listener) bool { return true })
	if g.node.Drain(ctx); ctx.Err() != nil {
		slog.Info("leaving unfinished work for the next start")
	}
	g.node.Close()
}
