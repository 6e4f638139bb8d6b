// Package telegram connects a bot to Telegram through the Bot API, by long polling or a webhook.
package telegram

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	tgbotapi "github.com/go-telegram-bot-api/telegram-bot-api/v5"

	"deputy/adapters/egress"
	"deputy/adapters/markup"
	"deputy/core/chat"
)

// Options configures one bot account.
type Options struct {
	// Token is the one that @BotFather gave.
	Token string
	// APIURL is the Bot API server; empty means Telegram's own. Proxy is as for egress.Proxy.
	APIURL, Proxy string
	// Commands fill the bot's command menu. With none, the menu is left as it is.
	Commands []chat.Command
	// WebhookURL is the public address at which Handler is served. Empty means polling.
	WebhookURL string
	// Connection is this account's name in the config, by default "telegram". A webhook whose
	// path ends /platforms/CONNECTION is taken for the gateway's own, and removed in order to poll.
	Connection chat.Connection
}

// Adapter is a chat.Adapter for Telegram.
type Adapter struct {
	api    tgbotapi.BotAPI
	base   string
	client *http.Client
	menus  map[string][]tgbotapi.BotCommand
	hook   webhook
	self   atomic.Pointer[user]
}

var _ interface {
	chat.Adapter
	chat.Files
	chat.Live
	chat.Streamer
	chat.Receiver
} = (*Adapter)(nil)

var tokenShape = regexp.MustCompile(`^\d+:[\w-]+$`)

// New checks the options and does no I/O.
func New(options Options) (*Adapter, error) {
	if !tokenShape.MatchString(options.Token) {
		return nil, fmt.Errorf("%w: a Telegram token is digits, a colon and letters; copy all of it from @BotFather", chat.ErrMisconfigured)
	}
	base := strings.TrimRight(cmp.Or(options.APIURL, "https://api.telegram.org"), "/")
	if u, err := url.Parse(base); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("%w: Telegram's api_url is written https://host or http://host:port", chat.ErrMisconfigured)
	}
	hook, err := newWebhook(options)
	if err != nil {
		return nil, err
	}
	client, err := egress.Client(options.Proxy)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", chat.ErrMisconfigured, err)
	}
	// A redirect would pass the token on, as the Referer.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	// The library's constructors call getMe, so the struct is filled here.
	a := &Adapter{api: tgbotapi.BotAPI{Token: options.Token}, base: base, client: client, menus: menus(options.Commands), hook: hook}
	a.api.SetAPIEndpoint(strings.ReplaceAll(base, "%", "%%") + "/bot%s/%s")
	return a, nil
}

// Platform returns chat.Telegram.
func (*Adapter) Platform() chat.Platform { return chat.Telegram }

// Render turns Markdown into Telegram's HTML.
func (*Adapter) Render(markdown string) []chat.Part { return markup.Split(markdown, markup.Telegram) }

// Pace follows https://core.telegram.org/bots/faq#my-bot-is-hitting-limits-how-do-i-avoid-this.
func (*Adapter) Pace() chat.Pace {
	return chat.Pace{
		Direct: chat.Rate{Every: time.Second, Burst: 3},
		Group:  chat.Rate{Every: time.Minute / 20, Burst: 3},
		All:    chat.Rate{Every: time.Second / 30, Burst: 30},
		// No rate is documented for drafts.
		Streams: chat.Rate{Every: time.Second / 10, Burst: 10},
	}
}

// OpenDM returns the user's id, which is also the id of their private chat.
// A bot cannot start that chat: until the user has, Send reports chat.ErrUndeliverable.
func (*Adapter) OpenDM(_ context.Context, user string) (string, error) {
	if !isUser(user) {
		return "", fmt.Errorf("%w: %q is not the id of a Telegram user", chat.ErrUndeliverable, user)
	}
	return user, nil
}

// CanSee reports whether the user is in the chat. What Telegram refuses to tell counts as no.
func (a *Adapter) CanSee(ctx context.Context, channel, user string) (bool, error) {
	if isUser(channel) {
		return channel == user, nil
	}
	var member struct {
		Status   string `json:"status"`
		IsMember bool   `json:"is_member"`
	}
	err := a.call(ctx, "getChatMember", tgbotapi.Params{"chat_id": channel, "user_id": user}, &member)
	if err != nil && !errors.Is(err, chat.ErrUndeliverable) {
		return false, err
	}
	switch member.Status {
	case "creator", "administrator", "member":
		return true, nil
	default:
		return member.IsMember, nil // Only "restricted" has it.
	}
}

// isUser tells the id of a user or private chat from that of a group or channel, which is negative.
func isUser(id string) bool {
	n, err := strconv.ParseInt(id, 10, 64)
	return err == nil && n > 0
}
