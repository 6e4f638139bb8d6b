package conformance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"deputy/adapters/chattest"
	"deputy/core/chat"
)

// post renders and sends Markdown, and returns its parts as one message.
func (r *rig) post(markdown string) (whole chattest.Sent) {
	r.Helper()
	for _, part := range r.adapter.Render(markdown) {
		whole.Text += r.send(chat.Outgoing{Place: r.group, Part: &part}).Text
		r.send(plain(r.group, part.Plain))
	}
	return whole
}

func awkwardMarkdown(r *rig) {
	for markdown, want := range map[string][]string{
		"**Mail** Kim <kim@example.org> if a<b && c>d":               {"Mail Kim <kim@example.org> if a<b && c>d"},
		"# Title\n\n- one\n  - two\n\n> quoted\n\n1. first":          {"Title", "one", "two", "quoted", "first"},
		"| name | size |\n|---|---|\n| alpha | 12 |":                 {"name", "size", "alpha", "12"},
		"```go\nif a < b && *p {\n\treturn `x`\n}\n```":              {"if a < b && *p {", "return `x`"},
		"**never closed, `nor this, <b>nor this\n\n```\nnor a fence": {"never closed", "nor this", "nor a fence"},
		"***both* and [a `link`](https://example.com/?a=1&b=2)**":    {"both", "link"},
		"See https://example.com ![cat](https://example.com/c.png)":  {"https://example.com"},
		"Hello " + pings(r.ben):                                      {"Hello", "everyone"},
		"[Ben](tg://user?id=" + r.ben.ID + ")":                       {"Ben"},
	} {
		r.shows(r.post(markdown), want...)
	}
}

func longMarkdown(r *rig) {
	var markdown strings.Builder
	var words []string
	word := func() string {
		words = append(words, fmt.Sprintf("w%04d", len(words)))
		return words[len(words)-1]
	}
	for _, block := range []struct{ open, between, close string }{
		{"**", " & 🙂 ", "**\n\n"},
		{"```\n", " <&>\n", "\n```\n\n"},
		{"- ", " 你好\n- ", "\n"},
	} {
		markdown.WriteString(block.open + word())
		for range 600 {
			markdown.WriteString(block.between + word())
		}
		markdown.WriteString(block.close)
	}
	rest := r.post(markdown.String()).Text
	for _, tag := range []string{"**", "```", "<b>", "<pre>", "&amp;", "&lt;"} {
		if strings.Contains(rest, tag) {
			r.Errorf("a reader sees %q", tag)
		}
	}
	for _, word := range words {
		var found bool
		if _, rest, found = strings.Cut(rest, word); !found {
			r.Fatalf("%s is missing or out of order", word)
		}
	}
	for _, c := range []string{"&", "🙂"} {
		if got := strings.Count(r.post(strings.Repeat(c, 9000)).Text, c); got != 9000 {
			r.Errorf("a word of 9000 %q arrived with %d", c, got)
		}
	}
}

func plainPart(r *rig) {
	text := hostile(r.ben) + "\n# one\n> two\n```\nhttps://example.com"
	r.shows(r.send(plain(r.group, text)), text)
}

func editPart(r *rig) {
	sent := r.send(plain(r.group, "Working"))
	part := r.adapter.Render("**Done**: https://example.com " + pings(r.ben))[0]
	for range 2 { // The second edit changes nothing.
		r.shows(r.edit(sent.ID, chat.Outgoing{Place: r.group, Part: &part}), "Done: https://example.com")
	}
}

func file(r *rig) {
	want := chat.File{Name: "arguments.txt", Data: bytes.Repeat([]byte("\x00\xff\r\n--é"), 20_000)}
	for _, place := range []chat.Place{r.server.DM(r.ana), r.server.Thread(r.group, r.ana)} {
		got := r.send(chat.Outgoing{Place: place, File: &want}).File
		if got == nil || got.Name != want.Name || !bytes.Equal(got.Data, want.Data) {
			r.Errorf("the file did not arrive whole in %+v", place)
		}
	}
}

