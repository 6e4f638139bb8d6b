package storage

import (
	"github.com/jackc/pgx/v5"
	"gorm.io/gorm/clause"

	"deputy/core/chat"
	"deputy/policy"
)

// Subject names a layer: a bot's, a bot's in one channel, or a person's.
type Subject struct {
	BotID     BotID
	ChannelID ChannelID
	PersonID  PersonID
}

// Grant is a row of a layer.
type Grant struct {
	ID          int64
	WorkspaceID WorkspaceID
	Subject
	// Declared is set for a grant from the config.
	Declared bool
	Revoked  bool
	Digest   string
	Spec     policy.Grant `gorm:"serializer:json"`
	// Owner is set for a grant that lasts only while they own the bot.
	Owner chat.Account
}

func (tx *Tx) newGrant(subject Subject, spec policy.Grant, declared bool) (Grant, error) {
	digest, err := digestOf(spec)
	return Grant{WorkspaceID: tx.store.workspace, Subject: subject, Declared: declared, Digest: digest, Spec: spec}, err
}

// Grants lists the grants in force in a layer.
func (tx *Tx) Grants(subject Subject) (grants []Grant, err error) {
	tx.query(`SELECT id, declared, spec FROM grants WHERE bot_id = $1 AND channel_id = $2 AND person_id = $3 AND NOT revoked ORDER BY id`,
		subject.BotID, subject.ChannelID, subject.PersonID).Query(func(rows pgx.Rows) (err error) {
		grants, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (Grant, error) {
			grant := Grant{Subject: subject}
			err := row.Scan(&grant.ID, &grant.Declared, &grant.Spec)
			return grant, err
		})
		return err
	})
	err = tx.Flush()
	return grants, err
}

// AllGrants lists the grants in force in every layer.
func (tx *Tx) AllGrants() (grants []Grant, err error) {
	err = tx.read().Where("workspace_id = ? AND NOT revoked", tx.store.workspace).Order("person_id, bot_id, channel_id, id").Find(&grants).Error
	return grants, err
}

// AddGrant puts a grant in force. Adding it twice is the same as once. One that has an owner lasts for as long as they own the bot.
func (tx *Tx) AddGrant(subject Subject, spec policy.Grant, owner chat.Account) error {
	grant, err := tx.newGrant(subject, spec, false)
	if grant.Owner = owner; err != nil {
		return err
	}
	if err := tx.changeDirectory(); err != nil {
		return err
	}
	return tx.write().Clauses(clause.OnConflict{
		Columns:   []clause.Column{{Name: "bot_id"}, {Name: "channel_id"}, {Name: "person_id"}, {Name: "declared"}, {Name: "digest"}},
		DoUpdates: clause.AssignmentColumns([]string{"revoked", "owner"}),
	}).Create(&grant).Error
}

// RevokeGrant ends a grant for good, even one that the config goes on declaring.
func (tx *Tx) RevokeGrant(id int64) error {
	if err := tx.changeDirectory(); err != nil {
		return err
	}
	return tx.write().Model(&Grant{ID: id}).Where("workspace_id = ?", tx.store.workspace).Update("revoked", true).Error
}

type layerKey struct {
	subject  Subject
	template ChannelID
}

// Layer returns the grants of a subject, and of a template channel if there is one, ready to decide.
func (tx *Tx) Layer(subject Subject, template ChannelID) (*policy.Layer, error) {
	return cached(tx, layerKey{subject, template}, func() (*policy.Layer, error) {
		name, subjects := "bot", []Subject{subject}
		switch {
		case subject.PersonID != 0:
			name = "person"
		case subject.ChannelID != 0:
			name = "channel"
		}
		if template != 0 {
			subjects = append(subjects, Subject{BotID: subject.BotID, ChannelID: template})
		}
		var rules []policy.Rule
		for _, subject := range subjects {
			grants, err := tx.Grants(subject)
			if err != nil {
				return nil, err
			}
			for _, grant := range grants {
				rules = append(rules, policy.Rule{ID: grant.ID, Grant: grant.Spec})
			}
		}
		return policy.NewLayer(name, rules), nil
	})
}

// Chain returns the layers that a call in a seat must pass. The person may be nil.
func (tx *Tx) Chain(seat *Seat, person *Person) (policy.Chain, error) {
	bot, err := tx.Layer(Subject{BotID: seat.Bot.ID}, 0)
	if err != nil {
		return nil, err
	}
	place, template := seat.Channel.ID, seat.Template
	if place == 0 { // A channel with no row has only its template's grants, and zero would name the bot's.
		place, template = template, 0
	}
	channel, err := tx.Layer(Subject{BotID: seat.Bot.ID, ChannelID: place}, template)
	if err != nil {
		return nil, err
	}
	chain, err := tx.inherit(seat.Bot, policy.Chain{bot, channel})
	if err != nil || person == nil || !person.Restricted {
		return chain, err
	}
	own, err := tx.Layer(Subject{PersonID: person.ID}, 0)
	return append(chain, own), err
}
