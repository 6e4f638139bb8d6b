package discordtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// failure is an error response.
type failure struct {
	status     int
	Code       int     `json:"code"`
	Message    string  `json:"message"`
	RetryAfter float64 `json:"retry_after,omitempty"`
}

func fail(status, code int, message string) *failure {
	return &failure{status: status, Code: code, Message: message}
}

func invalid(what string) *failure { return fail(400, 50035, "Invalid Form Body: "+what) }

var (
	unknownMember  = fail(404, 10007, "Unknown Member")
	unknownMessage = fail(404, 10008, "Unknown Message")
	unknownGuild   = fail(404, 10004, "Unknown Guild")
	missingAccess  = fail(403, 50001, "Missing Access")
	tooLarge       = fail(413, 40005, "Request entity too large")
)

// endpoint runs under the server's lock and returns a *failure, a value to encode, or nil for no content.
type endpoint func(r *http.Request) any

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", s.serveGateway)
	mux.HandleFunc("GET /resume", s.serveGateway)
	mux.HandleFunc("GET /attachments/{attachment}/{name}", s.serveFile)
	for pattern, handler := range map[string]endpoint{
		"GET /gateway/bot":                                    s.gatewayBot,
		"GET /applications/@me":                               s.application,
		"GET /users/@me/guilds":                               func(*http.Request) any { return []object{{s.guild.ID}} },
		"POST /applications/{application}/commands":           s.registerCommand,
		"POST /users/@me/channels":                            s.openDM,
		"GET /guilds/{guild}":                                 s.inGuild(func(*http.Request) any { return s.guild }),
		"GET /guilds/{guild}/members/{user}":                  s.inGuild(s.member),
		"GET /channels/{channel}":                             s.inChannel(func(_ *http.Request, c *channel) any { return c }),
		"PATCH /channels/{channel}":                           s.inChannel(modifyThread),
		"GET /channels/{channel}/thread-members/{user}":       s.inChannel(threadMember),
		"GET /channels/{channel}/messages":                    s.inChannel(s.history),
		"POST /channels/{channel}/messages":                   s.limited(s.inChannel(s.create)),
		"PATCH /channels/{channel}/messages/{message}":        s.limited(s.onMessage(s.edit)),
		"GET /channels/{channel}/messages/{message}":          s.onMessage(s.message),
		"DELETE /channels/{channel}/messages/{message}":       s.onMessage(s.delete),
		"POST /channels/{channel}/messages/{message}/threads": s.onMessage(s.startThread),
		"POST /channels/{channel}/typing":                     s.inChannel(s.typing),
		"GET /users/@me":                                      func(*http.Request) any { return s.bot },
		"POST /interactions/{interaction}/{token}/callback":   s.callback,
	} {
		for _, version := range []string{"v9", "v10"} {
			mux.HandleFunc(strings.Replace(pattern, " ", " /api/"+version, 1), s.serve(handler))
		}
	}
	mux.HandleFunc("/", s.serve(func(*http.Request) any { return fail(404, 0, "404: Not Found") }))
	return mux
}

func (s *Server) serve(handler endpoint) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 25<<20))
		r.Body = io.NopCloser(bytes.NewReader(body))
		s.stall(r)
		status, answer := s.run(handler, r, err == nil)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = w.Write(answer)
	}
}

func (s *Server) run(handler endpoint, r *http.Request, whole bool) (int, []byte) {
	defer s.lock()()
	var result any
	switch {
	case r.PathValue("token") == "" && r.Header.Get("Authorization") != "Bot "+s.token:
		result = fail(401, 0, "401: Unauthorized")
	case r.PathValue("token") == "" && !s.limits.admit():
		result = &failure{status: 429, Message: "You are being rate limited.", RetryAfter: 1}
	case !whole:
		result = tooLarge
	default:
		result = handler(r)
	}
	switch result := result.(type) {
	case nil:
		return http.StatusNoContent, nil
	case *failure:
		s.limits.count(result.status)
		return result.status, encode(result)
	}
	return http.StatusOK, encode(result)
}

