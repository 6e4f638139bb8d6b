package storage

import "unicode"

// ofChannel picks a channel's unfinished runs. It leaves out delegates, which end with the run above them.
// Its states are those of the two indexes of unfinished runs.
const ofChannel = `channel_id = ? AND NOT delegated AND (state IN ('pending', 'running', 'retrying') OR state = 'waiting')`

// laneOrder is that in which a transaction locks lanes.
const laneOrder = `lane_id COLLATE "C", id`

// errandBounds enclose the workspace's lanes of errands. A plan for any value can seek a range in an index, but not a prefix.
func (tx *Tx) errandBounds() (first, before LaneID) {
	return tx.ErrandLane(""), tx.ErrandLane(string(unicode.MaxRune))
}

// OpenErrands lists the unfinished errands that report to a thread of a channel, in the order in which to lock their lanes.
func (tx *Tx) OpenErrands(channel ChannelID, thread string) (runs []Run, err error) {
	first, before := tx.errandBounds()
	err = tx.read().Where(ofChannel+` AND thread = ? AND lane_id >= ? AND lane_id < ?`, channel, thread, first, before).Order(laneOrder).Find(&runs).Error
	return runs, err
}

// LastingRuns lists a channel's waiting runs and open tasks, in the order in which to lock their lanes.
func (tx *Tx) LastingRuns(channel ChannelID) (runs []Run, err error) {
	err = tx.read().Where(ofChannel+` AND workspace_id = ? AND (state = 'waiting' OR trigger = 'task')`, channel, tx.store.workspace).Order(laneOrder).Find(&runs).Error
	return runs, err
}
