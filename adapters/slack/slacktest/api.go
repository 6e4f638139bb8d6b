package slacktest

import (
	"cmp"
	"encoding/json"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// refusal is an "ok": false answer.
type refusal struct {
	Code   string `json:"error"`
	Needed string `json:"needed,omitempty"`
	OK     bool   `json:"ok"`
}

func refuse(code string) *refusal { return &refusal{Code: code} }

type method struct {
	serve func(*Server, url.Values) (object, *refusal)
	// scope is empty when none is needed, or when it depends on the conversation.
	scope string
	// limited marks the methods that RateLimit applies to.
	limited bool
}

var methods = map[string]method{
	"apps.connections.open":        {serve: (*Server).openConnection},
	"auth.test":                    {serve: (*Server).authTest},
	"users.info":                   {serve: (*Server).userInfo, scope: "users:read"},
	"usergroups.users.list":        {serve: (*Server).groupMembers, scope: "usergroups:read"},
	"conversations.info":           {serve: (*Server).channelInfo},
	"conversations.members":        {serve: (*Server).channelMembers},
	"conversations.open":           {serve: (*Server).openDM, scope: "im:write"},
	"chat.postMessage":             {serve: (*Server).postMessage, scope: "chat:write", limited: true},
	"chat.update":                  {serve: (*Server).update, scope: "chat:write", limited: true},
	"conversations.history":        {serve: (*Server).history},
	"conversations.replies":        {serve: (*Server).replies},
	"reactions.add":                {serve: (*Server).addReaction, scope: "reactions:write"},
	"reactions.remove":             {serve: (*Server).removeReaction, scope: "reactions:write"},
	"files.info":                   {serve: (*Server).fileInfo, scope: "files:read"},
	"chat.delete":                  {serve: (*Server).deleteMessage, scope: "chat:write"},
	"chat.startStream":             {serve: (*Server).startStream, scope: "chat:write"},
	"chat.appendStream":            {serve: (*Server).appendStream, scope: "chat:write"},
	"chat.stopStream":              {serve: (*Server).stopStream, scope: "chat:write"},
	"chat.postEphemeral":           {serve: (*Server).postEphemeral, scope: "chat:write"},
	"files.getUploadURLExternal":   {serve: (*Server).startUpload, scope: "files:write", limited: true},
	"files.completeUploadExternal": {serve: (*Server).completeUpload, scope: "files:write"},
}

func (s *Server) serveAPI(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("method")
	if err := r.ParseForm(); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	unlock := s.lock()
	s.calls[name]++
	held := s.held[name]
	unlock()
	if held != nil {
		select {
		case <-held:
		case <-s.closing:
		case <-r.Context().Done():
		}
	}
	token := cmp.Or(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), r.PostForm.Get("token"))
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	unlock = s.lock()
	answer, refused := s.call(name, token, r.PostForm, w.Header())
	unlock()
	if refused == nil {
		answer["ok"] = true
		_ = json.NewEncoder(w).Encode(answer)
		return
	}
	if refused.Code == "ratelimited" {
		w.WriteHeader(http.StatusTooManyRequests)
	}
	_ = json.NewEncoder(w).Encode(refused)
}

func (s *Server) call(name, token string, form url.Values, header http.Header) (object, *refusal) {
	m, known := methods[name]
	switch {
	case !known:
		return nil, refuse("unknown_method")
	case token == "":
		return nil, refuse("not_authed")
	case token != botToken && token != appToken:
		return nil, refuse("invalid_auth")
	case name != "auth.test" && (token == appToken) != (name == "apps.connections.open"):
		return nil, refuse("not_allowed_token_type")
	case m.scope != "" && !s.granted(m.scope):
		return nil, &refusal{Code: "missing_scope", Needed: m.scope}
	case s.faults[name] != "":
		return nil, refuse(s.faults[name])
	case s.throttled[name]:
		delete(s.throttled, name)
		header.Set("Retry-After", "1")
		return nil, refuse("ratelimited")
	case m.limited && s.retryAfter != nil:
		header.Set("Retry-After", strconv.Itoa(int(math.Ceil(s.retryAfter.Seconds()))))
		s.retryAfter = nil
		return nil, refuse("ratelimited")
	case name == "auth.test" && token == appToken:
		return object{"app_name": BotName}, nil
	}
	if s.scopes != nil {
		header.Set("X-OAuth-Scopes", strings.Join(s.scopes, ","))
	}
	return m.serve(s, form)
}

