package slack

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"
	"golang.org/x/time/rate"

	"deputy/core/chat"
)

const (
	// maxWaiting bounds the messages that await their commit. Any more go unacknowledged, and Slack repeats them.
	maxWaiting = 4096
	maxBatch   = 100
	// A failed commit is tried again after a pause that doubles from the first to the last.
	firstPause, lastPause = 50 * time.Millisecond, 2 * time.Second
)

// session is one call of Listen. It outlasts the sockets that Slack replaces every few hours.
type session struct {
	follower
	socket  *socketmode.Client
	waiting chan *delivery
	// background runs a task that Listen ends and waits for.
	background func(func(context.Context))
	// unfollow ends the follower of the present socket, and backlog is closed when new messages need no longer wait for it.
	unfollow func()
	backlog  <-chan struct{}
}

// delivery is a message on its way to the inbox. Closing ready publishes message and reply.
type delivery struct {
	envelope string
	ready    chan struct{}
	message  chat.Message
	// reply is the payload of the acknowledgement, if it has one.
	reply any
}

// Listen delivers messages, commands and clicks. It replaces a socket that breaks, and returns when it cannot.
// With a signing secret those come through Handler, and Listen only catches up.
func (a *Adapter) Listen(ctx context.Context, inbox chat.Inbox) error {
	t, err := a.signIn(ctx)
	if err != nil {
		return err
	}
	f := follower{t, inbox, rate.NewLimiter(rate.Every(readInterval), readBurst)}
	if a.options.SigningSecret != "" {
		inbox.Connected(t.self.User)
		f.follow(ctx, false, func() {})
		<-ctx.Done()
		return context.Cause(ctx)
	}
	ctx, stop := context.WithCancelCause(ctx)
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer stop(nil)
	background := func(task func(context.Context)) { tasks.Go(func() { task(ctx) }) }
	s := &session{
		follower: f, background: background, unfollow: func() {},
		socket:  socketmode.New(a.api, socketmode.OptionDialer(a.dialer)),
		waiting: make(chan *delivery, maxWaiting),
	}
	background(s.commitMessages)
	background(func(ctx context.Context) { stop(explainSocket(s.socket.RunContext(ctx))) })
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case event := <-s.socket.Events:
			switch data := event.Data.(type) {
			case *slack.ConnectingEvent:
				s.unfollow()
			case *slack.ConnectionErrorEvent:
				// The library would go on trying in silence, whatever the cause.
				stop(explainSocket(data.ErrorObj))
			case *socketmode.ErrorBadMessage:
				// What the library cannot decode may still hold all that is needed here.
				var request socketmode.Request
				if json.Unmarshal(data.Message, &request) == nil {
					s.route(ctx, &request)
				}
			default:
				if event.Request != nil {
					s.route(ctx, event.Request)
				}
			}
		}
	}
}

// connected catches up on a new socket, since even a short gap may have been a long silence.
func (s *session) connected(ctx context.Context, sockets int) {
	s.inbox.Connected(s.self.User)
	s.unfollow()
	ctx, unfollow := context.WithCancel(ctx)
	backlog, caughtUp := context.WithTimeout(ctx, headStart)
	s.unfollow, s.backlog = unfollow, backlog.Done()
	s.background(func(context.Context) { s.follow(ctx, sockets > 1, caughtUp) })
}

// route hands a request on without waiting for it. What is of no use is acknowledged at once.
func (s *session) route(ctx context.Context, request *socketmode.Request) {
	switch request.Type {
	case socketmode.RequestTypeHello:
		s.connected(ctx, request.NumConnections)
	case socketmode.RequestTypeEventsAPI:
		var callback struct{ Event event }
		if json.Unmarshal(request.Payload, &callback) != nil {
			break
		}
		if news := s.news(callback.Event); news != nil {
			s.enqueue(request, news)
			return
		}
	case socketmode.RequestTypeSlashCommands:
		var typed command
		if json.Unmarshal(request.Payload, &typed) == nil {
			s.enqueue(request, s.command(typed))
			return
		}
	case socketmode.RequestTypeInteractive:
		if pressed, ok := press(request.Payload); ok {
			s.background(func(ctx context.Context) { s.commitClick(ctx, request.EnvelopeID, pressed) })
			return
		}
	}
	if request.EnvelopeID != "" {
		s.ack(ctx, request.EnvelopeID, nil)
	}
}

// enqueue keeps a message's place in line while it is translated, which may take namePatience.
func (s *session) enqueue(request *socketmode.Request, arrived arrival) {
	d := &delivery{envelope: request.EnvelopeID, ready: make(chan struct{})}
	select {
	case s.waiting <- d:
	default:
		return
	}
	backlog := s.backlog
	s.background(func(ctx context.Context) {
		d.message, d.reply = arrived.translate(ctx)
		if backlog != nil {
			<-backlog
		}
		close(d.ready)
	})
}

// commitMessages commits messages in arrival order, as many at once as are ready, and then acknowledges them.
func (s *session) commitMessages(ctx context.Context) {
	var line []*delivery
	for {
		for len(line) == 0 || len(line) < maxBatch && len(s.waiting) > 0 {
			select {
			case d := <-s.waiting:
				line = append(line, d)
			case <-ctx.Done():
				return
			}
		}
		<-line[0].ready
		var messages []chat.Message
		for _, d := range line {
			if !d.isReady() {
				break
			}
			messages = append(messages, d.message)
		}
		if !persist(ctx, func() error { return s.inbox.Receive(ctx, messages...) }) {
			return
		}
		for _, d := range line[:len(messages)] {
			s.ack(ctx, d.envelope, d.reply)
		}
		line = slices.Delete(line, 0, len(messages))
	}
}

func (d *delivery) isReady() bool {
	select {
	case <-d.ready:
		return true
	default:
		return false
	}
}

func (s *session) commitClick(ctx context.Context, envelope string, pressed interaction) {
	click := s.click(ctx, pressed)
	var note string
	if !persist(ctx, func() (err error) { note, err = s.inbox.Click(ctx, click); return err }) {
		return
	}
	s.ack(ctx, envelope, nil)
	s.whisper(ctx, click, note)
}

// ack can fail only as the session ends, and Slack then repeats what it can.
func (s *session) ack(ctx context.Context, envelope string, payload any) {
	_ = s.socket.AckCtx(ctx, envelope, payload)
}

// persist repeats a commit until it succeeds or ctx ends, and reports whether it succeeded. Slack's own
// retries would not do: they are few, late and out of order, and there are none for clicks and commands.
func persist(ctx context.Context, commit func() error) bool {
	for pause := firstPause; ctx.Err() == nil; pause = min(2*pause, lastPause) {
		err := commit()
		if err == nil {
			return true
		}
		if pause == firstPause && ctx.Err() == nil {
			slog.WarnContext(ctx, "could not store what arrived from Slack; trying until it works", "error", err)
		}
		sleep(ctx, pause)
	}
	return false
}

func sleep(ctx context.Context, pause time.Duration) {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
}
