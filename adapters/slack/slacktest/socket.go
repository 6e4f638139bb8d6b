package slacktest

import (
	"container/list"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/gorilla/websocket"

	"deputy/adapters/chattest"
	"deputy/core/chat"
)

const (
	maxSockets = 10
	maxAck     = 20 << 10
	// window bounds the events that await an acknowledgement, so that a burst does not set off retries.
	window       = 1024
	pingInterval = 5 * time.Second
)

// ackWaits is how long each attempt at an event may go unacknowledged. After the last, the event is lost.
var ackWaits = [...]time.Duration{3 * time.Second, time.Minute, 5 * time.Minute, 3 * time.Second}

// object is a JSON object on its way to the bot.
type object = map[string]any

// envelope is one Socket Mode delivery.
type envelope struct {
	Type           string `json:"type"`
	ID             string `json:"envelope_id"`
	Payload        any    `json:"payload"`
	AcceptsPayload bool   `json:"accepts_response_payload"`
	Attempt        int    `json:"retry_attempt"`

	order  int
	socket *socket
	// retry is set for events. Clicks and commands are never repeated.
	retry *time.Timer
	// user typed a command in channel, and sees the payload of its acknowledgement.
	user, channel string
}

type socket struct {
	conn *websocket.Conn
	// frames wait to be written. Closing wake ends the writer.
	frames []any
	wake   chan struct{}
	// retiring is set once the bot was asked to replace the socket.
	retiring bool
	frozen   bool
}

// relay is the state of Socket Mode. Events for a bot that is away, or whose socket breaks, are
// retried as soon as one connects: Slack would take up to five minutes and give up after that.
type relay struct {
	tickets        map[string]bool
	sockets        []*socket
	turn           int
	backlog        list.List
	inFlight       map[string]*envelope
	unacknowledged int
	connected      chan struct{}
	closed         bool
	// hook is nil until PostTo.
	hook *webhook
}

// Connected is closed while a bot has a socket open, or answers at the URL of PostTo.
func (s *Server) Connected() <-chan struct{} {
	defer s.lock()()
	return s.connected
}

// Unacknowledged counts the events that Slack would repeat.
func (s *Server) Unacknowledged() int {
	defer s.lock()()
	return s.unacknowledged
}

// Disconnect cuts the bot's sockets without notice, those that it is still opening too.
func (s *Server) Disconnect() {
	defer s.lock()()
	clear(s.tickets)
	if s.hook != nil {
		s.reach(false)
	}
	for len(s.sockets) > 0 {
		s.drop(s.sockets[0])
	}
}

// Freeze has the open sockets answer nothing, as those of a frozen process do. Slack may
// deal an event to any socket, and the fake now picks one of these for the first two attempts.
func (s *Server) Freeze() {
	defer s.lock()()
	for _, socket := range s.sockets {
		socket.frozen = true
	}
}

// Expire loses the events that await a bot, as Slack does after five minutes.
func (s *Server) Expire() {
	defer s.lock()()
	s.unacknowledged -= s.backlog.Len()
	s.backlog.Init()
}

// Refresh asks the bot to reconnect, as Slack does every few hours.
func (s *Server) Refresh() {
	defer s.lock()()
	for _, socket := range s.sockets {
		socket.retiring = true
		socket.send(object{"type": "disconnect", "reason": "refresh_requested"})
	}
}

// Emit delivers any inner event of the Events API, given as JSON.
func (s *Server) Emit(event string) {
	defer s.lock()()
	s.emit(s.callback(json.RawMessage(event)), 0)
}

func (s *Server) callback(event any) object {
	return object{"type": "event_callback", "team_id": teamID, "event_id": s.newID("Ev"), "event": event}
}

func (s *Server) emit(callback object, attempt int) {
	s.serial++
	s.unacknowledged++
	s.backlog.PushBack(&envelope{Type: "events_api", Payload: callback, Attempt: attempt, order: s.serial})
	s.flush()
}

// offer delivers a click or a command once. With no bot connected it is lost.
func (s *Server) offer(e *envelope) {
	if s.hook != nil && !s.closed {
		s.pumps.Go(func() { s.postOnce(e) })
	} else if len(s.sockets) > 0 {
		s.dispatch(e, s.sockets[len(s.sockets)-1])
	}
}

func (s *Server) dispatch(e *envelope, to *socket) {
	e.ID, e.socket = s.newID("envelope-"), to
	s.inFlight[e.ID] = e
	to.send(*e)
}

