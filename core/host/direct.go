package host

import (
	"context"
	"time"

	"deputy/core/chat"
)

const (
	lookupLimit = 3 * time.Second
	// AskAgain is how long a platform that could not say whose DM a channel is goes unasked.
	AskAgain = time.Minute
)

// IsDM asks the platform whether a channel is the bot's DM with an account.
func (s *Setup) IsDM(ctx context.Context, address chat.Address, account chat.Account) (bool, error) {
	name, channel := address.Split()
	platform, user := account.Split()
	connection, ok := s.Connections[name]
	if address.SharedRoom() {
		return false, nil
	}
	if ok && name == chat.WebConnection { // Its other channels are DMs, and any account of their person's may use them.
		return connection.CanSee(ctx, channel, string(account))
	}
	if !ok || connection.Platform() != platform {
		return false, nil
	}
	dm, err := connection.OpenDM(ctx, user)
	return err == nil && dm == channel, err
}

type dmAnswer struct {
	is  bool
	err error
	at  time.Time
}

// IsDM is Setup.IsDM for the channels that a config names, which does not say what kind of chat they are.
// It remembers the answer. A channel counts as a group while the platform cannot say.
func (h *Host) IsDM(ctx context.Context, address chat.Address, account chat.Account) (bool, error) {
	key := [2]string{string(address), string(account)}
	known, ok := h.dms.Load(key)
	if a, _ := known.(dmAnswer); ok && (a.err == nil || time.Since(a.at) < AskAgain) {
		return a.is, a.err
	}
	limited, cancel := context.WithTimeout(ctx, lookupLimit)
	defer cancel()
	is, err := h.Setup().IsDM(limited, address, account)
	if ctx.Err() == nil {
		h.dms.Store(key, dmAnswer{is, err, time.Now()})
	}
	return is, err
}