func rateLimit(r *rig) {
	if r.adapter.Pace() == (chat.Pace{}) {
		r.Skip("the adapter's Pace is unlimited")
	}
	const wait = 2 * time.Second
	limited := func(operation string, err error) {
		if limit, ok := errors.AsType[*chat.RateLimitedError](err); !ok || limit.RetryAfter != wait {
			r.Errorf("%s: got %v, want a RateLimitedError of %s", operation, err, wait)
		}
	}
	message := keyed(plain(r.group, "patience"))
	r.server.RateLimit(wait)
	_, err := r.adapter.Send(r.ctx, message)
	limited("Send", err)
	sent := r.send(message)
	r.server.RateLimit(wait)
	limited("Edit", r.adapter.Edit(r.ctx, sent.ID, keyed(plain(r.group, "more patience"))))
	if written := r.server.Log().All(); len(written) != 1 {
		r.Errorf("the adapter tried again by itself: %+v", written)
	}
}

func kicked(r *rig) {
	sent := r.send(plain(r.group, "before"))
	r.server.Kick(r.group)
	message := keyed(plain(r.group, "after"))
	want := chat.ErrRemoved
	if r.server.Platform() == chat.Slack { // It answers for a private channel as for one that has a new id.
		want = chat.ErrUndeliverable
	}
	if _, err := r.adapter.Send(r.ctx, message); !errors.Is(err, want) {
		r.Errorf("Send: got %v, want %v", err, want)
	}
	if err := r.adapter.Edit(r.ctx, sent.ID, message); !errors.Is(err, chat.ErrUndeliverable) {
		r.Errorf("Edit: got %v, want ErrUndeliverable", err)
	}
	r.send(plain(r.server.DM(r.ana), "other places still work"))
}

func openDM(r *rig) {
	want := r.server.DM(r.ben)
	if got, err := r.adapter.OpenDM(r.ctx, r.ben.ID); err != nil || got != want.Channel {
		r.Fatalf("OpenDM = %q, %v, want %q", got, err, want.Channel)
	}
	r.send(plain(want, "for you"))
}

func canSee(r *rig) {
	outsider := r.server.User("eve")
	r.server.Group("elsewhere", outsider)
	dm := r.server.DM(r.ana)
	for _, c := range []struct {
		place chat.Place
		user  chat.User
		want  bool
	}{{r.group, r.ben, true}, {r.group, outsider, false}, {dm, r.ana, true}, {dm, r.ben, false}} {
		if got, err := r.adapter.CanSee(r.ctx, c.place.Channel, c.user.ID); err != nil || got != c.want {
			r.Errorf("CanSee(%s, %s) = %t, %v, want %t", c.place.Channel, c.user.Name, got, err, c.want)
		}
	}
}

func errorsHoldNoSecrets(r *rig) {
	sent := r.send(plain(r.group, "before"))
	message := keyed(plain(r.group, "after"))
	failing := func(ctx context.Context) {
		_, send := r.adapter.Send(ctx, message)
		_, upload := r.adapter.Send(ctx, keyed(chat.Outgoing{Place: r.group, File: &chat.File{Name: "a.txt", Data: []byte("a")}}))
		_, see := r.adapter.CanSee(ctx, r.group.Channel, r.ana.ID)
		edit := r.adapter.Edit(ctx, sent.ID, message)
		for operation, err := range map[string]error{"Send": send, "upload": upload, "CanSee": see, "Edit": edit} {
			if err == nil || errors.Is(err, chat.ErrUndeliverable) || errors.Is(err, chat.ErrMisconfigured) {
				r.Fatalf("%s: got %v, want an error that is worth another try", operation, err)
			}
			r.noSecret(operation, err)
		}
	}
	ended, cancel := context.WithCancel(r.ctx)
	cancel()
	failing(ended)
	r.server.Close()
	failing(r.ctx)

	// An adapter may keep dialling until its context ends.
	brief, cancel := context.WithTimeout(r.ctx, 300*time.Millisecond)
	defer cancel()
	if err := r.adapter.Listen(brief, r.inbox); errors.Is(err, chat.ErrMisconfigured) {
		r.Errorf("an outage was reported as %v", err)
	} else if err != nil {
		r.noSecret("Listen", err)
	}
}
