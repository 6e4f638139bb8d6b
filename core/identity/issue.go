package identity

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"strings"
	"time"

	"deputy/core/host"
	"deputy/policy"
	"deputy/storage"
	"deputy/storage/keys"
)

const (
	// renewalMargin is what a card has left when it is renewed, and so about how long a node without the root key can go on alone.
	renewalMargin = 8 * time.Hour
	tendEvery     = 15 * time.Second
)

// Found makes a row the first of a new identity, with no card yet.
func Found(i *storage.Identity) {
	i.ID, i.Generation, i.Card = "bot-"+strings.ToLower(rand.Text()), 1, ""
}

// issue signs new cards for a line of descent. They state what the directory says, and take nothing from the old ones.
func issue(tx *storage.Tx, line []link) error {
	ctx, ring := tx.Keys()
	issuer, err := ring.Root(ctx)
	if err != nil {
		return err
	}
	now, parent, signer := time.Now(), "", ""
	for _, l := range line {
		stored, outcome := l.stored, "renewed"
		if stored.Card == "" {
			outcome = "issued"
		}
		if stored.ID == "" {
			Found(&stored)
		}
		key, err := ring.Derive(ctx, stored.KeyLabel())
		if err != nil {
			return err
		}
		card := policy.Identity{
			ID: stored.ID, Name: l.name, Holder: l.holder, Parent: parent, Generation: stored.Generation,
			Key: key.Public().(ed25519.PublicKey), Scope: l.scope, IssuedAt: now.Unix(), ExpiresAt: now.Add(policy.IdentityLife).Unix(),
		}
		if stored.Card, err = card.Sign(issuer); err != nil {
			return err
		}
		stored.Signer = signer
		if err := tx.SaveIdentity(stored); err != nil {
			return err
		}
		tx.Audit(storage.Audit{Kind: storage.AuditIdentity, BotID: stored.BotID, Detail: storage.Detail{
			Outcome: outcome, Note: fmt.Sprintf("%s, key %d, scope %v", stored.ID, stored.Generation, card.Scope),
		}})
		issuer, parent, signer = key, stored.ID, stored.KeyLabel()
	}
	return nil
}

// Start gives every bot of the workspaces a card before any work begins. It also loads
// the root's public key, so that Verify needs no second connection inside a transaction.
func Start(ctx context.Context, ring *keys.Ring, workspaces iter.Seq[*storage.Store]) error {
	if _, err := ring.Root(ctx); errors.Is(err, keys.ErrMissing) {
		slog.Warn("this node verifies identity cards but cannot renew them; unless a node with the root key does, its bots stop when they expire", "error", err)
	} else if err != nil {
		return err
	}
	for store := range workspaces {
		if err := store.Do(ctx, renew); err != nil {
			return fmt.Errorf("issue the identity cards: %w", err)
		}
	}
	return nil
}

// Tend renews cards well before they expire, until ctx ends.
func Tend(ctx context.Context, h *host.Host) {
	for storage.Pause(ctx, tendEvery) {
		if err := h.Store.Do(ctx, renew); err != nil && ctx.Err() == nil {
			slog.Warn("could not renew the identity cards", "error", err)
		}
	}
}

func renew(tx *storage.Tx) error {
	bots, err := tx.Bots()
	if err != nil {
		return err
	}
	for _, bot := range bots {
		if _, err := current(tx, &bot, renewalMargin); err != nil {
			return err
		}
	}
	return Unpause(tx) // A reload may have taken a bot from under a paused parent.
}

// Unpause lets the runs go on whose bots are no longer paused.
func Unpause(tx *storage.Tx) error {
	ids, err := tx.BotsWithPausedRuns()
	if err != nil {
		return err
	}
	for _, id := range ids {
		bot, err := tx.Bot(id)
		if err != nil {
			return err
		}
		if bot.Active {
			if s, err := Of(tx, bot); err != nil {
				return err
			} else if s.State == Paused {
				continue
			}
		}
		if err := tx.UnpauseRuns(id); err != nil {
			return err
		}
	}
	return nil
}
