package markup_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"deputy/adapters/chattest"
	"deputy/adapters/discord"
	"deputy/adapters/discord/discordtest"
	"deputy/adapters/markup"
	"deputy/adapters/slack"
	"deputy/adapters/slack/slacktest"
	"deputy/adapters/telegram"
	"deputy/adapters/telegram/telegramtest"
	"deputy/core/chat"
)

// platform is a real adapter and a group on its strict fake.
type platform struct {
	ctx     context.Context
	server  chattest.Server
	adapter chat.Adapter
	group   chat.Place
	sent    int
}

func onEveryPlatform(t *testing.T, test func(*testing.T, *platform)) {
	s, g, d := slacktest.NewServer(), telegramtest.NewServer(), discordtest.NewServer()
	for _, server := range []chattest.Server{s, g, d} {
		t.Cleanup(server.Close)
	}
	toSlack, slackErr := slack.New(slack.Options{BotToken: s.Tokens()["bot_token"], AppToken: s.Tokens()["app_token"], APIURL: s.URL()})
	toTelegram, telegramErr := telegram.New(telegram.Options{Token: g.Tokens()["token"], APIURL: g.URL()})
	toDiscord, discordErr := discord.New(discord.Options{Token: d.Tokens()["token"], APIURL: d.URL()})
	if err := errors.Join(slackErr, telegramErr, discordErr); err != nil {
		t.Fatal(err)
	}
	for server, adapter := range map[chattest.Server]chat.Adapter{s: toSlack, g: toTelegram, d: toDiscord} {
		t.Run(string(server.Platform()), func(t *testing.T) {
			test(t, &platform{ctx: t.Context(), server: server, adapter: adapter, group: server.Group("team", server.User("kimberly"))})
		})
	}
}

// show sends a part, which must be accepted and disturb nobody, and returns what a reader sees.
func (p *platform) show(t rapid.TB, part chat.Part) string {
	t.Helper()
	p.sent++
	id, err := p.adapter.Send(p.ctx, chat.Outgoing{Key: strconv.Itoa(p.sent), Place: p.group, Part: &part})
	if err != nil {
		t.Fatalf("%v: %q", err, part)
	}
	sent, err := p.server.Log().Wait(p.ctx, func(s chattest.Sent) bool { return s.ID == id })
	if err != nil || len(sent.Pinged) > 0 || sent.Unfurled {
		t.Fatalf("error %v, pinged %q, unfurled %t: %q", err, sent.Pinged, sent.Unfurled, sent.Raw)
	}
	return sent.Text
}

// visible leaves out spacing, and the quotation marks that a platform draws as a bar.
var visible = strings.NewReplacer("\u200b", "", " ", "", "\t", "", "\n", "", ">", "").Replace

func TestAnyMarkdownArrivesWholeAndPingsNobody(t *testing.T) {
	onEveryPlatform(t, func(t *testing.T, p *platform) {
		rapid.Check(t, func(t *rapid.T) {
			markdown, all := markup.AnyMarkdown.Draw(t, "markdown"), ""
			for _, part := range p.adapter.Render(markdown) {
				shown := p.show(t, part)
				// A link's destination is not on show. Without one, the reader sees exactly the plain text.
				if strings.Contains(part.Plain, " (http") || strings.Contains(part.Plain, " (mailto:") {
					all += part.Markup
				} else if visible(shown) != visible(part.Plain) {
					t.Fatalf("sent %q\n saw %q\nwant %q", part.Markup, shown, part.Plain)
				}
				all += visible(shown)
				if shown := p.show(t, chat.Part{Plain: part.Plain}); visible(shown) != visible(part.Plain) {
					t.Fatalf("as plain text, saw %q, want %q", shown, part.Plain)
				}
			}
			markup.CheckNoWordLost(t, markdown, all)
		})
	})
}

func TestEscapedTextArrivesLiterally(t *testing.T) {
	onEveryPlatform(t, func(t *testing.T, p *platform) {
		rapid.Check(t, func(t *rapid.T) {
			text := markup.AnyLine.Draw(t, "text")
			ticks := strings.Repeat("`", strings.Count(text, "`")+1)
			for _, quoted := range []string{markup.Backslashed(text), ticks + " " + text + " " + ticks} {
				part := p.adapter.Render("**Run** " + quoted)[0]
				if shown := p.show(t, part); strings.ReplaceAll(shown, "\u200b", "") != "Run "+text {
					t.Fatalf("sent %q, saw %q", part.Markup, shown)
				}
			}
		})
	})
}

func TestBracketsArriveVisible(t *testing.T) {
	onEveryPlatform(t, func(t *testing.T, p *platform) {
		const rest = " Kim <kim@example.org> if a<b && c>d"
		if shown := p.show(t, p.adapter.Render("**Mail**" + rest)[0]); shown != "Mail"+rest {
			t.Errorf("saw %q", shown)
		}
	})
}
