package discordtest

import (
	"cmp"
	"net/http"
	"slices"
	"sort"
)

// visible returns a message as a bot gets it, with or without the Message Content intent.
func (s *Server) visible(m *message, content bool) message {
	show := func(m *message) message {
		seen := *m
		if !content && m.GuildID != "" && m.Author != s.bot && !slices.Contains(m.Mentions, s.bot) {
			seen.Content, seen.Attachments, seen.Embeds, seen.Snapshots = "", nil, nil, nil
		}
		seen.Attachments, seen.Snapshots = s.signed(seen.Attachments), slices.Clone(seen.Snapshots)
		for i, passed := range seen.Snapshots {
			seen.Snapshots[i].Message.Attachments = s.signed(passed.Message.Attachments)
		}
		return seen
	}
	seen := show(m)
	if m.parent != nil && !m.parent.deleted {
		seen.RepliesTo = new(show(m.parent))
		seen.RepliesTo.GuildID = ""
	}
	return seen
}

// message returns a message as the REST API does: without its guild.
func (s *Server) message(_ *http.Request, _ *channel, m *message) any {
	seen := s.visible(m, !s.noContent)
	seen.GuildID = ""
	return seen
}

// history returns the messages just after an id, just before one, or else the latest: newest first.
func (s *Server) history(r *http.Request, c *channel) any {
	query := r.URL.Query()
	limit := int(number(cmp.Or(query.Get("limit"), "50")))
	if limit < 1 || limit > 100 || query.Has("before") && (query.Has("after") || number(query.Get("before")) == 0) {
		return invalid("query")
	}
	past := func(id uint64) int {
		return sort.Search(len(c.history), func(i int) bool { return number(c.history[i].ID) > id })
	}
	walk := slices.Backward(c.history)
	if query.Has("after") {
		walk = slices.All(c.history[past(number(query.Get("after"))):])
	} else if query.Has("before") {
		walk = slices.Backward(c.history[:past(number(query.Get("before"))-1)])
	}
	page := []any{}
	for _, m := range walk {
		if len(page) == limit {
			break
		}
		if !m.deleted {
			page = append(page, s.message(r, c, m))
		}
	}
	if query.Has("after") {
		slices.Reverse(page)
	}
	return page
}
