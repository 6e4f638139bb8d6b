// Package keys keeps the gateway's private keys out of its database: the root, which signs, and
// the master key, which encrypts secrets. The database holds only a public mark of each.
package keys

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"
)

// ErrMissing means that this node lacks the key that the database was set up with.
var ErrMissing = errors.New("a key is missing or wrong")

// Kind names a key.
type Kind string

// The gateway's keys.
const (
	Root   Kind = "root"
	Master Kind = "master"
)

// Mark identifies a key and gives nothing of it away: the root's public key, or the master key's check value.
type Mark []byte

// Ledger is where all nodes agree on the keys.
type Ledger interface {
	// Mark returns nil if there is no such key yet.
	Mark(ctx context.Context, kind Kind) (Mark, error)
	// Propose records a mark unless there is one, and returns the one in force.
	Propose(ctx context.Context, kind Kind, mark Mark) (Mark, error)
}

const keyBytes = 32

type key struct {
	kind  Kind
	bytes []byte
}

func generate(kind Kind) key {
	k := key{kind, make([]byte, keyBytes)}
	rand.Read(k.bytes)
	return k
}

func (k key) expand(label string) []byte {
	derived, _ := hkdf.Key(sha256.New, k.bytes, nil, "deputy "+label, keyBytes) // Fails only for a huge length.
	return derived
}

func (k key) mark() Mark {
	if k.kind == Root {
		return Mark(ed25519.NewKeyFromSeed(k.bytes).Public().(ed25519.PublicKey))
	}
	return k.expand("check value")
}

// Ring loads each key when it is first needed, and makes one only if the ledger knows of none.
// It is safe for concurrent use. It may ask the ledger, so call it outside a transaction.
type Ring struct {
	ledger Ledger
	dir    string
	getenv func(string) string
	found  sync.Map // string(Mark) to key
	root   sync.Map // Root to its Mark, which never changes
}

// New returns a ring that has nowhere to find or keep keys until Use is called.
func New(ledger Ledger) *Ring { return &Ring{ledger: ledger} }

// Use names the key directory and the environment, which may be nil. Call it before any other method.
func (r *Ring) Use(dir string, getenv func(string) string) { r.dir, r.getenv = dir, getenv }

// Dir returns the key directory, which may not exist yet.
func (r *Ring) Dir() string { return r.dir }

// Root returns the key that signs in the gateway's name.
func (r *Ring) Root(ctx context.Context) (ed25519.PrivateKey, error) {
	root, err := r.current(ctx, Root)
	if err != nil {
		return nil, err
	}
	return ed25519.NewKeyFromSeed(root.bytes), nil
}

// RootPublic works on a node without the keys too.
func (r *Ring) RootPublic(ctx context.Context) (ed25519.PublicKey, error) {
	mark, err := r.inForce(ctx, Root)
	return ed25519.PublicKey(mark), err
}

// Derive returns the key for a label, which is the same on every node and gives away no other key.
func (r *Ring) Derive(ctx context.Context, label string) (ed25519.PrivateKey, error) {
	root, err := r.current(ctx, Root)
	if err != nil {
		return nil, err
	}
	return ed25519.NewKeyFromSeed(root.expand("key for " + label)), nil
}

// Environment returns the NAME=value lines that give another node the keys.
func (r *Ring) Environment(ctx context.Context) (lines []string, err error) {
	for _, kind := range []Kind{Root, Master} {
		k, err := r.current(ctx, kind)
		if err != nil {
			return nil, err
		}
		lines = append(lines, kind.Variable()+"="+k.text())
	}
	return lines, nil
}

func (r *Ring) current(ctx context.Context, kind Kind) (key, error) {
	var tried Mark
	for {
		mark, err := r.inForce(ctx, kind)
		if err != nil {
			return key{}, err
		}
		// A rotation may delete the key just after its mark was read. It is missing only if the mark has stayed.
		if k, err := r.find(kind, mark); err == nil || bytes.Equal(mark, tried) {
			return k, err
		}
		tried = mark
	}
}

// inForce returns the ledger's mark, after making the key if there is none.
func (r *Ring) inForce(ctx context.Context, kind Kind) (Mark, error) {
	if mark, known := r.root.Load(kind); known {
		return mark.(Mark), nil
	}
	mark, err := r.ledger.Mark(ctx, kind)
	if err == nil && mark == nil {
		mark, err = r.establish(ctx, kind)
	}
	if err != nil {
		return nil, fmt.Errorf("look up the %s key: %w", kind, err)
	}
	if kind == Root {
		r.root.Store(kind, mark)
	}
	return mark, nil
}

// establish proposes a key that is already on disk or in the environment, so that no crash loses it.
func (r *Ring) establish(ctx context.Context, kind Kind) (Mark, error) {
	k, err := r.fresh(kind)
	if err != nil {
		return nil, err
	}
	mark, err := r.ledger.Propose(ctx, kind, k.mark())
	if err == nil && !bytes.Equal(mark, k.mark()) {
		err = r.discard(kind, k.mark()) // Another node was first.
	}
	return mark, err
}
