package audit

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"deputy/storage"
)

// A row commits within minutes of its time, so one that is this much older than a row before it was put in afterwards.
const maxLateness = time.Hour

// Report describes a chain that is intact.
type Report struct {
	// Rows were checked, of which Erased have no payload. Pruned came before them.
	Rows, Erased, Pruned int64
	// Anchored is the last position that a checkpoint from outside the database covers, or zero.
	Anchored int64
	// Unreadable counts the lines of checkpoint files that were passed over.
	Unreadable int
}

// Breach is the first place where the chain is not as it was sealed.
type Breach struct {
	// Seq is the position. Row is the id of the row found there, or zero.
	Seq, Row int64
	Problem  string
}

func (b *Breach) Error() string {
	if b.Row == 0 {
		return fmt.Sprintf("the audit trail is broken at position %d: %s", b.Seq, b.Problem)
	}
	return fmt.Sprintf("the audit trail is broken at row %d (position %d): %s", b.Row, b.Seq, b.Problem)
}

// Verify seals what waits, and checks the chain against this machine's checkpoint file and
// any further ones. If the chain is not intact, the error is a *Breach.
// It tells reached, which may be nil, how many of the rows it has come to.
func Verify(ctx context.Context, store *storage.Store, reached func(done, rows int64), files ...string) (Report, error) {
	if err := Seal(ctx, store); err != nil && !errors.Is(err, errForgedHead) {
		return Report{}, err
	}
	return walk(ctx, store, files, func(v *verifier, l *storage.Link) {
		if reached != nil {
			reached(l.Seq-v.Pruned, v.head.Seq-v.Pruned)
		}
	})
}

// walk shows each row to passed as it goes. Only a nil error says that they were genuine.
func walk(ctx context.Context, store *storage.Store, files []string, passed func(*verifier, *storage.Link)) (Report, error) {
	n, err := notaryOf(ctx, store)
	if err != nil {
		return Report{}, err
	}
	v := &verifier{notary: n, excused: map[int64]bool{}}
	// The files are read first, so that they hold nothing newer than the database's snapshot.
	if v.ahead, v.Unreadable, err = readCheckpoints(CheckpointFile(store)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Report{}, err
	}
	for _, path := range files {
		checkpoints, unreadable, err := readCheckpoints(path)
		if err != nil {
			return Report{}, fmt.Errorf("read checkpoints: %w", err)
		}
		if len(checkpoints) == 0 || !n.vouches(sealed, checkpoints[len(checkpoints)-1]) {
			return Report{}, fmt.Errorf("%s does not hold checkpoints of this workspace and root key", path)
		}
		v.ahead, v.Unreadable = append(v.ahead, checkpoints...), v.Unreadable+unreadable
	}
	err = store.WalkChain(ctx, v.begin, func(l *storage.Link) error {
		passed(v, l)
		return v.visit(l)
	})
	if err == nil {
		err = v.end()
	}
	return v.Report, err
}

type verifier struct {
	notary
	Report
	head storage.Checkpoint
	// ahead holds the checkpoints that are still to be met, in order.
	ahead   []storage.Checkpoint
	excused map[int64]bool
	// These describe the chain so far. unproven is the first row after the last checkpoint that was met.
	seq      int64
	last     []byte
	latest   time.Time
	unproven Breach
}

func (v *verifier) begin(chain storage.Chain, erasures [][]byte) error {
	if !v.vouches(pruned, chain.Base) {
		return &Breach{Seq: 1, Problem: "the record of what retention removed is not signed by the root key"}
	}
	v.head, v.seq, v.last, v.Pruned = chain.Head, chain.Base.Seq, chain.Base.Hash, chain.Base.Seq
	for _, payload := range erasures {
		var d storage.Detail
		if json.Unmarshal(payload, &d) == nil && v.signed(erased, d.Erased, nil, d.Signature) {
			for _, id := range d.Erased {
				v.excused[id] = true
			}
		}
	}
	for _, c := range v.ahead {
		v.Anchored = max(v.Anchored, c.Seq)
	}
	v.ahead = slices.DeleteFunc(append(v.ahead, v.head), func(c storage.Checkpoint) bool { return c.Seq < v.seq })
	slices.SortStableFunc(v.ahead, func(a, b storage.Checkpoint) int { return cmp.Compare(a.Seq, b.Seq) })
	v.unproven.Seq = v.seq
	return v.meet()
}

func (v *verifier) visit(l *storage.Link) error {
	wiped, problem := l.Payload == nil && l.Salt == nil, ""
	digest := sha256.Sum256(append(l.Salt, l.Payload...))
	switch {
	case l.Seq <= v.seq || l.Seq > v.head.Seq:
		problem = "it was inserted, and is no part of the signed chain"
	case l.Seq > v.seq+1:
		return &Breach{Seq: v.seq + 1, Problem: fmt.Sprintf("what came before row %d was removed or moved", l.ID)}
	case !bytes.Equal(l.Hash, v.hash(v.last, l)):
		problem = "it was changed, inserted or moved"
	case wiped && !v.excused[l.ID]:
		problem = "its details were wiped, and no erasure records that"
	case !wiped && (len(l.Salt) != storage.SaltBytes || !bytes.Equal(l.Digest, digest[:])):
		problem = "its details were altered"
	case v.latest.Sub(l.At) > maxLateness:
		problem = "it was inserted with a date in the past, or the database's clock was set back"
	}
	if problem != "" {
		return &Breach{Seq: l.Seq, Row: l.ID, Problem: problem}
	}
	if v.Rows++; wiped {
		v.Erased++
	}
	if l.At.After(v.latest) {
		v.latest = l.At
	}
	if v.unproven.Row == 0 {
		v.unproven = Breach{Seq: l.Seq, Row: l.ID}
	}
	v.seq, v.last = l.Seq, l.Hash
	return v.meet()
}

// meet compares the chain so far with the checkpoints at its position. The head's signature
// covers all that agrees with it, so no other needs checking unless it disagrees.
func (v *verifier) meet() error {
	met := false
	for ; len(v.ahead) > 0 && v.ahead[0].Seq == v.seq; v.ahead, met = v.ahead[1:], true {
		switch c := v.ahead[0]; {
		case !bytes.Equal(c.Hash, v.last) && v.vouches(sealed, c):
			v.unproven.Problem = fmt.Sprintf("the chain was rewritten between here and the checkpoint at position %d", c.Seq)
			return &v.unproven
		case !bytes.Equal(c.Hash, v.last) || c.Seq == v.head.Seq && !v.vouches(sealed, v.head):
			v.unproven.Problem = fmt.Sprintf("the checkpoint at position %d is not signed by the root key, so the chain may be rewritten from here", c.Seq)
			return &v.unproven
		}
	}
	if met {
		v.unproven = Breach{}
	}
	return nil
}

func (v *verifier) end() error {
	if len(v.ahead) > 0 {
		return &Breach{Seq: v.seq + 1, Problem: fmt.Sprintf("its tail was cut, since a checkpoint reaches position %d", v.ahead[len(v.ahead)-1].Seq)}
	}
	if v.head.Seq != v.seq {
		return &Breach{Seq: v.seq, Problem: "its head lies before what retention removed"}
	}
	return nil
}
