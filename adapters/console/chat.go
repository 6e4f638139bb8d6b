package console

import (
	"cmp"
	"crypto/rand"
	"math"
	"mime"
	"net/http"
	"slices"
	"time"

	"deputy/adapters/console/webchat"
	"deputy/core/chat"
	"deputy/core/ops"
	"deputy/core/view"
	"deputy/storage"
)

const (
	// linesShown is how many lines a page starts with, and the most that one piece of news holds.
	linesShown = 100
	// longestWait is within what proxies allow a silent request, and within storage.BellLife.
	longestWait = 25 * time.Second
)

// pictures are the types of file that are shown in place. None can hold a script.
var pictures = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

func chatPage() Page {
	say, edit := Post("chat/say", acting(chatSay)), Post("chat/edit", acting(chatEdit))
	say.Upload, edit.Upload = maxUpload, maxUpload
	return Page{Path: "chat", Title: "Chat", Icon: "chat", Script: "chat.js", Routes: []Route{
		Get("chat", showChat), Get("chat/news", chatNews), say, edit,
		Post("chat/forward", acting(chatForward)), Post("chat/unsay", acting(chatUnsay)), Post("chat/press", acting(chatPress)),
	}}
}

// readTalk finds the chat and the thread that the request names, or the first chat, and has read fill in the rest.
// The room is read before its lines, so that no change falls between its revision and them.
func readTalk(r *Request, read func(view.View, *talk) error) (talk, error) {
	return view.Get(r.Context(), r.Visit, func(v view.View) (t talk, err error) {
		if t.Partners, err = v.Partners(); err != nil {
			return t, err
		}
		name := r.Field("with")
		i := slices.IndexFunc(t.Partners, func(p ops.Partner) bool { return name == "" || p.Name == name })
		if t.Operator = v.Actor == ops.Operator; i < 0 && name != "" {
			return t, ops.ErrUnseen
		} else if i >= 0 {
			t.Partner, t.Thread, t.reader = t.Partners[i], r.Field("thread"), v.Actor.ID
			err = read(v, &t)
		}
		return t, err
	})
}

func showChat(r *Request) error {
	if r.Form.Has("file") {
		return chatFile(r)
	}
	t, err := readTalk(r, func(v view.View, t *talk) (err error) {
		if t.Members, err = v.Members(t.Partner); err != nil {
			return err
		}
		if t.Thread != "" {
			opening, err := webchat.Opening(v.Tx, t.Room, t.Thread)
			if t.Opening = t.show(opening); err != nil {
				return err
			}
		}
		if key := r.Field("line"); key != "" {
			line, err := v.Tx.Line(t.Room, key)
			if err != nil {
				return err
			}
			t.begin(r.Field("do"), line)
		}
		t.Lines, err = v.Tx.LinesBefore(t.Room, t.Thread, cmp.Or(Number[int64](r, "before"), math.MaxInt64), linesShown)
		return err
	})
	if t.Key = rand.Text(); err == nil {
		r.Show("chat", t)
	}
	return err
}

// chatNews answers with the lines that have changed since a revision. If asked to wait, it does so until there are some,
// holding no transaction, and then checks the session again.
func chatNews(r *Request) error {
	since := Number[int64](r, "since")
	read := func() (talk, error) {
		return readTalk(r, func(v view.View, t *talk) (err error) {
			if t.Room.Revision != since {
				t.Lines, err = v.Tx.LinesSince(t.Room, t.Thread, since, linesShown)
			}
			return err
		})
	}
	t, err := read()
	if err == nil && r.Form.Has("wait") && t.Room.Revision == since {
		if err = r.awaitChange(t.Room); err == nil {
			t, err = read()
		}
	}
	if err != nil {
		return err
	}
	page, err := r.console.template("chat")
	if err != nil {
		return err
	}
	r.Writer.Header().Set("Content-Type", "text/html; charset=utf-8")
	return page.ExecuteTemplate(r.Writer, "lines", screen{Data: t, CSRF: r.token, zone: r.Visit.Host.Setup().Zone(r.Visit.Person)})
}

// awaitChange returns once a room has changed since it was read, or the wait is over.
func (r *Request) awaitChange(room storage.Room) error {
	web, err := r.web()
	if err != nil {
		return err
	}
	changed, err := web.Next(r.Context(), room)
	if err != nil {
		return err
	}
	select {
	case <-changed:
	case <-time.After(longestWait):
	case <-r.console.leaving:
	case <-r.Context().Done():
	}
	return nil
}

// chatFile serves a file as a download, under a type that no browser runs.
func chatFile(r *Request) error {
	file, err := view.Get(r.Context(), r.Visit, func(v view.View) (chat.File, error) {
		partner, err := v.Partner(r.Field("with"))
		if err != nil {
			return chat.File{}, err
		}
		return webchat.File(v.Tx, partner.Room, r.Field("file"))
	})
	if err != nil {
		return err
	}
	mediaType := http.DetectContentType(file.Data)
	if !slices.Contains(pictures, mediaType) {
		mediaType = "application/octet-stream"
	}
	r.Writer.Header().Set("Content-Type", mediaType)
	r.Writer.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": file.Name}))
	_, _ = r.Writer.Write(file.Data) // The browser has left if this fails.
	return nil
}

func (r *Request) web() (*webchat.Adapter, error) {
	if web, ok := r.Visit.Host.Setup().Connections[chat.WebConnection].Adapter.(*webchat.Adapter); ok {
		return web, nil
	}
	return nil, webchat.ErrAway
}

// Leave ends the requests that are waiting for news, so that a server can shut down. It is called once.
func (c *Console) Leave() { close(c.leaving) }
