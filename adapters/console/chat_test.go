package console_test

import (
	"bytes"
	"crypto/rand"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/textproto"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/html"

	"deputy/adapters/chattest"
	"deputy/adapters/chattest/conformance"
	"deputy/adapters/console"
	"deputy/adapters/console/webchat"
	"deputy/core/chat"
	"deputy/core/host"
	"deputy/core/ops"
	"deputy/core/signin"
	"deputy/storage"
	"deputy/storage/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestChatConformance(t *testing.T) {
	database := pgtest.URL(t)
	conformance.Run(t, func(t *testing.T) (chattest.Server, chat.Adapter) {
		s := newBrowsers(t, database)
		return s, s.host.Setup().Connections[chat.WebConnection].Adapter
	})
}

// browsers is a chattest.Server: the real console on a real database, seen through each person's tabs.
// All that it knows of the bot's messages it has read from the page's HTML.
type browsers struct {
	t       *testing.T
	host    *host.Host
	site    *httptest.Server
	log     chattest.Log
	config  storage.Declaration
	clients map[string]*http.Client
	// tabs holds the first that was opened on each place.
	tabs []*tab
	// said holds, by its id, how to send each message again.
	said     map[string]func()
	inFlight atomic.Int32
	closing  sync.Once
}

// tab is an open Chat page.
type tab struct {
	*browsers
	client                    *http.Client
	user                      chat.User
	place                     chat.Place
	with, bot, csrf, revision string
	shown                     map[string]bool
	working                   bool
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newBrowsers serves a new workspace.
func newBrowsers(t *testing.T, database string) *browsers {
	s := &browsers{t: t, clients: map[string]*http.Client{}, said: map[string]func(){}}
	store := must(must(storage.Open(t.Context(), database)).Workspace(t.Context(), rand.Text()))
	s.host = host.New(store, &host.Setup{
		Workspace: storage.DefaultWorkspace, Timezone: time.UTC, Console: func() (string, error) { return s.site.URL, nil },
		Connections: map[chat.Connection]host.Connection{chat.WebConnection: {Adapter: webchat.New(store)}},
	})
	s.site = httptest.NewServer(console.New(func(string) *host.Host { return s.host }, ""))
	t.Cleanup(s.Close)
	s.config = storage.Declaration{
		Bots: map[string]storage.DeclaredBot{"first": {}, "second": {}}, DefaultBot: "first",
		People: map[string]storage.DeclaredPerson{}, Channels: map[chat.Address]storage.DeclaredChannel{},
	}
	return s
}

func (s *browsers) reload() {
	s.do(func(tx *storage.Tx) error { return tx.Declare(s.config, time.Now()) })
}

func (s *browsers) do(work func(*storage.Tx) error) {
	if err := s.host.Store.Do(s.t.Context(), work); err != nil {
		s.t.Fatal(err)
	}
}

func (s *browsers) person(user chat.User) *storage.Person {
	return must(storage.Get(s.t.Context(), s.host.Store, func(tx *storage.Tx) (*storage.Person, error) { return tx.Person(chat.Account(user.ID)) }))
}

func (*browsers) Platform() chat.Platform   { return chat.Web }
func (s *browsers) URL() string             { return s.site.URL }
func (*browsers) Tokens() map[string]string { return nil }
func (s *browsers) Unacknowledged() int     { return int(s.inFlight.Load()) }
func (s *browsers) Disconnect()             { s.site.CloseClientConnections() }

func (s *browsers) Redeliver(said chattest.Said) { s.said[said.ID]() }

func (*browsers) PeopleOnly()               {}
func (s *browsers) RateLimit(time.Duration) { s.t.Fatal("the console has no rate limit") }

// Thread follows the link of a new message. That is on the page even if no bot is listening.
func (s *browsers) Thread(place chat.Place, by chat.User) chat.Place {
	b := s.tab(place).as(by)
	b.try("say", nil, "key", rand.Text(), "text", "a topic")
	thread := *b
	thread.place.Thread = b.last()
	s.watch(&thread)
	return thread.place
}

// Connected is always closed, since a browser sends a message until it is taken.
func (*browsers) Connected() <-chan struct{} {
	always := make(chan struct{})
	close(always)
	return always
}

func (s *browsers) Close() {
	s.closing.Do(func() {
		s.site.Close()
		_ = s.host.Store.Close()
	})
}

// User makes an admin, and signs them in with a link.
func (s *browsers) User(name string) chat.User {
	user := chat.User{ID: "telegram:" + name, Name: name}
	s.config.People[name] = storage.DeclaredPerson{Accounts: []chat.Account{chat.Account(user.ID)}, Admin: true}
	s.reload()
	link := must(signin.Link(s.t.Context(), s.host, storage.Bearer{Account: chat.Account(user.ID), Person: s.person(user).ID}))
	client := &http.Client{Jar: must(cookiejar.New(nil)), Transport: s.site.Client().Transport}
	signingIn := *client
	signingIn.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := signingIn.PostForm(s.site.URL+signin.Path, url.Values{"link": {link}})
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	s.clients[user.ID] = client
	return user
}

func (s *browsers) DM(user chat.User) chat.Place { return s.open(user, "first") }

// Group declares a shared room.
func (s *browsers) Group(name string, members ...chat.User) chat.Place {
	room, channel := "#"+name, storage.DeclaredChannel{Bot: "second"}
	for _, member := range members {
		channel.Members = append(channel.Members, member.Name)
	}
	s.config.Channels[chat.WebConnection.Address(room)] = channel
	s.reload()
	return s.watch(&tab{browsers: s, user: members[0], place: chat.Place{Channel: room}, with: room, bot: channel.Bot})
}

// open makes a private room as a first message would, since the suite writes to places where nothing has been said.
func (s *browsers) open(user chat.User, bot string) chat.Place {
	if i := slices.IndexFunc(s.tabs, func(b *tab) bool { return b.user == user && b.with == bot }); i >= 0 {
		return s.tabs[i].place
	}
	b, person := &tab{browsers: s, user: user, with: bot, bot: bot}, s.person(user)
	s.do(func(tx *storage.Tx) error {
		o := ops.Ops{Tx: tx, Host: s.host, Actor: person}
		room, err := o.EnterRoom(must(o.Partner(bot)))
		_, b.place.Channel = room.Address.Split()
		return err
	})
	return s.watch(b)
}

func (s *browsers) watch(b *tab) chat.Place {
	b = b.as(b.user)
	b.shown, b.revision, b.working = map[string]bool{}, "", false
	s.tabs = append(s.tabs, b)
	return b.place
}

// as opens the same page in someone's own browser.
func (b *tab) as(user chat.User) *tab {
	if b.user == user && b.csrf != "" {
		return b
	}
	other := *b
	other.user, other.client = user, b.clients[user.ID]
	other.csrf = attribute(having(other.page("/console/chat"+b.query()), "name", "csrf")[0], "value")
	return &other
}

func (b *tab) query() string {
	return "?" + url.Values{"with": {b.with}, "thread": {b.place.Thread}}.Encode()
}

// last is the id of the page's last message.
func (b *tab) last() string {
	return attribute(having(b.page("/console/chat"+b.query()), "id", "lines")[0].LastChild, "id")
}

// begin follows a line's Reply, Edit or Forward link, and returns the hidden fields that this adds to the page.
func (b *tab) begin(action, id string) (fields []string) {
	line := having(b.page("/console/chat"+b.query()), "id", id)[0]
	form := having(b.page(attribute(having(line, "data-do", action)[0], "href")), "id", "doing")[0]
	for _, input := range having(form, "type", "hidden") {
		fields = append(fields, attribute(input, "name"), attribute(input, "value"))
	}
	return fields
}

func (s *browsers) tab(place chat.Place) *tab {
	return s.tabs[slices.IndexFunc(s.tabs, func(b *tab) bool { return b.place == place })]
}

// Kick takes a shared room out of the config.
func (s *browsers) Kick(place chat.Place) {
	delete(s.config.Channels, chat.WebConnection.Address(place.Channel))
	s.reload()
	s.tabs = slices.DeleteFunc(s.tabs, func(b *tab) bool { return b.place == place })
}

func (b *tab) typed(speech chattest.Speech) string {
	text := strings.ReplaceAll(speech.Text, "\n", "\r\n")
	if speech.Mention {
		text = "@" + b.bot + " " + text
	}
	for _, other := range speech.Others {
		text += " @" + other.Name
	}
	return text
}

func (s *browsers) Say(speech chattest.Speech) chattest.Said {
	b := s.tab(speech.Place).as(speech.From)
	action, fields := "say", []string{"key", rand.Text(), "text", b.typed(speech)}
	if speech.ReplyTo != "" {
		fields = append(fields, b.begin("reply", speech.ReplyTo)...)
	}
	if speech.Forwarded { // The words are a bot's, in another chat of the speaker's.
		from := s.open(speech.From, "second")
		web := s.host.Setup().Connections[chat.WebConnection]
		id := must(web.Send(s.t.Context(), chat.Outgoing{Key: rand.Text()[:25], Place: from, Part: &chat.Part{Plain: speech.Text}}))
		action, fields = "forward", s.tab(from).begin("forward", id)
	}
	send := func() { b.post(action, speech.Files, fields...) }
	send()
	said := chattest.Said{ID: b.last(), Answer: speech.Place}
	s.said[said.ID] = send
	return said
}

func (s *browsers) Revise(said chattest.Said, speech chattest.Speech) {
	b := s.tab(said.Answer).as(speech.From)
	b.post("edit", nil, append(b.begin("edit", said.ID), "text", b.typed(speech))...)
}

func (s *browsers) Retract(said chattest.Said) bool {
	s.tab(said.Answer).post("unsay", nil, "line", said.ID)
	return true
}

func (s *browsers) Click(user chat.User, on chattest.Sent, label string) {
	button := on.Buttons[slices.IndexFunc(on.Buttons, func(b chat.Button) bool { return b.Label == label })]
	if note := s.tab(on.Place).as(user).post("press", nil, "line", on.ID, "button", button.ID); note != "" {
		s.log.Add(chattest.Sent{Place: on.Place, Text: note, PrivateTo: user.ID})
	}
}

// Log has every tab fetch its news first.
func (s *browsers) Log() *chattest.Log {
	for _, b := range s.tabs {
		lines := having(b.page("/console/chat/news"+b.query()+"&since="+b.revision), "id", "lines")[0]
		b.revision = attribute(lines, "data-revision")
		for line := range lines.ChildNodes() {
			// A line that is gone no longer says whose it was.
			if class := attribute(line, "class"); strings.HasPrefix(class, "line bot") && (!strings.HasSuffix(class, "gone") || b.shown[attribute(line, "id")]) {
				s.log.Add(b.see(line))
			}
		}
		working := slices.ContainsFunc(lines.Attr, func(a html.Attribute) bool { return a.Key == "data-working" })
		if working && !b.working {
			s.log.Add(chattest.Sent{Place: b.place, Working: true})
		}
		b.working = working
	}
	return &s.log
}

func (b *tab) see(line *html.Node) chattest.Sent {
	id, class := attribute(line, "id"), attribute(line, "class")
	sent := chattest.Sent{ID: id, Place: b.place, Edit: b.shown[id], Draft: strings.HasSuffix(class, "draft"), Deleted: strings.HasSuffix(class, "gone")}
	b.shown[id] = true
	for n := range line.Descendants() {
		switch class := attribute(n, "class"); {
		case strings.HasPrefix(class, "body"):
			sent.Text = words(n)
		case class == "quote":
			sent.ReplyTo = strings.TrimPrefix(attribute(n, "href"), "#")
		case class == "file":
			header, data := b.get(attribute(n, "href"))
			_, disposition, _ := mime.ParseMediaType(header.Get("Content-Disposition"))
			sent.File = &chat.File{Name: disposition["filename"], Data: data}
		case attribute(n, "name") == "button":
			sent.Buttons = append(sent.Buttons, chat.Button{ID: attribute(n, "value"), Label: words(n)})
		case attribute(n, "data-mention") != "":
			sent.Pinged = append(sent.Pinged, attribute(n, "data-mention"))
		case strings.Contains(attribute(n, "src"), "//"):
			sent.Unfurled = true
		}
	}
	return sent
}

func (b *tab) get(path string) (http.Header, []byte) {
	response, err := b.client.Get(b.site.URL + path)
	if err != nil {
		b.t.Fatal(err)
	}
	defer response.Body.Close()
	body := must(io.ReadAll(response.Body))
	if response.StatusCode != http.StatusOK {
		b.t.Fatalf("%s: %s\n%s", path, response.Status, body)
	}
	return response.Header, body
}

func (b *tab) page(path string) *html.Node {
	_, body := b.get(path)
	return must(html.Parse(bytes.NewReader(body)))
}

// post sends a form as the page's script does, again after a failure, and returns the note.
func (b *tab) post(action string, files []chat.File, fields ...string) string {
	b.inFlight.Add(1)
	defer b.inFlight.Add(-1)
	for range 8 {
		if note, taken := b.try(action, files, fields...); taken {
			return note
		}
	}
	b.t.Fatalf("the console never took %s %q", action, fields)
	return ""
}

func (b *tab) try(action string, files []chat.File, fields ...string) (note string, taken bool) {
	var body bytes.Buffer
	form, values := multipart.NewWriter(&body), url.Values{}
	for pair := range slices.Chunk(append(fields, "with", b.with, "thread", b.place.Thread), 2) {
		values.Set(pair[0], pair[1])
		_ = form.WriteField(pair[0], pair[1])
	}
	for _, file := range files {
		must(must(form.CreatePart(textproto.MIMEHeader{
			"Content-Disposition": {multipart.FileContentDisposition("files", file.Name)},
			"Content-Type":        {map[string]string{".png": "image/png", ".pdf": "application/pdf", ".ogg": "audio/ogg"}[path.Ext(file.Name)]},
		})).Write(file.Data))
	}
	_ = form.Close()
	encoded, mediaType := body.String(), form.FormDataContentType()
	if action != "say" && action != "edit" {
		encoded, mediaType = values.Encode(), "application/x-www-form-urlencoded"
	}
	request := must(http.NewRequest(http.MethodPost, b.site.URL+"/console/chat/"+action, strings.NewReader(encoded)))
	request.Header = http.Header{"Content-Type": {mediaType}, "Deputy-Csrf": {b.csrf}}
	response, err := b.client.Do(request)
	if err != nil {
		return "", false
	}
	defer response.Body.Close()
	return string(must(io.ReadAll(response.Body))), response.StatusCode == http.StatusOK
}

func attribute(n *html.Node, key string) string {
	if i := slices.IndexFunc(n.Attr, func(a html.Attribute) bool { return a.Key == key }); i >= 0 {
		return n.Attr[i].Val
	}
	return ""
}

func having(root *html.Node, key, value string) []*html.Node {
	return slices.DeleteFunc(slices.Collect(root.Descendants()), func(n *html.Node) bool { return attribute(n, key) != value })
}

func words(root *html.Node) string {
	var text strings.Builder
	for n := range root.Descendants() {
		if n.Type == html.TextNode {
			text.WriteString(n.Data)
		}
	}
	return text.String()
}