// flush deals the backlog out to the sockets in turn.
func (s *Server) flush() {
	if s.hook != nil {
		nudge(s.hook.wake)
	}
	for len(s.sockets) > 0 && len(s.inFlight) < window && s.backlog.Len() > 0 {
		e := s.backlog.Remove(s.backlog.Front()).(*envelope)
		s.turn++
		to := s.sockets[s.turn%len(s.sockets)]
		if i := slices.IndexFunc(s.sockets, func(other *socket) bool { return other.frozen }); i >= 0 && e.Attempt < 2 {
			to = s.sockets[i]
		}
		s.dispatch(e, to)
		id := e.ID
		e.retry = time.AfterFunc(ackWaits[e.Attempt], func() {
			defer s.lock()()
			if s.inFlight[id] == nil {
				return
			}
			delete(s.inFlight, id)
			if e.Attempt++; e.Attempt < len(ackWaits) {
				s.backlog.PushBack(e)
			} else {
				s.unacknowledged--
			}
			s.flush()
		})
	}
}

// drop closes a socket and puts its unacknowledged events back, in order.
func (s *Server) drop(gone *socket) {
	i := slices.Index(s.sockets, gone)
	if i < 0 {
		return
	}
	if s.sockets = slices.Delete(s.sockets, i, i+1); len(s.sockets) == 0 {
		s.connected = make(chan struct{})
	}
	close(gone.wake)
	gone.conn.Close()
	var again []*envelope
	for id, e := range s.inFlight {
		if e.socket != gone {
			continue
		}
		delete(s.inFlight, id)
		if e.retry != nil {
			e.retry.Stop()
			e.Attempt = min(e.Attempt+1, len(ackWaits)-1)
			again = append(again, e)
		}
	}
	slices.SortFunc(again, func(a, b *envelope) int { return b.order - a.order })
	for _, e := range again {
		s.backlog.PushFront(e)
	}
	s.flush()
}

type ack struct {
	ID      string `json:"envelope_id"`
	Payload *reply `json:"payload"`
}

// reply is what the bot answers a command with.
type reply struct {
	Text         string          `json:"text"`
	Blocks       json.RawMessage `json:"blocks"`
	ResponseType string          `json:"response_type"`
}

func (s *Server) acknowledge(from *socket, a ack) {
	e := s.inFlight[a.ID]
	if e == nil || e.socket != from {
		return
	}
	delete(s.inFlight, a.ID)
	if e.retry != nil {
		e.retry.Stop()
		s.unacknowledged--
	}
	s.showReply(e, a.Payload)
	s.flush()
}

func (s *Server) showReply(e *envelope, r *reply) {
	if !e.AcceptsPayload || r == nil {
		return
	}
	if shown, err := s.show(draft{text: r.Text, blocks: string(r.Blocks)}); err == nil {
		sent := chattest.Sent{ID: s.newTS(), Place: chat.Place{Channel: e.channel}}
		if r.ResponseType != "in_channel" {
			sent.PrivateTo = e.user
		}
		s.log.Add(shown.fill(sent))
	}
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	upgrader := websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}
	ticket := r.PathValue("ticket")
	unlock := s.lock()
	if !s.tickets[ticket] || s.closed || len(s.sockets) == maxSockets {
		unlock()
		http.Error(w, "no such ticket, or too many sockets", http.StatusUnauthorized)
		return
	}
	defer unlock()
	delete(s.tickets, ticket)
	conn, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return
	}
	// The bot has closed the socket that this one replaces, though its reader may not have seen that yet.
	if i := slices.IndexFunc(s.sockets, func(old *socket) bool { return old.retiring }); i >= 0 {
		s.drop(s.sockets[i])
	}
	opened := &socket{conn: conn, wake: make(chan struct{}, 1)}
	if s.sockets = append(s.sockets, opened); len(s.sockets) == 1 {
		close(s.connected)
	}
	opened.send(object{"type": "hello", "num_connections": len(s.sockets)})
	s.flush()
	s.pumps.Go(func() { s.read(opened) })
	s.pumps.Go(func() { s.write(opened) })
}

func (s *socket) send(frame any) {
	if s.frozen {
		return
	}
	s.frames = append(s.frames, frame)
	nudge(s.wake)
}

func nudge(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// read takes acknowledgements until the socket breaks. It takes the lock itself.
func (s *Server) read(from *socket) {
	for {
		_, frame, err := from.conn.ReadMessage()
		if err != nil {
			defer s.lock()()
			s.drop(from)
			return
		}
		var a ack
		if len(frame) < maxAck && json.Unmarshal(frame, &a) == nil {
			unlock := s.lock()
			s.acknowledge(from, a)
			unlock()
		}
	}
}

// write sends frames and pings until the socket is dropped. It takes the lock itself,
// and leaves a broken socket for read to notice.
func (s *Server) write(to *socket) {
	ping := time.NewTicker(pingInterval)
	defer ping.Stop()
	for {
		select {
		case <-ping.C:
			_ = to.conn.WriteMessage(websocket.PingMessage, nil)
		case _, open := <-to.wake:
			if !open {
				return
			}
			unlock := s.lock()
			frames := to.frames
			to.frames = nil
			unlock()
			for _, frame := range frames {
				_ = to.conn.WriteJSON(frame)
			}
		}
	}
}
