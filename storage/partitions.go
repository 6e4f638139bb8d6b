package storage

import (
	"strconv"
)

// PartitionKind says whose a partition is.
type PartitionKind string

// The kinds of partition.
const (
	GlobalMemory   PartitionKind = "global"
	ChannelMemory  PartitionKind = "channel"
	PersonMemory   PartitionKind = "person"
	TaskMemory     PartitionKind = "task"
	ResourceMemory PartitionKind = "resource"
)

// Partition is a part of one bot's memory with one audience. Every query on memory names those it works in.
type Partition struct {
	Bot  BotID
	Kind PartitionKind
	// Key is the id of the channel, person or run in decimal, the resource's name, or empty.
	Key string
}

// GlobalPartition is visible in all of a bot's work.
func GlobalPartition(bot BotID) Partition { return Partition{bot, GlobalMemory, ""} }

// ChannelPartition is visible in a channel and its threads.
func ChannelPartition(bot BotID, channel ChannelID) Partition {
	return Partition{bot, ChannelMemory, decimalKey(channel)}
}

// PersonPartition is a person's profile, visible in their direct messages.
func PersonPartition(bot BotID, person PersonID) Partition {
	return Partition{bot, PersonMemory, decimalKey(person)}
}

// TaskPartition holds the working notes of a run and its children.
func TaskPartition(bot BotID, run RunID) Partition {
	return Partition{bot, TaskMemory, decimalKey(run)}
}

// ResourcePartition is visible wherever a resource is granted.
func ResourcePartition(bot BotID, resource string) Partition {
	return Partition{bot, ResourceMemory, resource}
}

// Partition returns that of the scope's channel.
func (s Scope) Partition() Partition { return ChannelPartition(s.Bot, s.Channel) }

func decimalKey[ID ~int64](id ID) string { return strconv.FormatInt(int64(id), 10) }

// partitionID finds the partition that args puts in $1 to $4.
const partitionID = `(SELECT id FROM memory_partitions WHERE workspace_id = $1 AND bot_id = $2 AND kind = $3 AND key = $4)`

func (tx *Tx) args(p Partition, more ...any) []any {
	return append([]any{tx.store.workspace, p.Bot, p.Kind, p.Key}, more...)
}

// hasMemories tells whether run r may have something to recall, in a few index probes.
const hasMemories = `EXISTS (SELECT FROM (
		SELECT id FROM memory_partitions WHERE bot_id = r.bot_id AND kind IN ('global', 'resource')
		UNION ALL SELECT id FROM memory_partitions WHERE bot_id = r.bot_id AND kind = 'channel' AND key = r.channel_id::text
		UNION ALL SELECT id FROM memory_partitions WHERE bot_id = r.bot_id AND kind = 'person' AND key = r.requester_id::text AND r.direct
		UNION ALL SELECT p.id FROM links JOIN links others USING (circle) JOIN memory_partitions p ON key = others.person_id::text
			WHERE links.person_id = r.requester_id AND bot_id = r.bot_id AND kind = 'person' AND r.direct
		UNION ALL SELECT id FROM memory_partitions WHERE bot_id = r.bot_id AND kind = 'task' AND key IN (r.id::text, r.parent_id::text)) p,
	LATERAL (SELECT FROM memories WHERE partition_id = p.id AND source <> 'episode' AND outside = '' AND superseded_by = 0 ORDER BY seq LIMIT 1) note)`

// LockPartition makes other writers of a partition wait for this transaction.
func (tx *Tx) LockPartition(p Partition) {
	tx.exec(`INSERT INTO memory_partitions AS p (workspace_id, bot_id, kind, key) VALUES ($1, $2, $3, $4)
		ON CONFLICT (bot_id, kind, key) DO UPDATE SET entries = p.entries WHERE false`, tx.args(p)...)
}

// Tombstone is what is left of an entry that a person had forgotten.
type Tombstone struct {
	Digest string
	// Terms holds a digest of each.
	Terms []string
}

// AddTombstone records a tombstone in a partition that exists.
func (tx *Tx) AddTombstone(p Partition, t Tombstone) {
	tx.exec(`INSERT INTO memory_tombstones VALUES (`+partitionID+`, $5, coalesce($6::text[], '{}')) ON CONFLICT DO NOTHING`, tx.args(p, t.Digest, t.Terms)...)
}

// TombstonesLike returns those of a partition that have t's digest or one of its terms.
func (tx *Tx) TombstonesLike(p Partition, t Tombstone) (found []Tombstone, err error) {
	tx.query(`SELECT digest, terms FROM memory_tombstones WHERE partition_id = `+partitionID+` AND (digest = $5 OR terms && $6)`,
		tx.args(p, t.Digest, t.Terms)...).Query(appendRows(&found))
	err = tx.Flush()
	return found, err
}
