package slack

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"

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
	*Adapter
	inbox    chat.Inbox
	self     *slack.AuthTestResponse
	socket   *socketmode.Client
	users    *cache[chat.User]
	channels *cache[channelInfo]
	waiting  chan *delivery
	// background runs a task that Listen ends and waits for.
	background func(func(context.Context))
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
func (a *Adapter) Listen(ctx context.Context, inbox chat.Inbox) error {
	self, err := a.identify(ctx)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer stop(nil)
	background := func(task func(context.Context)) { tasks.Go(func() { task(ctx) }) }
	s := &session{
		Adapter: a, inbox: inbox, self: self, background: background,
		socket:   socketmode.New(a.api, socketmode.OptionDialer(a.dialer)),
		users:    newCache(background, a.lookUpUser),
		channels: newCache(background, a.lookUpChannel),
		waiting:  make(chan *delivery, maxWaiting),
	}
	background(s.commitMessages)
	background(func(ctx context.Context) { stop(explainSocket(s.socket.RunContext(ctx))) })
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case event := <-s.socket.Events:
			switch data := event.Data.(type) {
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

// identify asks who the bot is, and checks that it will be able to answer.
func (a *Adapter) identify(ctx context.Context) (*slack.AuthTestResponse, error) {
	self, err := a.api.AuthTestContext(ctx)
	if err == nil {
		scopes := strings.Fields(strings.ReplaceAll(self.Header.Get("X-OAuth-Scopes"), ",", " "))
		if self.BotID == "" {
			err = misconfigured("not a bot's token", botTokenAdvice)
		} else if len(scopes) > 0 && !slices.Contains(scopes, "chat:write") {
			err = misconfigured("missing_scope", fmt.Sprintf(scopeAdvice, "chat:write"))
		}
	}
	return self, explain("sign in", err)
}

// route hands a request on without waiting for it. What is of no use is acknowledged at once.
func (s *session) route(ctx context.Context, request *socketmode.Request) {
	switch request.Type {
	case socketmode.RequestTypeHello:
		s.inbox.Connected(s.self.User)
	case socketmode.RequestTypeEventsAPI:
		var callback struct{ Event event }
		if json.Unmarshal(request.Payload, &callback) == nil && s.isNews(callback.Event) {
			s.enqueue(request, func(ctx context.Context) (chat.Message, any) { return s.message(ctx, callback.Event), nil })
			return
		}
	case socketmode.RequestTypeSlashCommands:
		var typed command
		if json.Unmarshal(request.Payload, &typed) == nil {
			s.enqueue(request, func(ctx context.Context) (chat.Message, any) { return s.command(ctx, typed) })
			return
		}
	case socketmode.RequestTypeInteractive:
		var pressed interaction
		if json.Unmarshal(request.Payload, &pressed) == nil && pressed.Type == "block_actions" && len(pressed.Actions) > 0 {
			s.background(func(ctx context.Context) { s.commitClick(ctx, request.EnvelopeID, pressed) })
			return
		}
	}
	if request.EnvelopeID != "" {
		s.ack(ctx, request.EnvelopeID, nil)
	}
}

// enqueue keeps a message's place in line while it is translated, which may take namePatience.
func (s *session) enqueue(request *socketmode.Request, translate func(context.Context) (chat.Message, any)) {
	d := &delivery{envelope: request.EnvelopeID, ready: make(chan struct{})}
	select {
	case s.waiting <- d:
	default:
		return
	}
	s.background(func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, namePatience)
		defer cancel()
		d.message, d.reply = translate(ctx)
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
	patience, cancel := context.WithTimeout(ctx, namePatience)
	defer cancel()
	click := s.click(patience, pressed)
	var note string
	if !persist(ctx, func() (err error) { note, err = s.inbox.Click(ctx, click); return err }) {
		return
	}
	s.ack(ctx, envelope, nil)
	if note == "" {
		return
	}
	if err := s.whisper(ctx, click.Place, click.From.ID, note); err != nil && ctx.Err() == nil {
		slog.WarnContext(ctx, "could not answer a click", "error", err)
	}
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
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	return false
}
