package storage

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"database/sql/driver"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/riverqueue/river"
	"gorm.io/gorm"
)

var (
	// ErrNotFound means that there is no such row.
	ErrNotFound = gorm.ErrRecordNotFound
	// ErrFenced means that the lane has passed to another owner, and nothing was written.
	ErrFenced = errors.New("the lane has another owner")
	// ErrEnded means that the run was ended from outside, and nothing was written.
	ErrEnded = errors.New("the run has ended")

	errStale = errors.New("the directory has changed")
)

const (
	transactionLife = 2 * time.Minute
	// grace is how long a transaction may go on after its context has ended.
	grace      = 3 * time.Second
	maxRepeats = 20
	// After this many repeats a transaction keeps the directory still, so that a stream of changes cannot starve it.
	hopefulRepeats = 2
)

// Tx is a transaction. Its methods that return no error only queue a statement: queued statements
// travel together, before the next read or with the commit, and their errors surface there.
// A transaction that queues everything costs one round trip.
type Tx struct {
	ctx    context.Context
	store  *Store
	conn   *sql.Conn // nil until it is needed
	begun  *sql.Tx
	queued *pgx.Batch
	wrote  bool
	failed error // of queued statements; nothing is sent or committed after it
	view   directoryView
	wakes  []LaneID
	ahead  map[LaneID]*ahead
	jobs   []river.InsertManyParams
	after  []func()
	// sequel is a transaction of its own that follows the commit.
	sequel pgx.Batch
	// alerts says that the commit alerts the nodes.
	alerts bool
	// committing is set once the commit may be on its way.
	committing bool
}

// Do runs work in a transaction. It runs work again after a conflict or when the directory changed
// meanwhile, so work must have no effect outside tx. When ctx ends, it has a few seconds to finish.
// After an error of the connection it may have committed.
func (s *Store) Do(ctx context.Context, work func(tx *Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	caller := ctx
	ctx, cancel := context.WithTimeout(context.WithoutCancel(caller), transactionLife)
	defer cancel()
	defer context.AfterFunc(caller, func() { time.AfterFunc(grace, cancel) })()
	for repeats := 0; ; repeats++ {
		tx := &Tx{ctx: ctx, store: s, queued: &pgx.Batch{}}
		err := tx.attempt(work, repeats > hopefulRepeats)
		if err == nil {
			if tx.wrote {
				s.wroteAt.Store(int64(time.Since(epoch)))
			}
			for _, committed := range tx.after {
				committed()
			}
			return nil
		}
		var again bool
		var failure *pgconn.PgError
		if errors.As(err, &failure) {
			switch failure.Code {
			case "DP001":
				return ErrFenced
			case "DP003":
				return ErrEnded
			case "40P01", "23505": // a deadlock; another transaction inserted the same row first
				again = true
			}
		}
		if tx.committing && (failure == nil || unavailable(err)) {
			return err // It may have committed, and must not happen twice.
		}
		// Any failure, a refusal included, may rest on an outdated directory.
		if tx.view.shared != nil {
			current, refreshErr := s.refresh(ctx)
			again = again || refreshErr == nil && current.revision != tx.view.shared.revision
		}
		if !again || repeats == maxRepeats {
			return err
		}
	}
}

// Get is Do for work that yields a value.
func Get[T any](ctx context.Context, s *Store, work func(tx *Tx) (T, error)) (value T, err error) {
	err = s.Do(ctx, func(tx *Tx) error {
		value, err = work(tx)
		return err
	})
	return value, err
}

func (tx *Tx) attempt(work func(tx *Tx) error, pinned bool) (err error) {
	defer func() {
		if tx.begun != nil {
			_ = tx.begun.Rollback() // Does nothing after a commit.
		}
		if tx.conn != nil {
			_ = tx.conn.Close()
		}
	}()
	if pinned {
		if err := tx.pinDirectory(); err != nil {
			return err
		}
	}
	if err := work(tx); err != nil {
		return err
	}
	tx.claimLanes()
	tx.checkDirectory() // Last, because what comes before it may wait for locks.
	if tx.begun == nil && len(tx.jobs) == 0 {
		tx.committing = tx.queued.Len() > 0 && tx.connect()
		if tx.sequel.Len() > 0 {
			tx.query(`BEGIN`) // This takes in what came before it.
			tx.query(`COMMIT`)
			tx.queued.QueuedQueries = append(tx.queued.QueuedQueries, tx.sequel.QueuedQueries...)
		}
		return tx.send() // Postgres runs a pipeline as one transaction.
	}
	tx.wrote = true
	if err := tx.Flush(); err != nil {
		return err
	}
	if len(tx.jobs) > 0 {
		if _, err := tx.store.jobs.InsertManyTx(tx.ctx, tx.begun, tx.jobs); err != nil {
			return err
		}
	}
	tx.committing = true
	if err := tx.begun.Commit(); err != nil {
		return err
	}
	tx.queued = &tx.sequel
	return tx.send()
}

// unavailable reports that err is about the database's condition, and not about what was asked of it.
func unavailable(err error) bool {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		// Connections, resources such as disk, shutdown and I/O; a read-only server; a transaction left idle.
		return slices.Contains([]string{"08", "53", "57", "58"}, failure.Code[:2]) || failure.Code == "25006" || failure.Code == "25P03"
	}
	_, refused := errors.AsType[*pgconn.ConnectError](err)
	return refused || errors.Is(err, driver.ErrBadConn)
}

