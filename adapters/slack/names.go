package slack

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/slack-go/slack"

	"deputy/core/chat"
)

const (
	// namePatience is how much of the 3 s for an acknowledgement may go to waiting for names.
	namePatience  = time.Second
	lookupTimeout = 10 * time.Second
	maxLookups    = 16
	maxNames      = 50_000
	// An answer is kept for nameLife, and a failure for failureLife.
	nameLife    = time.Hour
	failureLife = time.Minute
)

// channelInfo is what is known of a conversation.
type channelInfo struct {
	name string
	// absent is set when the bot is known not to be in it.
	absent bool
}

func (a *Adapter) lookUpUser(ctx context.Context, id string) (chat.User, error) {
	user, err := a.api.GetUserInfoContext(ctx, id)
	if err != nil {
		return chat.User{}, err
	}
	name := cmp.Or(user.Profile.DisplayName, user.Profile.RealName, user.RealName, user.Name)
	return chat.User{Name: name, Locale: user.Locale}, nil
}

func (a *Adapter) lookUpChannel(ctx context.Context, id string) (channelInfo, error) {
	channel, err := a.api.GetConversationInfoContext(ctx, &slack.GetConversationInfoInput{ChannelID: id})
	if code(err) == "channel_not_found" {
		return channelInfo{absent: true}, nil
	}
	if err != nil {
		return channelInfo{}, err
	}
	return channelInfo{name: channel.Name, absent: !channel.IsMember && !channel.IsIM}, nil
}

// cache answers from memory and looks up in the background, so that a slow or failing lookup costs only a name.
type cache[T any] struct {
	lookUp func(context.Context, string) (T, error)
	slots  chan struct{}

	mu      sync.Mutex
	entries map[string]*entry[T]
}

type entry[T any] struct {
	// tried is closed when the first lookup has ended.
	tried   chan struct{}
	value   T
	expires time.Time
}

func newCache[T any](lookUp func(context.Context, string) (T, error)) *cache[T] {
	return &cache[T]{lookUp: lookUp, slots: make(chan struct{}, maxLookups), entries: map[string]*entry[T]{}}
}

// get returns the last known value. It waits only for an id's first lookup, and gives the zero value if ctx ends first.
func (c *cache[T]) get(ctx context.Context, id string) T {
	e := c.warm(id)
	select {
	case <-e.tried:
	case <-ctx.Done():
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return e.value
}

// warm starts a lookup if the id is new or its value is old.
func (c *cache[T]) warm(id string) *entry[T] {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, known := c.entries[id]
	if !known {
		if len(c.entries) == maxNames {
			clear(c.entries)
		}
		e = &entry[T]{tried: make(chan struct{})}
		c.entries[id] = e
	}
	if now := time.Now(); now.After(e.expires) {
		e.expires = now.Add(failureLife)
		go func() {
			c.refresh(id, e)
			if !known {
				close(e.tried)
			}
		}()
	}
	return e
}

func (c *cache[T]) refresh(id string, e *entry[T]) {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return
	}
	if value, err := c.lookUp(ctx, id); err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		e.value, e.expires = value, time.Now().Add(nameLife)
	}
}

func (c *cache[T]) forget(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.entries, id)
}
