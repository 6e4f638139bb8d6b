//go:build linux

package main

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"fmt"
	"net/http"
	"time"

	"deputy/policy"
	"deputy/storage"
)

const (
	hookToken = "the-token-of-every-webhook"
	// A sender gives a node so long, and then tries the next. A frozen one still finds the request when it thaws.
	senderPatience = 2 * time.Second
)

// sender is the program that posts one chat's webhooks and envelopes. Its source, capability and peer all have its name.
type sender struct {
	cluster   *cluster
	name      string
	key       ed25519.PrivateKey
	recipient policy.PeerID
}

// enrol makes it a peer of the default bot.
func (s *sender) enrol() error {
	recipient, err := s.cluster.ask("peer", "id", "default")
	if err != nil {
		return fmt.Errorf("deputy peer id: %w: %s", err, recipient)
	}
	_, s.key, _ = ed25519.GenerateKey(nil) // The system's randomness does not fail.
	s.recipient = policy.PeerID(recipient)
	if printed, err := s.cluster.ask("peer", "add", s.name, string(s.id()), "--capability", s.name); err != nil {
		return fmt.Errorf("deputy peer add: %w: %s", err, printed)
	}
	return nil
}

func (s *sender) id() policy.PeerID { return policy.PeerIDOf("", s.key.Public().(ed25519.PublicKey)) }

// deliver posts the very same request to one node after another until it is acknowledged, and returns how to post it
// once more. An envelope that is refused as replayed has been taken. Only one that is over a limit is sealed anew.
func (s *sender) deliver(ctx context.Context, d deed, text string) (again func()) {
	ctx, giveUp := context.WithTimeout(ctx, s.cluster.patience)
	defer giveUp()
	path, body := s.write(d, text)
	for try := int(time.Now().UnixMicro()); ctx.Err() == nil; try++ {
		switch s.post(ctx, try, path, text, body) {
		case http.StatusOK, http.StatusAccepted, http.StatusConflict:
			return func() { go s.post(context.WithoutCancel(ctx), try+1, path, text, body) }
		case http.StatusTooManyRequests:
			storage.Pause(ctx, time.Second)
			path, body = s.write(d, text)
		default:
			storage.Pause(ctx, 50*time.Millisecond)
		}
	}
	return func() {} // The checker will miss its answer.
}

func (s *sender) write(d deed, text string) (path string, body []byte) {
	if body = fmt.Appendf(nil, `{"text":%q}`, text); d == hook {
		return "/sources/" + s.name, body
	}
	e := policy.Envelope{Sender: s.id(), Recipient: s.recipient, IssuedAt: time.Now(), Nonce: rand.Text(), Capability: s.name, Content: body}
	body, _ = e.Seal(s.key) // Its content is well formed.
	return "/peers", body
}

// post returns the status, or zero if there was no answer.
func (s *sender) post(ctx context.Context, try int, path, key string, body []byte) int {
	ctx, giveUp := context.WithTimeout(ctx, senderPatience)
	defer giveUp()
	request, err := s.cluster.nodes[try%len(s.cluster.nodes)].request(ctx, http.MethodPost, path, bytes.NewReader(body))
	if err != nil {
		return 0
	}
	request.Header.Set("Authorization", "Bearer "+hookToken)
	request.Header.Set("Idempotency-Key", key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}
