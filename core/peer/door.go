// Package peer decides what comes of the envelopes that other gateways send, and seals those that bots here send.
// An accepted request executes nothing: it starts a run that is shown it as quoted data.
package peer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"deputy/core/host"
	"deputy/core/identity"
	"deputy/policy"
	"deputy/storage"
)

const (
	requestsPerMinute = 120
	// atOnce leaves most of the database's connections to the chats, however many envelopes arrive.
	atOnce = 2
	// Of each kind of refusal, for each peer and for all strangers together, a node records so many at once and then one an hour.
	refusalBurst = 20
)

// Door checks envelopes. It is safe for concurrent use.
type Door struct {
	hostOf func(workspace string) *host.Host
	inside chan struct{}

	mu       sync.Mutex
	refusals map[refusalKind]*refusals
}

type refusalKind struct {
	store *storage.Store
	peer  int64
	code  policy.RejectionCode
}

type refusals struct {
	allowance  *rate.Limiter
	unrecorded int
}

// NewDoor takes a function that returns nil for a workspace which is not served.
func NewDoor(hostOf func(workspace string) *host.Host) *Door {
	return &Door{hostOf: hostOf, inside: make(chan struct{}, atOnce), refusals: map[refusalKind]*refusals{}}
}

// Caller is a peer whose envelope has passed, for the one request that the envelope is for.
type Caller struct {
	policy.Envelope
	door *Door
	host *host.Host
	peer *storage.Peer
	bot  storage.BotID
}

var errUnknown = policy.UnknownPeer.Errorf("the sender is not a peer of this gateway; its operator can add it with deputy peer add")

// Admit checks an envelope that vouches for a body, and uses its nonce up.
// A refusal is a *policy.Rejection. Until a known peer has proved itself, none depends on what exists here.
func (d *Door) Admit(ctx context.Context, workspace string, sealed, body []byte) (*Caller, error) {
	return d.pass(ctx, workspace, sealed, body, func(c *Caller, _ *storage.Tx) (err error) {
		if c.Capability != "" {
			_, err = c.capability()
		}
		return err
	})
}

// Take is Admit for an envelope with content, and returns the id of its task. That starts in the commit which uses the
// nonce up, so a sender who got no answer can send the same envelope again, and it is neither lost nor taken twice.
func (d *Door) Take(ctx context.Context, workspace string, sealed []byte) (task string, err error) {
	_, err = d.pass(ctx, workspace, sealed, nil, func(c *Caller, tx *storage.Tx) error {
		task = c.taskID(c.IssuedAt.UTC().String() + c.Nonce)
		return c.start(tx, task, c.Content)
	})
	return task, err
}

// pass does what a good envelope asks in the transaction that admits it. If that is refused, the nonce is still used up,
// so that an envelope which asked too much cannot be replayed once it no longer does.
func (d *Door) pass(ctx context.Context, workspace string, sealed, body []byte, ask func(*Caller, *storage.Tx) error) (*Caller, error) {
	c := &Caller{door: d, host: d.hostOf(workspace)}
	if c.host != nil && len(c.host.Setup().Capabilities) == 0 {
		c.host = nil // Nobody can be a peer, so strangers cost not even a query.
	}
	e, ancestors, err := policy.OpenEnvelope(sealed, time.Now())
	switch c.Envelope = e; {
	case len(body) > policy.MaxEnvelopeBytes:
		err = policy.TooLarge.Errorf("a request has at most %d bytes", policy.MaxEnvelopeBytes)
	case err != nil:
	case body == nil && e.Content == nil:
		err = policy.Malformed.Errorf("the envelope has no content")
	case body != nil && e.BodySHA256 != Digest(body):
		err = policy.BadSignature.Errorf("body_sha256 is not the SHA-256 of the request's body, in hex")
	case c.host == nil:
		err = errUnknown
	default:
		var asked error
		err = c.do(ctx, func(tx *storage.Tx) error {
			if err := c.admit(tx, ancestors); err != nil {
				return err
			}
			if asked = ask(c, tx); errors.As(asked, new(*policy.Rejection)) {
				return nil
			}
			return asked
		})
		err = cmp.Or(err, asked)
	}
	if err != nil {
		return nil, c.refuse(ctx, err)
	}
	return c, nil
}

// Digest is what an envelope's body_sha256 holds.
func Digest(body []byte) string {
	sum := sha256.Sum256(body)
	return hex.EncodeToString(sum[:])
}

