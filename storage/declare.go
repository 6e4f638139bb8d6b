package storage

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"gorm.io/gorm/clause"

	"deputy/core/chat"
	"deputy/policy"
)

// ErrSuperseded means that another config replaced this one after its file was last saved.
var ErrSuperseded = errors.New("a newer config has replaced this one")

// ErrNeedsFile keeps a start without the config file, as from another folder, from dropping what the file declared.
var ErrNeedsFile = errors.New("this database was set up from a config file; name it with --config, or use an empty deputy.yaml to drop what it declared")

// Declaration is the part of the directory that a config states. It holds no secret.
type Declaration struct {
	People     map[string]DeclaredPerson
	Bots       map[string]DeclaredBot
	DefaultBot string
	Channels   map[chat.Address]DeclaredChannel
	Timers     map[string]DeclaredTimer `json:",omitempty"`
}

// DeclaredPerson has a layer of their own unless Grants is nil.
type DeclaredPerson struct {
	Budget   policy.Budget
	Accounts []chat.Account
	Admin    bool
	Timezone string
	Language string
	Grants   []policy.Grant
}

// DeclaredBot names its holder and its model.
type DeclaredBot struct {
	// Parent names the bot that this one descends from, if any.
	Parent                   string
	Budget                   policy.Budget
	Holder, Model, Persona   string
	Housekeeping, EscalateTo string
	MaxSteps                 int
	LearnAfter               time.Duration
	Grants                   []policy.Grant
}

// DeclaredChannel lists people by name, user groups by account, or "everyone". Nil means the default.
type DeclaredChannel struct {
	Budget               policy.Budget
	Bot                  string
	Members, Approvers   []string
	AnswerAll, LocalOnly bool
	Language             string
	Borrows              []chat.Address `json:",omitempty"`
	Grants               []policy.Grant
}

type personRow struct {
	ID                          PersonID
	WorkspaceID                 WorkspaceID
	Name, Timezone, Language    string
	Declared, Admin, Restricted bool
	Budget                      policy.Budget `gorm:"serializer:json"`
}

// Declare makes the declared rows match d, and leaves alone what commands added or revoked.
// saved is when the config's file was last changed, and zero if there is no file.
func (tx *Tx) Declare(d Declaration, saved time.Time) error {
	digest, err := digestOf(d)
	if err != nil {
		return err
	}
	workspace := tx.store.workspace
	var current, fromFile, superseded bool
	// The lock has a statement of its own, so that the next sees the config that it waited for.
	tx.exec(`SELECT config_digest = $2 FROM workspaces WHERE id = $1 FOR NO KEY UPDATE`, workspace, digest).QueryRow(into(&current))
	tx.query(`SELECT EXISTS (SELECT FROM configs this JOIN configs later USING (workspace_id)
		WHERE workspace_id = $1 AND this.digest = $2 AND later.applied_at > greatest(this.applied_at, $3))`,
		workspace, digest, saved).QueryRow(into(&superseded))
	tx.query(`SELECT EXISTS (SELECT FROM configs WHERE workspace_id = $1)`, workspace).QueryRow(into(&fromFile))
	err = tx.Flush()
	switch {
	case err != nil || current:
		return err
	case fromFile && saved.IsZero():
		return ErrNeedsFile
	case superseded && !saved.IsZero():
		return ErrSuperseded
	}
	if err := tx.changeDirectory(); err != nil {
		return err
	}
	tx.exec(`UPDATE workspaces SET config_digest = $2, default_bot = $3 WHERE id = $1`, workspace, digest, d.DefaultBot)
	if !saved.IsZero() {
		tx.exec(`INSERT INTO configs VALUES ($1, $2, clock_timestamp())
			ON CONFLICT (workspace_id, digest) DO UPDATE SET applied_at = excluded.applied_at`, workspace, digest)
	}
	tx.Audit(Audit{Kind: AuditConfig, Detail: Detail{Note: digest}})

	layers := map[Subject][]policy.Grant{}
	people, err := tx.declarePeople(d, layers)
	if err != nil {
		return err
	}
	bots, err := tx.declareBots(d, people, layers)
	if err != nil {
		return err
	}
	if err := tx.declareChannels(d, people, bots, layers); err != nil {
		return err
	}
	if err := tx.declareTimers(d.Timers); err != nil {
		return err
	}
	if err := tx.declareGrants(layers); err != nil {
		return err
	}
	return tx.Lapse()
}

// declareChannels takes one round trip, however many there are.
func (tx *Tx) declareChannels(d Declaration, people map[string]PersonID, bots map[string]BotID, layers map[Subject][]policy.Grant) error {
	tx.exec(`UPDATE channels SET declared = NULL WHERE workspace_id = $1 AND declared IS NOT NULL`, tx.store.workspace)
	for _, address := range slices.Sorted(maps.Keys(d.Channels)) {
		c := d.Channels[address]
		settings := Settings{
			BotID: bots[c.Bot], Members: circle(c.Members, people), Approvers: circle(c.Approvers, people),
			AnswerAll: c.AnswerAll, LocalOnly: c.LocalOnly, Language: c.Language, Budget: c.Budget, Borrows: c.Borrows,
		}
		tx.exec(`WITH known AS (UPDATE channels SET declared = $3
				WHERE id = (SELECT channel_id FROM channel_aliases WHERE workspace_id = $1 AND address = $2) RETURNING id),
			added AS (INSERT INTO channels (workspace_id, address, declared) SELECT $1, $2, $3 WHERE NOT EXISTS (SELECT FROM known) RETURNING id),
			aliased AS (INSERT INTO channel_aliases SELECT $1, $2, id FROM added)
			TABLE known UNION ALL TABLE added`, tx.store.workspace, address, settings).QueryRow(func(row pgx.Row) error {
			subject := Subject{BotID: settings.BotID}
			err := row.Scan(&subject.ChannelID)
			layers[subject] = c.Grants
			return err
		})
		tx.declareRoom(address)
	}
	return tx.Flush()
}

