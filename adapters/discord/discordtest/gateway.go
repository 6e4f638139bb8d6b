package discordtest

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/websocket"
)

const dailyIdentifies = 1000

// socket is a gateway connection. The server's lock guards its fields.
type socket struct {
	conn    *websocket.Conn
	session *session
	outbox  [][]byte
	wake    chan struct{}
	frozen  bool
}

func (c *socket) send(frames ...[]byte) {
	if c.frozen {
		return
	}
	c.outbox = append(c.outbox, frames...)
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (s *Server) serveGateway(w http.ResponseWriter, r *http.Request) {
	conn, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	conn.SetReadLimit(4096)
	c := &socket{conn: conn, wake: make(chan struct{}, 1)}
	s.mu.Lock()
	s.sockets[c] = true
	c.send(fmt.Appendf(nil, `{"op":10,"d":{"heartbeat_interval":%d}}`, s.heartbeat.Milliseconds()))
	s.mu.Unlock()
	done := make(chan struct{})
	defer close(done)
	go s.pump(c, done)

	code := 0
	if v := r.URL.Query().Get("v"); v != "9" && v != "10" {
		code = 4012
	}
	for code == 0 {
		var frame []byte
		if _, frame, err = conn.ReadMessage(); err != nil {
			break
		}
		code = s.obey(c, frame)
	}
	if code != 0 {
		_ = conn.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(code, ""), time.Now().Add(time.Minute))
	}
	defer s.lock()()
	if websocket.IsCloseError(err, websocket.CloseNormalClosure, websocket.CloseGoingAway) {
		s.sessions = slices.DeleteFunc(s.sessions, func(session *session) bool { return session == c.session })
	}
	s.drop(c)
}

// pump writes outside the lock, so that a slow bot holds up nobody else.
func (s *Server) pump(c *socket, done <-chan struct{}) {
	for {
		select {
		case <-done:
			return
		case <-c.wake:
		}
		s.mu.Lock()
		frames := c.outbox
		c.outbox = nil
		s.mu.Unlock()
		for _, frame := range frames {
			if c.conn.WriteMessage(websocket.TextMessage, frame) != nil {
				return
			}
		}
	}
}

func (s *Server) drop(c *socket) {
	c.conn.Close()
	delete(s.sockets, c)
	if c.session != nil {
		c.session.socket, c.session.dropped, c.session = nil, time.Now(), nil
	}
	s.updateConnected()
}

// greeting is an Identify or a Resume.
type greeting struct {
	Token      string
	Intents    *int
	Properties *struct{}
	SessionID  string `json:"session_id"`
	Seq        int
}

// obey acts on a frame from the bot, and returns the code to close with or zero.
func (s *Server) obey(c *socket, data []byte) int {
	defer s.lock()()
	var frame struct {
		Op int
		D  json.RawMessage
	}
	if json.Unmarshal(data, &frame) != nil {
		return 4002
	}
	if !s.sockets[c] {
		return 4000
	}
	switch frame.Op {
	case 1:
		var sequence int
		if json.Unmarshal(frame.D, &sequence) != nil {
			return 4002
		}
		if c.session != nil {
			c.session.forget(sequence)
		}
		c.send([]byte(`{"op":11}`))
		return 0
	case 2, 6:
		var g greeting
		switch {
		case json.Unmarshal(frame.D, &g) != nil:
			return 4002
		case c.session != nil:
			return 4005
		case strings.TrimPrefix(g.Token, "Bot ") != s.token:
			return 4004
		case frame.Op == 2:
			return s.identify(c, g)
		}
		return s.resume(c, g)
	}
	return 4001
}

func (s *Server) identify(c *socket, g greeting) int {
	s.identifies++
	switch {
	case s.identifies > dailyIdentifies:
		return 4004
	case g.Properties == nil:
		return 4002
	case g.Intents == nil:
		return 4013
	case s.noContent && *g.Intents&intentContent != 0:
		return 4014
	}
	c.session = &session{id: rand.Text(), intents: *g.Intents, socket: c}
	s.sessions = append(s.sessions, c.session)
	c.session.add("READY", encode(struct {
		User        user     `json:"user"`
		Application object   `json:"application"`
		Guilds      []object `json:"guilds"`
		SessionID   string   `json:"session_id"`
		ResumeURL   string   `json:"resume_gateway_url"`
	}{s.bot, object{s.bot.ID}, []object{{s.guild.ID}}, c.session.id, "ws://" + s.address + "/resume"}))
	if *g.Intents&intentGuilds != 0 {
		c.session.add("GUILD_CREATE", encode(s.snapshot()))
	}
	s.updateConnected()
	return 0
}

func (s *Server) resume(c *socket, g greeting) int {
	living := s.subscribed(0)
	i := slices.IndexFunc(living, func(session *session) bool { return session.id == g.SessionID })
	if i < 0 || g.Seq < living[i].forgotten {
		c.send([]byte(`{"op":9,"d":false}`))
		return 0
	}
	session := living[i]
	if g.Seq > session.sent {
		return 4007
	}
	if session.socket != nil {
		s.drop(session.socket)
	}
	c.session, session.socket, session.sent = session, c, g.Seq
	session.add("RESUMED", json.RawMessage("{}"))
	s.updateConnected()
	return 0
}
