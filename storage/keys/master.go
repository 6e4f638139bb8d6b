package keys

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"fmt"
)

// Cipher is a master key at work: AES-256-GCM, which makes its own random nonces.
type Cipher struct {
	cipher.AEAD
	Mark Mark
}

func cipherOf(k key, err error) (*Cipher, error) {
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(k.expand("secrets"))
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &Cipher{aead, k.mark()}, err
}

// Master returns the master key in force.
func (r *Ring) Master(ctx context.Context) (*Cipher, error) { return cipherOf(r.current(ctx, Master)) }

// MasterOf returns the master key with a mark. It does not ask the ledger, so it may be called in a transaction.
func (r *Ring) MasterOf(mark Mark) (*Cipher, error) { return cipherOf(r.find(Master, mark)) }

// Rotate has reseal move everything from the master key in force to a new one, and record its mark,
// all at once. Both keys are on disk until that has surely committed; then the old one is deleted.
func (r *Ring) Rotate(ctx context.Context, reseal func(from, to *Cipher) error) error {
	from, err := r.Master(ctx)
	if err != nil {
		return err
	}
	to, err := cipherOf(r.fresh(Master))
	if err != nil {
		return err
	}
	if bytes.Equal(from.Mark, to.Mark) {
		return fmt.Errorf("%[1]s names no new key; make one with `openssl rand -base64 32`, restart every node with %[1]s=OLD,NEW, and run this again with that value", Master.Variable())
	}
	if err := reseal(from, to); err != nil {
		return err
	}
	return r.discard(Master, from.Mark)
}