// AfterCommit has committed called once the transaction has committed.
func (tx *Tx) AfterCommit(committed func()) { tx.after = append(tx.after, committed) }

// Flush sends the queued statements without committing them.
func (tx *Tx) Flush() error {
	if tx.wrote && tx.begun == nil && tx.connect() {
		tx.begun, tx.failed = tx.conn.BeginTx(tx.ctx, nil)
	}
	return tx.send()
}

// connect reports whether the transaction has its connection, and may go on.
func (tx *Tx) connect() bool {
	if tx.conn == nil && tx.failed == nil {
		tx.conn, tx.failed = tx.store.pool.Conn(tx.ctx)
	}
	return tx.failed == nil
}

func (tx *Tx) send() error {
	batch := tx.queued
	if batch.Len() == 0 || !tx.connect() {
		return tx.failed
	}
	tx.queued = &pgx.Batch{}
	tx.failed = tx.conn.Raw(func(conn any) error {
		return conn.(*stdlib.Conn).Conn().SendBatch(tx.ctx, batch).Close()
	})
	return tx.failed
}

// query queues a statement that changes and locks nothing.
func (tx *Tx) query(statement string, args ...any) *pgx.QueuedQuery {
	return tx.queued.Queue(statement, cleanArgs(args)...)
}

// exec queues a statement that writes or locks.
func (tx *Tx) exec(statement string, args ...any) *pgx.QueuedQuery {
	tx.wrote = true
	return tx.query(statement, args...)
}

// then queues a statement for a second transaction, which follows this one's commit, as a rule in the same round trip.
// Its error is Do's, so it must be one that only a failing database gives.
func (tx *Tx) then(statement string, args ...any) { tx.sequel.Queue(statement, args...) }

// read returns GORM on this transaction, with all that was queued in effect.
func (tx *Tx) read() *gorm.DB {
	tx.connect()
	err := tx.Flush()
	db := tx.store.orm.WithContext(tx.ctx)
	db.Statement.ConnPool = cleaning{tx.conn}
	if tx.begun != nil {
		db.Statement.ConnPool = cleaning{tx.begun}
	}
	_ = db.AddError(err) // GORM then runs nothing and reports it.
	return db
}

// write is read for statements that write or lock.
func (tx *Tx) write() *gorm.DB {
	tx.wrote = true
	return tx.read()
}

// into scans a statement's one row.
func into(values ...any) func(pgx.Row) error {
	return func(row pgx.Row) error { return row.Scan(values...) }
}

// optional scans a row that need not exist, and says whether it did.
func optional(found *bool, values ...any) func(pgx.Row) error {
	return func(row pgx.Row) error {
		err := row.Scan(values...)
		if *found = err == nil; errors.Is(err, pgx.ErrNoRows) {
			return nil
		}
		return err
	}
}

func digestOf[T any](value T) (string, error) {
	encoded, err := json.Marshal(value)
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:]), err
}
