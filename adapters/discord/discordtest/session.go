package discordtest

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// resumeWindow is how long a session outlives its connection.
const resumeWindow = 3 * time.Minute

// session is a numbered stream of events, which outlives its connections.
type session struct {
	id      string
	intents int
	// frames holds the events after number forgotten. Those up to number sent have gone to a socket.
	frames          [][]byte
	forgotten, sent int
	// socket is nil from the time dropped.
	socket  *socket
	dropped time.Time
}

func (s *session) last() int { return s.forgotten + len(s.frames) }

func (s *session) add(event string, data json.RawMessage) {
	s.frames = append(s.frames, fmt.Appendf(nil, `{"op":0,"s":%d,"t":%q,"d":%s}`, s.last()+1, event, data))
	s.flush()
}

func (s *session) flush() {
	if s.socket != nil {
		s.socket.send(s.frames[s.sent-s.forgotten:]...)
		s.sent = s.last()
	}
}

// forget drops the events that a heartbeat has confirmed.
func (s *session) forget(through int) {
	if s.forgotten < through && through <= s.sent {
		s.frames, s.forgotten = s.frames[through-s.forgotten:], through
	}
}

// subscribed returns the living sessions that asked for an intent.
func (s *Server) subscribed(intent int) (sessions []*session) {
	s.sessions = slices.DeleteFunc(s.sessions, func(old *session) bool {
		return old.socket == nil && time.Since(old.dropped) > resumeWindow
	})
	for _, session := range s.sessions {
		if session.intents&intent == intent {
			sessions = append(sessions, session)
		}
	}
	return sessions
}

func (s *Server) dispatch(intent int, event string, data any) {
	encoded := encode(data)
	for _, session := range s.subscribed(intent) {
		session.add(event, encoded)
	}
}

// Connected is closed while a bot is receiving.
func (s *Server) Connected() <-chan struct{} {
	defer s.lock()()
	return s.connected
}

func (s *Server) updateConnected() {
	was := s.receiving
	s.receiving = slices.ContainsFunc(s.sessions, func(session *session) bool { return session.socket != nil })
	if s.receiving && !was {
		close(s.connected)
	} else if was && !s.receiving {
		s.connected = make(chan struct{})
	}
}

// Unacknowledged counts the events that wait for the newest session to resume. Discord has no
// acknowledgements, so nothing that reached a connection counts.
func (s *Server) Unacknowledged() int {
	defer s.lock()()
	if len(s.sessions) == 0 {
		return 0
	}
	newest := s.sessions[len(s.sessions)-1]
	return newest.last() - newest.sent
}

// Disconnect cuts the connections and leaves their sessions to be resumed.
func (s *Server) Disconnect() {
	defer s.lock()()
	for socket := range s.sockets {
		s.drop(socket)
	}
}

// EndSessions cuts the connections and refuses to resume their sessions.
func (s *Server) EndSessions() {
	defer s.lock()()
	for socket := range s.sockets {
		s.drop(socket)
	}
	s.sessions = nil
}

// AskToReconnect sends opcode 7, as Discord does now and then.
func (s *Server) AskToReconnect() {
	defer s.lock()()
	for socket := range s.sockets {
		socket.send([]byte(`{"op":7,"d":null}`))
	}
}

// Freeze has the present connections stay open and carry nothing more.
func (s *Server) Freeze() {
	defer s.lock()()
	for socket := range s.sockets {
		socket.frozen = true
	}
}

// SetHeartbeat sets the heartbeat interval of later connections.
func (s *Server) SetHeartbeat(interval time.Duration) {
	defer s.lock()()
	s.heartbeat = interval
}

// DisableMessageContent turns the privileged intent off, so that asking for it closes with 4014.
func (s *Server) DisableMessageContent() {
	defer s.lock()()
	s.noContent = true
}

// Identifies returns how many of the day's 1,000 Identifies have been used.
func (s *Server) Identifies() int {
	defer s.lock()()
	return s.identifies
}

// SpendIdentifies uses up Identifies, as other processes with the token would.
func (s *Server) SpendIdentifies(n int) {
	defer s.lock()()
	s.identifies += n
}
