package discord

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/gorilla/websocket"
)

// Gateway opcodes.
const (
	opDispatch       = 0
	opHeartbeat      = 1
	opIdentify       = 2
	opResume         = 6
	opReconnect      = 7
	opInvalidSession = 9
	opHello          = 10
	opHeartbeatAck   = 11
)

// maxFrame leaves room for the largest event, a big server's GUILD_CREATE.
const maxFrame = 64 << 20

// longestBeat shortens Discord's heartbeat interval, since each answer moves the cursor on.
const longestBeat = 30 * time.Second

// socket is one connection to the gateway. It sends no close frame, which could end the session.
type socket struct {
	conn    *websocket.Conn
	writing sync.Mutex
	// interval is the most time allowed between heartbeats, and sequence what they report.
	interval time.Duration
	sequence atomic.Int64

	beating sync.Mutex
	// unanswered holds the times of the heartbeats whose answers have not been read.
	unanswered []time.Time
}

// dial connects and waits for Hello. The socket beats until ctx ends, and is then closed.
func dial(ctx context.Context, dialer *websocket.Dialer, address string) (*socket, error) {
	conn, _, err := dialer.DialContext(ctx, address+"?encoding=json&v="+discordgo.APIVersion, nil) //nolint:bodyclose // The dialer owns the body.
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	conn.SetReadLimit(maxFrame)
	s := &socket{conn: conn, interval: patience}
	event, err := s.read()
	if err != nil {
		return nil, err
	}
	var hello struct {
		Interval int `json:"heartbeat_interval"`
	}
	if event.Operation != opHello || json.Unmarshal(event.RawData, &hello) != nil || hello.Interval <= 0 {
		return nil, fmt.Errorf("expected Hello and got opcode %d", event.Operation)
	}
	s.interval = time.Duration(hello.Interval) * time.Millisecond
	go func() {
		// A failed beat goes unanswered, which the reader notices.
		every := min(s.interval, longestBeat)
		for wait := rand.N(every); sleep(ctx, wait) == nil && s.beat() == nil; {
			wait = every
		}
	}()
	return s, nil
}

// read returns the next event. Every heartbeat is answered, so two intervals of silence mean a dead connection.
func (s *socket) read() (event discordgo.Event, err error) {
	if err := s.conn.SetReadDeadline(time.Now().Add(2 * s.interval)); err != nil {
		return event, err
	}
	err = s.conn.ReadJSON(&event)
	return event, err
}

// answered returns when the heartbeat was sent that Discord has just answered, or zero if none was.
func (s *socket) answered() (asked time.Time) {
	s.beating.Lock()
	defer s.beating.Unlock()
	if len(s.unanswered) > 0 {
		asked, s.unanswered = s.unanswered[0], s.unanswered[1:]
	}
	return asked
}

func (s *socket) beat() error {
	s.beating.Lock()
	s.unanswered = append(s.unanswered, time.Now())
	s.beating.Unlock()
	if sequence := s.sequence.Load(); sequence > 0 {
		return s.write(opHeartbeat, sequence)
	}
	return s.write(opHeartbeat, nil)
}

func (s *socket) write(op int, data any) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := s.conn.SetWriteDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	return s.conn.WriteJSON(struct {
		Op   int `json:"op"`
		Data any `json:"d"`
	}{op, data})
}
