package storage

// recentRuns takes a run's id, its conversation and a limit, and gives that run and the last that finished.
const recentRuns = `(SELECT ?::bigint UNION ALL (SELECT id FROM runs WHERE conversation_id = ? AND finished_at IS NOT NULL ORDER BY finished_at DESC LIMIT ?))`

// OwnWords returns what a run's requester wrote, and did not pass on, to start it and the last runs of its conversation.
func (tx *Tx) OwnWords(run *Run, runs int) (texts []string, err error) {
	err = tx.read().Raw(`SELECT m.text FROM runs r JOIN messages m ON m.id = r.message_id
		WHERE r.id IN `+recentRuns+` AND r.workspace_id = ? AND m.author_id = ? AND m.outside = '' ORDER BY r.id DESC`,
		run.ID, run.ConversationID, runs, tx.store.workspace, run.RequesterID).Scan(&texts).Error
	return texts, err
}

// CallsOf returns the last finished calls of some tools, by a run and the last runs of its conversation.
func (tx *Tx) CallsOf(run *Run, tools []string, limit int) (calls []*Call, err error) {
	err = tx.read().Where(`run_id IN `+recentRuns+` AND tool IN ? AND state = ?`, run.ID, run.ConversationID, limit, tools, Finished).
		Order("id DESC").Limit(limit).Find(&calls).Error
	return calls, err
}
