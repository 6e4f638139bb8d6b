// Package audit makes the audit trail tamper-evident and checks it. It also removes
// what may not be kept, by age or by person, in ways that a check can tell from tampering.
package audit

import (
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"deputy/storage"
)

// purpose keeps a signature that was made for one thing from serving as another.
type purpose string

const (
	sealed purpose = "sealed"
	pruned purpose = "pruned"
	erased purpose = "erased"
)

// notary hashes and signs for one workspace.
type notary struct {
	key       ed25519.PrivateKey
	workspace storage.WorkspaceID
}

func notaryOf(ctx context.Context, store *storage.Store) (notary, error) {
	key, err := store.Keys().Root(ctx)
	return notary{key, store.ChainOwner()}, err
}

// hash chains a row to the hash before it. It covers the payload through its digest.
func (n notary) hash(previous []byte, l *storage.Link) []byte {
	data := make([]byte, 0, 256)
	for _, number := range []int64{int64(n.workspace), l.Seq, l.ID, l.At.UnixMicro(), l.Bot, l.Channel, l.Person, l.Requester, l.Run} {
		data = binary.AppendVarint(data, number)
	}
	for _, text := range []string{string(previous), l.Kind, l.Ancestors, string(l.Digest)} {
		data = append(binary.AppendUvarint(data, uint64(len(text))), text...)
	}
	sum := sha256.Sum256(data)
	return sum[:]
}

func (n notary) statement(p purpose, numbers []int64, hash []byte) []byte {
	return fmt.Appendf(nil, "deputy audit %s %d %d %x", p, n.workspace, numbers, hash)
}

func (n notary) sign(p purpose, numbers []int64, hash []byte) []byte {
	return ed25519.Sign(n.key, n.statement(p, numbers, hash))
}

func (n notary) signed(p purpose, numbers []int64, hash, signature []byte) bool {
	return ed25519.Verify(n.key.Public().(ed25519.PublicKey), n.statement(p, numbers, hash), signature)
}

func (n notary) checkpoint(p purpose, seq int64, hash []byte) storage.Checkpoint {
	return storage.Checkpoint{Seq: seq, Hash: hash, Signature: n.sign(p, []int64{seq}, hash)}
}

// vouches reports whether a checkpoint is this notary's, or that of the empty chain.
func (n notary) vouches(p purpose, c storage.Checkpoint) bool {
	return c.Seq == 0 && len(c.Hash) == 0 || n.signed(p, []int64{c.Seq}, c.Hash, c.Signature)
}