func (s *Server) limited(next endpoint) endpoint {
	return func(r *http.Request) any {
		if wait := s.retryAfter; wait != nil {
			s.retryAfter = nil
			return &failure{status: 429, Message: "You are being rate limited.", RetryAfter: wait.Seconds()}
		}
		return next(r)
	}
}

func (s *Server) inGuild(next endpoint) endpoint {
	return func(r *http.Request) any {
		if r.PathValue("guild") != s.guild.ID {
			return unknownGuild
		}
		return next(r)
	}
}

func (s *Server) inChannel(next func(*http.Request, *channel) any) endpoint {
	return func(r *http.Request) any {
		switch c := s.channels[r.PathValue("channel")]; {
		case c == nil:
			return fail(404, 10003, "Unknown Channel")
		case c.shut() && c.Type != dmChannel:
			return missingAccess
		default:
			return next(r, c)
		}
	}
}

func (s *Server) onMessage(next func(*http.Request, *channel, *message) any) endpoint {
	return s.inChannel(func(r *http.Request, c *channel) any {
		m := s.messages[r.PathValue("message")]
		if m == nil || m.ChannelID != c.ID {
			return unknownMessage
		}
		return next(r, c, m)
	})
}

func (s *Server) gatewayBot(*http.Request) any {
	return json.RawMessage(fmt.Sprintf(
		`{"url":"ws://%s","shards":1,"session_start_limit":{"total":%d,"remaining":%d,"reset_after":14400000,"max_concurrency":1}}`,
		s.address, dailyIdentifies, max(0, dailyIdentifies-s.identifies)))
}

func (s *Server) registerCommand(r *http.Request) any {
	if r.PathValue("application") != s.bot.ID {
		return missingAccess
	}
	var command option
	if json.NewDecoder(r.Body).Decode(&command) != nil || !validOptions([]option{command}) || command.size() > 4000 {
		return invalid("options")
	}
	if command.Name == "deputy" {
		s.subcommands = map[string]option{}
		for _, sub := range command.Options {
			s.subcommands[sub.Name] = sub
		}
	}
	return command
}

var optionName = regexp.MustCompile(`^[-_\p{Ll}\p{Lo}\p{N}]{1,32}$`)

var locales = strings.Fields("id da de en-GB en-US es-ES es-419 fr hr it lt hu nl no pl pt-BR ro fi sv-SE vi tr cs el bg ru uk hi th zh-CN ja zh-TW ko")

// size counts the characters that Discord limits for a command as a whole.
func (o option) size() int {
	total := length(o.Name + o.Description + o.Value)
	for _, part := range slices.Concat(o.Options, o.Choices) {
		total += part.size()
	}
	return total
}

func validOptions(options []option) bool {
	named := map[string]bool{}
	for i, o := range options {
		if len(o.Choices) > 25 || o.Required && i > 0 && !options[i-1].Required {
			return false
		}
		if named[o.Name] || o.Type == 0 || !optionName.MatchString(o.Name) ||
			o.Description == "" || length(o.Description) > 100 || !validOptions(o.Options) {
			return false
		}
		for locale, text := range o.Descriptions {
			if !slices.Contains(locales, locale) || text == "" || length(text) > 100 {
				return false
			}
		}
		named[o.Name] = true
	}
	return len(options) <= 25
}

func (s *Server) openDM(r *http.Request) any {
	var request struct {
		Recipient string `json:"recipient_id"`
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil || s.members[request.Recipient] == nil {
		return fail(400, 50033, "Invalid Recipient(s)")
	}
	return s.dm(request.Recipient)
}

func (s *Server) member(r *http.Request) any {
	if m := s.members[r.PathValue("user")]; m != nil {
		return m
	}
	return unknownMember
}

func threadMember(r *http.Request, c *channel) any {
	if !c.joined[r.PathValue("user")] {
		return unknownMember
	}
	return object{c.ID}
}

func modifyThread(r *http.Request, c *channel) any {
	var request struct{ Archived *bool }
	if json.NewDecoder(r.Body).Decode(&request) != nil || request.Archived == nil || c.parent == nil {
		return fail(403, 50013, "Missing Permissions")
	}
	c.archived = *request.Archived
	return c
}
