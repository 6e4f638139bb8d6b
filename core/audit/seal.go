package audit

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"deputy/storage"
)

const sealBatch = 2000

var errForgedHead = errors.New("the head of the audit chain is not signed by the root key, so nothing more is sealed; run `deputy audit verify`")

// Seal chains the rows that have been committed, and appends the new head to the checkpoint file.
func Seal(ctx context.Context, store *storage.Store) error {
	head, grew, err := extend(ctx, store)
	if grew {
		err = errors.Join(err, keep(store, head))
	}
	return err
}

// extend returns the chain's head, after sealing what waits. With nothing to seal it costs one read.
// Rows are found by not being sealed, so one that commits after a row with a higher id is not missed.
func extend(ctx context.Context, store *storage.Store) (head storage.Checkpoint, grew bool, err error) {
	var more bool
	err = store.Do(ctx, func(tx *storage.Tx) error {
		chain, unsealed, err := tx.AuditChain()
		head, more = chain.Head, unsealed
		return err
	})
	if err != nil || !more {
		return head, false, err
	}
	n, err := notaryOf(ctx, store)
	for more && err == nil {
		var next storage.Checkpoint
		next, err = storage.Get(ctx, store, func(tx *storage.Tx) (storage.Checkpoint, error) {
			chain, err := tx.LockChain()
			if err != nil {
				return head, err
			}
			// Going on from anything but its own signature would have the sealer vouch for a rewritten chain.
			if !n.vouches(sealed, chain.Head) {
				return head, errForgedHead
			}
			links, err := tx.Unsealed(sealBatch)
			seq, hash := chain.Head.Seq, chain.Head.Hash
			for i := range links {
				seq++
				links[i].Seq = seq
				hash = n.hash(hash, &links[i])
				links[i].Hash = hash
			}
			more = len(links) == sealBatch
			next := n.checkpoint(sealed, seq, hash)
			tx.Seal(links, next)
			return next, err
		})
		if err == nil {
			head, grew = next, true
		}
	}
	return head, grew, err
}

// CheckpointFile is where this machine keeps the workspace's checkpoints, one JSON object a line.
func CheckpointFile(store *storage.Store) string {
	return filepath.Join(store.Keys().Dir(), fmt.Sprintf("audit-%d.checkpoints", store.ChainOwner()))
}

// keep appends a checkpoint in one write, so that processes can share the file.
func keep(store *storage.Store, c storage.Checkpoint) error {
	if err := os.MkdirAll(store.Keys().Dir(), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(CheckpointFile(store), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(c), file.Sync(), file.Close())
}

// readCheckpoints returns a file's checkpoints, and counts the lines that are none, as a power cut may leave one.
func readCheckpoints(path string) (checkpoints []storage.Checkpoint, unreadable int, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		var c storage.Checkpoint
		if json.Unmarshal(lines.Bytes(), &c) == nil && c.Seq > 0 {
			checkpoints = append(checkpoints, c)
		} else if len(bytes.TrimSpace(lines.Bytes())) > 0 {
			unreadable++
		}
	}
	return checkpoints, unreadable, lines.Err()
}
