// Package slack connects the gateway to a Slack workspace over Socket Mode or the Events API.
package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
	"github.com/slack-go/slack"

	"deputy/adapters/egress"
	"deputy/adapters/markup"
	"deputy/core/chat"
)

// callTimeout ends a request whose context would not.
const callTimeout = 2 * time.Minute

// Options configure an Adapter.
type Options struct {
	// BotToken (xoxb-) calls the Web API, and AppToken (xapp-) opens the socket.
	BotToken, AppToken string
	// SigningSecret has Slack post events to Handler instead. AppToken is then not used.
	SigningSecret string
	// APIURL is the root of the Web API. Empty means https://slack.com/api/.
	APIURL string
	// Proxy is an HTTP or SOCKS5 proxy. Empty follows the environment.
	Proxy string
	// Commands is not used: Slack takes its one command, /deputy, from the app's manifest.
	Commands []chat.Command
}

// Adapter is one Slack app in one workspace.
type Adapter struct {
	options  Options
	client   *http.Client
	api      *slack.Client
	dialer   *websocket.Dialer
	identity atomic.Pointer[slack.AuthTestResponse]
	users    *cache[chat.User]
	channels *cache[channelInfo]
	streams  streams
}

var _ interface {
	chat.Adapter
	chat.Groups
	chat.Files
	chat.Threads
	chat.Live
	chat.Streamer
	chat.Receiver
} = (*Adapter)(nil)

// New checks the options. It does no I/O.
func New(options Options) (*Adapter, error) {
	if options.BotToken == "" || options.AppToken == "" && options.SigningSecret == "" {
		return nil, fmt.Errorf("%w: Slack needs a bot token (xoxb-…), and an app token (xapp-…) or a signing secret", chat.ErrMisconfigured)
	}
	root := strings.TrimSuffix(cmp.Or(options.APIURL, slack.APIURL), "/") + "/"
	if u, err := url.Parse(root); err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil, fmt.Errorf("%w: Slack's api_url is written like %s", chat.ErrMisconfigured, slack.APIURL)
	}
	proxy, err := egress.Proxy(options.Proxy)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", chat.ErrMisconfigured, err)
	}
	client, err := egress.Client(options.Proxy)
	if err != nil {
		return nil, err
	}
	client.Timeout = callTimeout
	options.APIURL = root
	a := &Adapter{
		options: options, client: client,
		api: slack.New(options.BotToken,
			slack.OptionAppLevelToken(options.AppToken), slack.OptionAPIURL(root), slack.OptionHTTPClient(client)),
		// Slack does not take a frame in fragments, so the buffer holds the largest acknowledgement.
		dialer: &websocket.Dialer{Proxy: proxy, HandshakeTimeout: 30 * time.Second, WriteBufferSize: 32 << 10},
	}
	a.users, a.channels = newCache(a.lookUpUser), newCache(a.lookUpChannel)
	return a, nil
}

// signIn asks who the bot is, and checks that it will be able to answer.
func (a *Adapter) signIn(ctx context.Context) (translator, error) {
	self, err := a.api.AuthTestContext(ctx)
	if err == nil {
		scopes := strings.Fields(strings.ReplaceAll(self.Header.Get("X-OAuth-Scopes"), ",", " "))
		switch {
		case self.BotID == "":
			err = misconfigured("not a bot's token", botTokenAdvice)
		case len(scopes) > 0 && !slices.Contains(scopes, "chat:write"):
			err = misconfigured("missing_scope", fmt.Sprintf(scopeAdvice, "chat:write"))
		default:
			a.identity.Store(self)
		}
	}
	return translator{a, self}, explain("sign in", err)
}

// signedIn signs in unless that has been done.
func (a *Adapter) signedIn(ctx context.Context) (translator, error) {
	if self := a.identity.Load(); self != nil {
		return translator{a, self}, nil
	}
	return a.signIn(ctx)
}

// Platform is Slack.
func (a *Adapter) Platform() chat.Platform { return chat.Slack }

// Render turns Markdown into mrkdwn.
func (a *Adapter) Render(markdown string) []chat.Part { return markup.Split(markdown, markup.Slack) }

// Pace follows https://docs.slack.dev/apis/web-api/rate-limits: a message a second in each
// channel with short bursts, several hundred a minute in all, 50 edits and 100 additions to streams.
func (a *Adapter) Pace() chat.Pace {
	channel := chat.Rate{Every: time.Second, Burst: 3}
	return chat.Pace{
		Direct:  channel,
		Group:   channel,
		All:     chat.Rate{Every: time.Minute / 300, Burst: 100},
		Edits:   chat.Rate{Every: time.Minute / 50, Burst: 10},
		Streams: chat.Rate{Every: time.Minute / 100, Burst: 10},
	}
}

// OpenDM returns the id of the bot's direct channel with a user.
func (a *Adapter) OpenDM(ctx context.Context, user string) (string, error) {
	channel, _, _, err := a.api.OpenConversationContext(ctx, &slack.OpenConversationParameters{Users: []string{user}})
	if err == nil && channel == nil {
		err = errors.New("the answer names no channel")
	}
	if err != nil {
		return "", explain("open a DM", err)
	}
	return channel.ID, nil
}

// CanSee reports whether a user is a member of a channel. That a channel is public is not
// enough: guests cannot read it, and others are not notified of what is said there.
func (a *Adapter) CanSee(ctx context.Context, channel, user string) (bool, error) {
	page := slack.GetUsersInConversationParameters{ChannelID: channel, Limit: 1000}
	for {
		members, next, err := a.api.GetUsersInConversationContext(ctx, &page)
		switch {
		case code(err) == "channel_not_found":
			return false, nil
		case err != nil:
			return false, explain("list a channel's members", err)
		case slices.Contains(members, user):
			return true, nil
		case next == "":
			return false, nil
		}
		page.Cursor = next
	}
}

// GroupMembers returns the ids of the users in a user group.
func (a *Adapter) GroupMembers(ctx context.Context, group string) ([]string, error) {
	members, err := a.api.GetUserGroupMembersContext(ctx, group)
	return members, explain("list a user group", err)
}
