package peer

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"log/slog"
	"time"

	"deputy/core/gate"
	"deputy/core/host"
	"deputy/core/identity"
	"deputy/core/tool"
	"deputy/policy"
	"deputy/storage"
)

// Sender is embedded by the resources that speak to peers. With a CallIn, it makes them a gate.Resident.
type Sender struct{}

// Call refuses, since the gate uses CallIn.
func (Sender) Call(context.Context, tool.Call) (json.RawMessage, error) {
	return nil, tool.Unsentf(tool.NotAllowed, "This tool works only in a run.")
}

// Resolve refuses, before anyone is asked, what may not leave or would not arrive as it was approved.
func (Sender) Resolve(_ *storage.Tx, run *storage.Run, _ *gate.Authority, _ string, args policy.Args) (*tool.Error, error) {
	switch content := args["content"]; {
	case run.LocalOnly:
		return tool.Errorf(tool.NotAllowed, "This conversation is local-only, so nothing from it may go to another agent."), nil
	case len(content) > maxContentBytes:
		return tool.Errorf(tool.TooLarge, "content has at most %d bytes.", maxContentBytes), nil
	case content != nil && !policy.Portable(content):
		return tool.Errorf(tool.InvalidArguments, "A number in content is too large to arrive unchanged. Send it as a string."), nil
	}
	return nil, nil
}

// Seal fills in an envelope's sender, time, nonce and chain, and signs it with the key of the run's bot.
// Its error is a *tool.Error.
func (Sender) Seal(ctx context.Context, h *host.Host, run *storage.Run, e policy.Envelope) ([]byte, error) {
	sealed, err := storage.Get(ctx, h.Store, func(tx *storage.Tx) ([]byte, error) { return seal(tx, run.BotID, e) })
	if err != nil {
		slog.Warn("could not sign an envelope", "error", err)
		return nil, tool.Unsentf(tool.Unavailable, "Nothing was sent: the gateway could not sign it. The operator's log has the cause.")
	}
	return sealed, nil
}

func seal(tx *storage.Tx, id storage.BotID, e policy.Envelope) ([]byte, error) {
	bot, err := tx.Bot(id)
	if err != nil {
		return nil, err
	}
	if _, err := identity.Verify(tx, bot); err != nil {
		return nil, err
	}
	line, err := tx.Lineage(bot)
	if err != nil {
		return nil, err
	}
	var own storage.Identity
	for _, bot := range line {
		if own, err = tx.Identity(bot.ID); err != nil {
			return nil, err
		}
		e.Chain = append(e.Chain, own.Card)
	}
	ctx, ring := tx.Keys()
	root, err := ring.RootPublic(ctx)
	if err != nil {
		return nil, err
	}
	key, err := ring.Derive(ctx, own.KeyLabel())
	if err != nil {
		return nil, err
	}
	e.Sender, e.IssuedAt, e.Nonce = policy.PeerIDOf(own.ID, root), time.Now().UTC().Truncate(time.Millisecond), rand.Text()
	return e.Seal(key)
}