func (c *Caller) do(ctx context.Context, work func(*storage.Tx) error) error {
	select {
	case c.door.inside <- struct{}{}:
		defer func() { <-c.door.inside }()
		return c.host.Store.Do(ctx, work)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Caller) admit(tx *storage.Tx, ancestors []policy.PeerID) error {
	line, err := tx.Peers(append(ancestors, c.Sender)...)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(line, func(p storage.Peer) bool { return p.Sender == c.Sender })
	if i < 0 {
		return errUnknown
	}
	if err := c.lock(tx, line[i].ID); err != nil {
		return err
	}
	if slices.ContainsFunc(line, func(p storage.Peer) bool { return p.Sender != c.Sender && p.RevokedAt != nil }) {
		return policy.RevokedPeer.Errorf("the sender descends from a peer that has been revoked here")
	}
	if c.bot, err = recipient(tx, c.Recipient); err != nil {
		return err
	}
	if err := c.CheckClock(time.Now()); err != nil {
		return err
	}
	switch used, lately, err := tx.Nonces(c.peer, c.Nonce); {
	case err != nil:
		return err
	case used:
		return policy.Replayed.Errorf("this nonce has been used")
	case lately >= requestsPerMinute:
		return policy.TooMany.Errorf("a peer may make %d requests a minute", requestsPerMinute)
	}
	tx.UseNonce(c.peer, c.Nonce)
	return nil
}

// lock reads the peer as it stays until the commit, and refuses one that has lapsed.
func (c *Caller) lock(tx *storage.Tx, id int64) (err error) {
	if c.peer, err = tx.LockPeer(id); err != nil {
		return err
	}
	switch code := c.peer.Lapse(); code {
	case policy.RevokedPeer:
		return code.Errorf("the sender has been revoked here")
	case policy.ExpiredPeer:
		return code.Errorf("the sender's time as a peer ended at %s", c.peer.ExpiresAt.UTC().Format(time.RFC3339))
	}
	return nil
}

func recipient(tx *storage.Tx, id policy.PeerID) (storage.BotID, error) {
	ctx, ring := tx.Keys()
	root, err := ring.RootPublic(ctx)
	if err != nil {
		return 0, err
	}
	bots, err := tx.Bots()
	if err != nil {
		return 0, err
	}
	for _, bot := range bots {
		s, err := identity.Of(tx, &bot)
		if err != nil {
			return 0, err
		}
		if s.Stored.ID != "" && policy.PeerIDOf(s.Stored.ID, root) == id && s.State != identity.Revoked {
			return bot.ID, nil //nolint:nilerr // A paused bot keeps the request.
		}
	}
	return 0, policy.WrongRecipient.Errorf("recipient_id names no bot that is served at this address")
}

// capability gives one answer for what is not held and what does not exist.
func (c *Caller) capability() (host.Capability, error) {
	capability, declared := c.host.Setup().Capabilities[c.Capability]
	if !declared || !c.peer.Holds(c.Capability) {
		return capability, policy.NotHeld.Errorf("the sender does not hold the capability %q", c.Capability)
	}
	return capability, nil
}

// refuse records a rejection, within its kind's allowance, and returns err.
func (c *Caller) refuse(ctx context.Context, err error) error {
	rejection, ok := errors.AsType[*policy.Rejection](err)
	if !ok || c.host == nil {
		return err
	}
	kind, note := refusalKind{store: c.host.Store, code: rejection.Code}, rejection.Message
	if c.peer != nil {
		kind.peer, note = c.peer.ID, c.peer.Name+": "+note
	} else if claimed, err := policy.ParsePeerID(string(c.Sender)); err == nil {
		note = "said to be from " + string(claimed) + ": " + note
	}
	unrecorded, allowed := c.door.allow(kind)
	if !allowed {
		return err
	}
	if unrecorded > 0 {
		note += fmt.Sprintf(" (and %d like it, unrecorded)", unrecorded)
	}
	if err := c.do(context.WithoutCancel(ctx), func(tx *storage.Tx) error {
		tx.Audit(storage.Audit{Kind: storage.AuditPeer, BotID: c.bot, Detail: storage.Detail{Verdict: policy.Deny, Outcome: string(kind.code), Note: storage.Clean(note)}})
		return nil
	}); err != nil {
		slog.Warn("could not record the refusal of an envelope", "error", err)
	}
	return err
}

func (d *Door) allow(kind refusalKind) (unrecorded int, allowed bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	r := d.refusals[kind]
	if r == nil {
		r = &refusals{allowance: rate.NewLimiter(rate.Every(time.Hour), refusalBurst)}
		d.refusals[kind] = r
	}
	if !r.allowance.Allow() {
		r.unrecorded++
		return 0, false
	}
	unrecorded, r.unrecorded = r.unrecorded, 0
	return unrecorded, true
}
