// Package discord connects the gateway to Discord.
//
// discordgo supplies the REST client, the wire types and the permission rules. The socket is read
// here, because discordgo's own loop ends the session on a read error and so cannot resume it.
package discord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/gorilla/websocket"

	"deputy/adapters/egress"
	"deputy/adapters/markup"
	"deputy/core/chat"
)

// Options configures an Adapter.
type Options struct {
	// Token is the bot token from the Developer Portal.
	Token string
	// APIURL is the origin of the REST API. Empty means https://discord.com.
	APIURL string
	// Proxy is as for egress.Proxy.
	Proxy string
	// Commands become the subcommands of /deputy. Discord allows 25.
	Commands []chat.Command
}

// Adapter is one Discord bot. It implements chat.Adapter, Files, Live, Opener and Threads.
type Adapter struct {
	rest      *rest
	dialer    websocket.Dialer
	directory directory

	// listening guards what follows, which passes from each Listen to the next.
	listening sync.Mutex
	// unregistered is /deputy, until Discord has accepted it.
	unregistered *command
	session      session
	backlog      backlog
	outage       outage
}

var _ interface {
	chat.Adapter
	chat.Files
	chat.Live
	chat.Opener
	chat.Threads
} = (*Adapter)(nil)

// New checks the options and returns an Adapter. It does no I/O.
func New(options Options) (*Adapter, error) {
	token := strings.TrimPrefix(strings.TrimSpace(options.Token), "Bot ")
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, fmt.Errorf("%w: the Discord token is empty or malformed; %s", chat.ErrMisconfigured, tokenAdvice)
	}
	origin, err := url.Parse(cmp.Or(options.APIURL, discordgo.EndpointDiscord))
	if err != nil || origin.Host == "" || origin.Scheme != "https" && origin.Scheme != "http" {
		return nil, fmt.Errorf("%w: Discord's api_url is written like https://discord.com", chat.ErrMisconfigured)
	}
	client, err := egress.Client(options.Proxy)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", chat.ErrMisconfigured, err)
	}
	proxy, err := egress.Proxy(options.Proxy)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", chat.ErrMisconfigured, err)
	}
	rest, err := newREST(origin, token, client)
	if err != nil {
		return nil, err
	}
	command, err := newCommand(options.Commands)
	if err != nil {
		return nil, err
	}
	return &Adapter{
		rest:         rest,
		dialer:       websocket.Dialer{Proxy: proxy, HandshakeTimeout: patience},
		unregistered: command,
		session:      session{token: token, intents: allIntents, shortestGap: 5 * time.Second},
		backlog:      backlog{queue: make(chan arrival, backlogSize), gaps: gaps{open: map[string]*hole{}}},
		outage:       outage{owed: map[string]uint64{}},
	}, nil
}

// Platform returns chat.Discord.
func (*Adapter) Platform() chat.Platform { return chat.Discord }

// Render splits Markdown into Discord messages.
func (*Adapter) Render(markdown string) []chat.Part { return markup.Split(markdown, markup.Discord) }

// Pace is five writes in five seconds to a channel, and 50 requests a second in all.
func (*Adapter) Pace() chat.Pace {
	channel := chat.Rate{Every: time.Second, Burst: 5}
	return chat.Pace{Direct: channel, Group: channel, All: chat.Rate{Every: time.Second / 50, Burst: 1}}
}

// OpenDM returns the id of the bot's direct channel with a user.
func (a *Adapter) OpenDM(ctx context.Context, user string) (string, error) {
	request := struct {
		Recipient string `json:"recipient_id"`
	}{user}
	var dm channel
	if err := a.rest.do(ctx, http.MethodPost, "/users/@me/channels", request, &dm); err != nil {
		return "", fmt.Errorf("open a Discord DM: %w", err)
	}
	a.directory.addChannels(dm)
	return dm.ID, nil
}

// CanSee asks Discord for the roles and overwrites of this moment. A private thread is seen by
// those who see its parent and either belong to it or manage threads.
func (a *Adapter) CanSee(ctx context.Context, channel, user string) (bool, error) {
	sees, err := a.canSee(ctx, channel, user)
	if errors.Is(err, chat.ErrUndeliverable) {
		return false, nil // No such channel or member, or the bot itself is shut out.
	}
	if err != nil {
		return false, fmt.Errorf("read Discord permissions: %w", err)
	}
	return sees, nil
}