func (s *Server) openConnection(url.Values) (object, *refusal) {
	ticket := s.newID("ticket-")
	s.tickets[ticket] = true
	return object{"url": "ws://" + s.http.Listener.Addr().String() + "/link/" + ticket}, nil
}

func (s *Server) authTest(url.Values) (object, *refusal) {
	return object{"team": "Fake", "team_id": teamID, "user": BotName, "user_id": BotUser, "bot_id": botID}, nil
}

func (s *Server) userInfo(form url.Values) (object, *refusal) {
	user, ok := s.users[form.Get("user")]
	if !ok {
		return nil, refuse("user_not_found")
	}
	info := object{"id": user.ID, "name": handle(user), "is_bot": user.Bot, "profile": object{"display_name": user.Name}}
	if form.Get("include_locale") == "true" {
		info["locale"] = user.Locale
	}
	return object{"user": info}, nil
}

func (s *Server) groupMembers(form url.Values) (object, *refusal) {
	members, ok := s.groups[form.Get("usergroup")]
	if !ok {
		return nil, refuse("no_such_subteam")
	}
	return object{"users": members}, nil
}

// visible finds a channel. Only a public one exists for a bot that is not in it.
func (s *Server) visible(id string) (*channel, *refusal) {
	c := s.channels[id]
	if c == nil || !c.hasBot && c.kind != Public {
		return nil, refuse("channel_not_found")
	}
	return c, nil
}

func (s *Server) readable(id string) (*channel, *refusal) {
	c, refused := s.visible(id)
	if refused == nil && !s.granted(string(c.kind)+":read") {
		return nil, &refusal{Code: "missing_scope", Needed: string(c.kind) + ":read"}
	}
	return c, refused
}

func (s *Server) channelInfo(form url.Values) (object, *refusal) {
	c, refused := s.readable(form.Get("channel"))
	if refused != nil {
		return nil, refused
	}
	if c.kind == DM {
		return object{"channel": object{"id": c.id, "is_im": true, "user": c.members[0]}}, nil
	}
	return object{"channel": object{
		"id": c.id, "name": c.name, "is_member": c.hasBot, "is_private": c.kind != Public, "is_mpim": c.kind == GroupDM,
	}}, nil
}

// channelMembers gives short pages whatever the limit, which Slack is free to do.
func (s *Server) channelMembers(form url.Values) (object, *refusal) {
	const pageSize = 100
	c, refused := s.readable(form.Get("channel"))
	if refused != nil {
		return nil, refused
	}
	start, err := strconv.Atoi(cmp.Or(form.Get("cursor"), "0"))
	if err != nil || start < 0 || start > len(c.members) {
		return nil, refuse("invalid_cursor")
	}
	end, next := min(start+pageSize, len(c.members)), ""
	page := slices.Clone(c.members[start:end])
	if end < len(c.members) {
		next = strconv.Itoa(end)
	} else if c.hasBot {
		page = append(page, BotUser)
	}
	return object{"members": page, "response_metadata": object{"next_cursor": next}}, nil
}

func (s *Server) openDM(form url.Values) (object, *refusal) {
	user, ok := s.users[form.Get("users")]
	if !ok {
		return nil, refuse("user_not_found")
	}
	return object{"channel": object{"id": s.dm(user.ID).id}}, nil
}
