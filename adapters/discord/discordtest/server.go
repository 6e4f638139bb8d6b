// Package discordtest is a fake Discord on loopback: one bot in one guild, behind the REST API and the gateway.
package discordtest

import (
	"cmp"
	"crypto/rand"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"deputy/adapters/chattest"
	"deputy/core/chat"
)

// epoch is the time, in Unix milliseconds, from which ids count.
const epoch = 1420070400000

// Server implements chattest.Server. Its methods panic when given a user or place that it did not make.
type Server struct {
	http    http.Server
	address string
	token   string
	log     chattest.Log

	mu           sync.Mutex
	lastID       uint64
	bot          user
	guild        guild
	members      map[string]*member
	channels     map[string]*channel
	dms          map[string]*channel
	messages     map[string]*message
	nonces       map[string]nonce
	interactions map[string]*interaction
	subcommands  map[string]option
	files        map[string][]byte
	retryAfter   *time.Duration
	elapsed      time.Duration
	limits       limits

	sessions   []*session
	sockets    map[*socket]bool
	connected  chan struct{}
	receiving  bool
	identifies int
	heartbeat  time.Duration
	noContent  bool
}

var _ interface {
	chattest.Server
	chattest.Reviser
} = (*Server)(nil)

// NewServer starts a server. It panics if it cannot listen.
func NewServer() *Server {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	s := &Server{
		address: listener.Addr().String(), token: rand.Text(), files: map[string][]byte{},
		members: map[string]*member{}, channels: map[string]*channel{}, dms: map[string]*channel{},
		messages: map[string]*message{}, nonces: map[string]nonce{}, interactions: map[string]*interaction{},
		sockets: map[*socket]bool{}, connected: make(chan struct{}), heartbeat: 41250 * time.Millisecond,
	}
	s.bot = user{ID: s.newID(), Username: "deputy", Bot: true}
	own := role{ID: s.newID(), Name: s.bot.Username}
	own.Tags.BotID = s.bot.ID
	s.members[s.bot.ID] = &member{User: &s.bot, Roles: []string{own.ID}}
	id := s.newID()
	s.guild = guild{ID: id, OwnerID: s.User("owner").ID, Roles: []role{{ID: id, Name: "@everyone", Permissions: ViewChannel}, own}}
	s.http.Handler = s.routes()
	go s.http.Serve(listener) //nolint:errcheck // It ends with Close.
	return s
}

// lock takes the server's lock and returns the function that releases it.
func (s *Server) lock() func() {
	s.mu.Lock()
	return s.mu.Unlock
}

func (s *Server) newID() string {
	s.lastID = max(s.lastID+1, uint64(time.Now().UnixMilli()-epoch)<<22)
	return strconv.FormatUint(s.lastID, 10)
}

// age returns how long ago an id was made.
func age(id string) time.Duration { return time.Since(time.UnixMilli(int64(number(id)>>22) + epoch)) }

// Platform returns chat.Discord.
func (*Server) Platform() chat.Platform { return chat.Discord }

// URL is the api_url.
func (s *Server) URL() string { return "http://" + s.address }

// Tokens holds the bot's "token".
func (s *Server) Tokens() map[string]string { return map[string]string{"token": s.token} }

// Log is all that the bot has written.
func (s *Server) Log() *chattest.Log { return &s.log }

// RateLimit answers the next send or edit with a 429.
func (s *Server) RateLimit(retryAfter time.Duration) {
	defer s.lock()()
	s.retryAfter = &retryAfter
}

// Elapse ages the nonces and attachment addresses given out so far.
func (s *Server) Elapse(d time.Duration) {
	defer s.lock()()
	s.elapsed += d
}

func (s *Server) now() time.Time { return time.Now().Add(s.elapsed) }

// Description returns a subcommand's description as a client in this locale shows it.
func (s *Server) Description(subcommand, locale string) string {
	defer s.lock()()
	return cmp.Or(s.subcommands[subcommand].Descriptions[locale], s.subcommands[subcommand].Description)
}

// Close stops the server.
func (s *Server) Close() {
	s.http.Close()
	s.Disconnect()
}
