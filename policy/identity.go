package policy

import (
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/go-jose/go-jose/v4"
)

// IdentityLife is the longest that an identity card lasts.
const IdentityLife = 12 * time.Hour

// The ways in which an identity card fails.
var (
	ErrForged        = errors.New("the identity card was not signed by its issuer")
	ErrExpired       = errors.New("the identity card has expired")
	ErrExceedsParent = errors.New("the identity card exceeds its parent's")
)

// identityType keeps anything else that the same key signs from passing as a card.
const identityType = "deputy-identity"

// Identity is what a bot's identity card says. Times are in seconds since 1970.
type Identity struct {
	ID     string `json:"sub"`
	Name   string `json:"name"`
	Holder string `json:"holder,omitempty"`
	// Parent is the ID of the identity that signs the card. Empty means the root.
	Parent     string            `json:"parent,omitempty"`
	Generation int               `json:"generation"`
	Key        ed25519.PublicKey `json:"key"`
	Scope      Scope             `json:"scope"`
	IssuedAt   int64             `json:"iat"`
	ExpiresAt  int64             `json:"exp"`
}

// Expires is the first instant at which the card is no longer valid.
func (i Identity) Expires() time.Time { return time.Unix(i.ExpiresAt, 0) }

// Sign returns the card as a compact JWS.
func (i Identity) Sign(issuer ed25519.PrivateKey) (string, error) {
	payload, _ := json.Marshal(i) // Strings and numbers always encode.
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: issuer}, new(jose.SignerOptions).WithType(identityType))
	if err != nil {
		return "", err
	}
	signed, err := signer.Sign(payload)
	if err != nil {
		return "", err
	}
	return signed.CompactSerialize()
}

// ReadIdentity returns what a card says, if the issuer signed it. It checks nothing else.
func ReadIdentity(card string, issuer ed25519.PublicKey) (i Identity, err error) {
	signed, err := jose.ParseSignedCompact(card, []jose.SignatureAlgorithm{jose.EdDSA})
	if err != nil || len(issuer) != ed25519.PublicKeySize || signed.Signatures[0].Protected.ExtraHeaders[jose.HeaderType] != identityType {
		return i, ErrForged
	}
	payload, err := signed.Verify(issuer)
	if err != nil || json.Unmarshal(payload, &i) != nil {
		return Identity{}, ErrForged
	}
	return i, nil
}

// VerifyIdentity checks a line of cards, of which the root signed the first and each signed the next, and returns the last.
func VerifyIdentity(root ed25519.PublicKey, cards []string, now time.Time) (Identity, error) {
	if len(cards) == 0 {
		return Identity{}, ErrForged
	}
	issuer := Identity{Key: root, Scope: Scope{"*"}}
	for depth, card := range cards {
		i, err := ReadIdentity(card, issuer.Key)
		switch {
		case err != nil || i.Parent != issuer.ID:
			return Identity{}, ErrForged
		case !now.Before(i.Expires()):
			return Identity{}, ErrExpired
		case i.Expires().Sub(time.Unix(i.IssuedAt, 0)) > IdentityLife, depth > 0 && i.ExpiresAt > issuer.ExpiresAt:
			return Identity{}, fmt.Errorf("%w in life", ErrExceedsParent)
		case !i.Scope.Within(issuer.Scope):
			return Identity{}, fmt.Errorf("%w in scope", ErrExceedsParent)
		}
		issuer = i
	}
	return issuer, nil
}