func (tx *Tx) declarePeople(d Declaration, layers map[Subject][]policy.Grant) (map[string]PersonID, error) {
	workspace, ids := tx.store.workspace, map[string]PersonID{}
	var rows []personRow
	for _, name := range slices.Sorted(maps.Keys(d.People)) {
		p := d.People[name]
		rows = append(rows, personRow{WorkspaceID: workspace, Name: name, Timezone: p.Timezone, Language: p.Language, Declared: true, Admin: p.Admin, Restricted: p.Grants != nil, Budget: p.Budget})
	}
	tx.exec(`UPDATE accounts SET declared_person_id = NULL WHERE workspace_id = $1 AND declared_person_id IS NOT NULL`, workspace)
	if len(rows) > 0 {
		err := tx.write().Table("people").Clauses(clause.OnConflict{
			Columns:     []clause.Column{{Name: "workspace_id"}, {Name: "name"}},
			TargetWhere: clause.Where{Exprs: []clause.Expression{clause.Expr{SQL: "declared"}}},
			DoUpdates:   clause.AssignmentColumns([]string{"timezone", "language", "admin", "restricted", "budget"}),
		}).Create(&rows).Error
		if err != nil {
			return nil, err
		}
	}
	for _, row := range rows {
		ids[row.Name], layers[Subject{PersonID: row.ID}] = row.ID, d.People[row.Name].Grants
		tx.exec(`INSERT INTO accounts (workspace_id, account, declared_person_id) SELECT DISTINCT $1::bigint, unnest($2::text[]), $3::bigint
			ON CONFLICT (workspace_id, account) DO UPDATE SET declared_person_id = $3, became_id = coalesce(accounts.became_id, $3)`, workspace, d.People[row.Name].Accounts, row.ID)
	}
	tx.exec(`DELETE FROM accounts WHERE workspace_id = $1 AND coalesce(declared_person_id, person_id) IS NULL`, workspace)
	return ids, nil
}

func (tx *Tx) declareBots(d Declaration, people map[string]PersonID, layers map[Subject][]policy.Grant) (map[string]BotID, error) {
	ids := map[string]BotID{}
	tx.exec(`UPDATE bots SET active = false WHERE workspace_id = $1`, tx.store.workspace)
	for _, name := range slices.Sorted(maps.Keys(d.Bots)) {
		b := d.Bots[name]
		bot := Bot{WorkspaceID: tx.store.workspace, Name: name, Active: true, HolderID: people[b.Holder], Model: b.Model, Housekeeping: b.Housekeeping, EscalateTo: b.EscalateTo, Parent: b.Parent, Persona: b.Persona, MaxSteps: b.MaxSteps, LearnAfter: b.LearnAfter, Budget: b.Budget}
		upsert := clause.OnConflict{Columns: []clause.Column{{Name: "workspace_id"}, {Name: "name"}}, UpdateAll: true}
		if err := tx.write().Clauses(upsert).Create(&bot).Error; err != nil {
			return nil, err
		}
		ids[name], layers[Subject{BotID: bot.ID}] = bot.ID, b.Grants
	}
	return ids, nil
}

// declareGrants keeps the rows of grants that are still declared, so that their ids and revocations hold.
func (tx *Tx) declareGrants(layers map[Subject][]policy.Grant) error {
	type identity struct {
		Subject
		digest string
	}
	var stored, added []Grant
	if err := tx.read().Omit("spec").Where("workspace_id = ? AND declared", tx.store.workspace).Find(&stored).Error; err != nil {
		return err
	}
	wanted := map[identity]bool{}
	for _, grant := range stored {
		wanted[identity{grant.Subject, grant.Digest}] = false
	}
	for subject, specs := range layers {
		for _, spec := range specs {
			grant, err := tx.newGrant(subject, spec, true)
			if err != nil {
				return err
			}
			if _, exists := wanted[identity{subject, grant.Digest}]; !exists {
				added = append(added, grant)
			}
			wanted[identity{subject, grant.Digest}] = true
		}
	}
	var dropped []int64
	for _, grant := range stored {
		if !wanted[identity{grant.Subject, grant.Digest}] && !grant.Revoked {
			dropped = append(dropped, grant.ID)
		}
	}
	tx.exec(`DELETE FROM grants WHERE id = ANY ($1)`, dropped)
	if len(added) == 0 {
		return nil
	}
	return tx.write().Create(&added).Error
}

func circle(names []string, people map[string]PersonID) *Circle {
	if names == nil {
		return nil
	}
	c := &Circle{}
	for _, name := range names {
		if id, ok := people[name]; ok {
			c.People = append(c.People, id)
		} else if strings.Contains(name, ":") {
			c.Groups = append(c.Groups, chat.Account(name))
		} else if name == "everyone" {
			c.Everyone = true
		}
	}
	return c
}
