package storage

import (
	"time"

	"github.com/jackc/pgx/v5"
)

// A transaction that claims no more than aheadLanes also reads the first piece of work on each, which spares
// their workers a round trip. What it read stands in for the worker's own read for aheadLife at most.
const (
	aheadLanes = 2
	aheadLife  = 50 * time.Millisecond
)

// piece is what the worker of a lane takes up next.
type piece interface {
	// source returns a statement that selects the piece for the lane $1, and the places of its columns.
	source() (statement string, columns []any)
}

var pieces = map[LaneKind]func() piece{
	RunLane:  func() piece { return &Work{} },
	SendLane: func() piece { return &Outgoing{} },
}

// ahead is a piece as of the commit that claimed its lane.
type ahead struct {
	piece piece
	asked time.Time
	// directory was current at that commit. It may be nil.
	directory *snapshot
}

// readAhead follows the statement that claims lanes. It leaves the error of a piece that cannot be read to that lane's worker.
func (tx *Tx) readAhead(lanes []LaneID) {
	if len(lanes) > aheadLanes {
		return
	}
	tx.ahead = map[LaneID]*ahead{}
	for _, lane := range lanes {
		blank := pieces[lane.kind()]
		if blank == nil {
			continue
		}
		read := &ahead{piece: blank(), asked: time.Now()}
		if !tx.view.changed {
			read.directory = tx.view.shared
		}
		statement, columns := read.piece.source()
		tx.query(statement, lane).Query(func(rows pgx.Rows) error {
			if rows.Next() && pgx.ScanRow(rows.Conn().TypeMap(), rows.FieldDescriptions(), rows.RawValues(), columns...) == nil {
				tx.ahead[lane] = read
			}
			return nil
		})
	}
}

// next returns the piece whose turn it is on a claim's lane, or nil.
func next[P piece](tx *Tx, claim *Claim, blank P) (none P, _ error) {
	read := claim.ahead
	if claim.ahead = nil; read != nil && time.Since(read.asked) < aheadLife {
		tx.view.confirmed = read.directory
		return read.piece.(P), nil
	}
	var found bool
	statement, columns := blank.source()
	tx.CheckClaim(claim)
	tx.query(statement, claim.Lane).QueryRow(optional(&found, columns...))
	if err := tx.Flush(); err != nil || !found {
		return none, err
	}
	return blank, nil
}
