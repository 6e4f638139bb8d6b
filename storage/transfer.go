package storage

import (
	"deputy/core/chat"
)

// Holding is an account with the person who holds it, whatever their standing.
type Holding struct {
	Account    chat.Account
	ID         PersonID
	Name       string
	Standing   Standing
	Restricted bool
}

// Holdings lists every account of the workspace.
func (tx *Tx) Holdings() (all []Holding, err error) {
	tx.query(`SELECT account, id, name, standing, restricted FROM account_holders WHERE workspace_id = $1 ORDER BY account`, tx.store.workspace).Query(appendRows(&all))
	err = tx.Flush()
	return all, err
}

// GrantHistory lists the rows of every layer, the revoked ones too.
func (tx *Tx) GrantHistory() (grants []Grant, err error) {
	err = tx.read().Where("workspace_id = ?", tx.store.workspace).Order("id").Find(&grants).Error
	return grants, err
}

// MergeGrant adds a row from another gateway and reports any change. It never brings back what was revoked here.
func (tx *Tx) MergeGrant(row Grant) (bool, error) {
	g, err := tx.newGrant(row.Subject, row.Spec, row.Declared)
	if err != nil {
		return false, err
	}
	if g.ChannelID != 0 { // Only a channel's grant can lapse.
		g.Owner = row.Owner
	}
	if err := tx.changeDirectory(); err != nil {
		return false, err
	}
	return tx.changes(`INSERT INTO grants AS g (workspace_id, bot_id, channel_id, person_id, declared, revoked, digest, spec, owner) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
		ON CONFLICT (bot_id, channel_id, person_id, declared, digest) DO UPDATE SET revoked = true WHERE excluded.revoked AND NOT g.revoked`,
		g.WorkspaceID, g.BotID, g.ChannelID, g.PersonID, g.Declared, row.Revoked, g.Digest, g.Spec, g.Owner)
}

// IdentityTaken reports whether another bot, in any workspace, has an identity's id.
func (tx *Tx) IdentityTaken(id string, except BotID) (taken bool, err error) {
	tx.query(`SELECT EXISTS (SELECT FROM identities WHERE id = $1 AND bot_id <> $2)`, id, except).QueryRow(into(&taken))
	err = tx.Flush()
	return taken, err
}

// Extent is a partition with a number that is greater than every Seq in it.
type Extent struct {
	Partition
	Size int
}

// LastingPartitions lists a bot's partitions, but for those that end with a run.
func (tx *Tx) LastingPartitions(bot BotID) (all []Extent, err error) {
	tx.query(`SELECT bot_id, kind, key, next_seq FROM memory_partitions WHERE workspace_id = $1 AND bot_id = $2 AND kind <> 'task' ORDER BY id`,
		tx.store.workspace, bot).Query(appendRows(&all))
	err = tx.Flush()
	return all, err
}

// AllTombstones lists those of a partition.
func (tx *Tx) AllTombstones(p Partition) (all []Tombstone, err error) {
	tx.query(`SELECT digest, terms FROM memory_tombstones WHERE partition_id = `+partitionID+` ORDER BY digest`, tx.args(p)...).Query(appendRows(&all))
	err = tx.Flush()
	return all, err
}
