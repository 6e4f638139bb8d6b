package storage

import "context"

// DropIdleLanes forgets the lanes of errands that have nothing left to do. A wake brings one back, under a new fence.
// A lane stays while its row is the lock of something that can still start a run there: a task, or a card that may be asked for again.
func (s *Store) DropIdleLanes(ctx context.Context) error {
	for after := LaneID(""); ; {
		var last *LaneID
		err := s.Do(ctx, func(tx *Tx) error {
			first, before := tx.errandBounds()
			tx.exec(`WITH gone AS (DELETE FROM lanes WHERE id = ANY (ARRAY(SELECT id FROM lanes l
				WHERE id >= $1 AND id < $2 AND node_id IS NULL AND due_at IS NULL
					AND NOT EXISTS (SELECT FROM runs WHERE lane_id = l.id AND state IN ('pending', 'running', 'retrying'))
					AND NOT EXISTS (SELECT FROM runs WHERE lane_id = l.id AND state = 'waiting')
					AND NOT EXISTS (SELECT FROM tasks WHERE lane_id = l.id)
					AND NOT EXISTS (SELECT FROM cards c JOIN runs r ON r.id = c.run_id WHERE r.lane_id = l.id AND c.state = 'expired')
				ORDER BY id LIMIT 1000 FOR UPDATE SKIP LOCKED)) RETURNING id)
				SELECT max(id) FROM gone`, max(first, after), before).QueryRow(into(&last))
			return nil
		})
		if err != nil || last == nil {
			return err
		}
		after = *last
	}
}
