package slacktest

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"sort"
	"strconv"
)

// historyPage is short whatever the limit, which Slack is free to do.
const historyPage = 15

var timestamp = regexp.MustCompile(`^(\d{10}\.\d{6})?$`)

// joined finds a channel whose messages the bot may read.
func (s *Server) joined(form url.Values) (*channel, *refusal) {
	c, refused := s.visible(form.Get("channel"))
	switch {
	case refused != nil:
		return nil, refused
	case !s.granted(string(c.kind) + ":history"):
		return nil, &refusal{Code: "missing_scope", Needed: string(c.kind) + ":history"}
	case !c.hasBot:
		return nil, refuse("not_in_channel")
	}
	return c, nil
}

// history lists a channel's top-level messages, newest first.
func (s *Server) history(form url.Values) (object, *refusal) {
	c, refused := s.joined(form)
	if refused != nil {
		return nil, refused
	}
	return page(form, nil, c.history)
}

// replies lists a thread, oldest first. Every page starts with the root, whatever the range.
func (s *Server) replies(form url.Values) (object, *refusal) {
	c, refused := s.joined(form)
	if refused != nil {
		return nil, refused
	}
	root := s.messages[form.Get("ts")]
	if root == nil || root.channel != c || root.deleted && len(root.replies) == 0 {
		return nil, refuse("thread_not_found")
	}
	return page(form, root, root.replies)
}

// page gives a page of the messages strictly between oldest and latest. Its cursor is the last ts that it covers.
func page(form url.Values, root *message, all []*message) (object, *refusal) {
	oldest, latest, cursor := form.Get("oldest"), form.Get("latest"), form.Get("cursor")
	if !timestamp.MatchString(oldest) || !timestamp.MatchString(latest) || !timestamp.MatchString(cursor) {
		return nil, refuse("invalid_arguments")
	}
	listed := []event{}
	if root != nil {
		listed, oldest = append(listed, root.event()), cmp.Or(cursor, oldest)
	} else {
		latest = cmp.Or(cursor, latest)
	}
	all = all[sort.Search(len(all), func(i int) bool { return all[i].ts > oldest }):]
	all = all[:sort.Search(len(all), func(i int) bool { return latest != "" && all[i].ts >= latest })]
	withMetadata, _ := strconv.ParseBool(form.Get("include_all_metadata"))
	next := ""
	for i := range min(len(all), historyPage) {
		m := all[i]
		if root == nil {
			m = all[len(all)-1-i]
		}
		if len(all) > historyPage {
			next = m.ts
		}
		if e := m.event(); !m.deleted || len(m.replies) > 0 {
			if withMetadata {
				e.Metadata = m.metadata
			}
			listed = append(listed, e)
		}
	}
	return object{"messages": listed, "has_more": next != "", "response_metadata": object{"next_cursor": next}}, nil
}

// stored is a file that was shared.
type stored struct {
	info object
	data []byte
}

func (s *Server) fileInfo(form url.Values) (object, *refusal) {
	file, ok := s.files[form.Get("file")]
	if !ok {
		return nil, refuse("file_not_found")
	}
	return object{"file": file.info}, nil
}

// serveFile sends those who may not read a file to a sign-in page, which answers 200.
func (s *Server) serveFile(w http.ResponseWriter, r *http.Request) {
	unlock := s.lock()
	file, ok := s.files[r.PathValue("file")]
	allowed := r.Header.Get("Authorization") == "Bearer "+botToken && s.granted("files:read")
	unlock()
	switch {
	case r.URL.Query().Has("redir"):
		_, _ = w.Write([]byte("<html>Sign in</html>"))
	case !allowed:
		http.Redirect(w, r, "/files/signin?redir="+url.QueryEscape(r.URL.Path), http.StatusFound)
	case !ok:
		http.NotFound(w, r)
	default:
		_, _ = w.Write(file.data)
	}
}
