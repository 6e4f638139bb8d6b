package storage

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"
)

// AuditEntry is an audit row with names in place of ids.
type AuditEntry struct {
	ID int64 `json:"id"`
	// Seq is the row's position in the chain, or zero until it is sealed.
	Seq  int64     `json:"seq,omitempty"`
	At   time.Time `json:"at"`
	Kind AuditKind `json:"kind"`
	// Person acted, for Requester, through Bot, which descends from Ancestors.
	Person      string   `json:"person,omitempty"`
	Requester   string   `json:"requester,omitempty"`
	Bot         string   `json:"bot,omitempty"`
	Ancestors   []string `json:"ancestors,omitempty" gorm:"serializer:json"`
	Channel     string   `json:"channel,omitempty"`
	ChannelName string   `json:"channel_name,omitempty"`
	RunID       RunID    `json:"run,omitempty"`
	Detail      Detail   `json:"detail" gorm:"column:payload;serializer:json"`
	// Grant is the rule that Detail.Rule names.
	Grant  json.RawMessage `json:"grant,omitempty" gorm:"-"`
	Erased bool            `json:"erased,omitempty"`
	Hash   string          `json:"hash,omitempty"`
}

// AuditFilter picks audit rows. A zero field matches all.
type AuditFilter struct {
	Kinds []string
	// Bot also matches the bot's descendants. Channel is an address or a name, and Person a name or an account.
	Bot, Channel, Person string
	// Tool may end in "*".
	Tool         string
	Run          RunID
	Since, Until time.Time
}

// NewestAudit returns the last rows that match, oldest first.
func (tx *Tx) NewestAudit(f AuditFilter, limit int) ([]AuditEntry, error) {
	entries, err := tx.auditEntries(tx.auditQuery(f).Order("a.id DESC").Limit(limit))
	slices.Reverse(entries)
	return entries, err
}

// AuditAfter returns the first rows that match after an id.
func (tx *Tx) AuditAfter(f AuditFilter, id int64, limit int) ([]AuditEntry, error) {
	return tx.auditEntries(tx.auditQuery(f).Where("a.id > ?", id).Order("a.id").Limit(limit))
}

// AuditSealed returns the rows that match among those after one position of the chain and up to another.
func (tx *Tx) AuditSealed(f AuditFilter, after, through int64) ([]AuditEntry, error) {
	return tx.auditEntries(tx.auditQuery(f).Where("a.seq > ? AND a.seq <= ?", after, through).Order("a.seq"))
}

// Payloads are matched as text, because Postgres's JSON operators fail on a document that holds a NUL.
func (tx *Tx) auditQuery(f AuditFilter) *gorm.DB {
	query := tx.read().Table("audit a").Where("a.workspace_id = ?", tx.store.workspace).
		Select(`a.id, coalesce(a.seq, 0) AS seq, a.at, a.kind, a.run_id, a.payload, a.payload IS NULL AS erased, encode(a.hash, 'hex') AS hash,
			to_json(a.ancestors) AS ancestors, (SELECT name FROM bots WHERE id = a.bot_id) AS bot,
			(SELECT name FROM people WHERE id = a.person_id) AS person, (SELECT name FROM people WHERE id = a.requester_id) AS requester,
			(SELECT address FROM channels WHERE id = a.channel_id) AS channel, (SELECT name FROM channels WHERE id = a.channel_id) AS channel_name`)
	where := func(given bool, condition string, args ...any) {
		if given {
			query = query.Where(condition, args...)
		}
	}
	tool, wild := strings.CutSuffix(f.Tool, "*")
	if !wild {
		tool += `"`
	}
	where(len(f.Kinds) > 0, `a.kind IN ?`, f.Kinds)
	where(f.Bot != "", `(a.bot_id IN (SELECT id FROM bots WHERE name = ?) OR ? = ANY (a.ancestors))`, f.Bot, f.Bot)
	where(f.Channel != "", `a.channel_id IN (SELECT channel_id FROM channel_aliases WHERE address = ? UNION SELECT id FROM channels WHERE name = ?)`, f.Channel, f.Channel)
	where(f.Person != "", `(ARRAY[a.person_id, a.requester_id] && ARRAY(SELECT id FROM people WHERE lower(name) = lower(?) UNION SELECT id FROM account_holders WHERE account = ?)
		OR strpos(a.payload::text, ?) > 0)`, f.Person, f.Person, `"account":"`+f.Person+`"`)
	where(f.Tool != "", `strpos(a.payload::text, ?) > 0`, `"tool":"`+tool)
	where(f.Run != 0, `a.run_id = ?`, f.Run)
	where(!f.Since.IsZero(), `a.at >= ?`, f.Since)
	where(!f.Until.IsZero(), `a.at < ?`, f.Until)
	return query
}

// auditEntries runs a query, gives each row about a call the arguments and the rule that were decided on, and spells the rules out.
func (tx *Tx) auditEntries(query *gorm.DB) (entries []AuditEntry, err error) {
	if err := query.Find(&entries).Error; err != nil || len(entries) == 0 {
		return nil, err
	}
	var runs []RunID
	for _, e := range entries {
		if e.Detail.Call != 0 && e.Kind != AuditDecision {
			runs = append(runs, e.RunID)
		}
	}
	var decisions []Audit
	if err := tx.read().Raw(`SELECT id, payload FROM audit WHERE run_id = ANY ($1) AND kind = 'decision' ORDER BY id`, runs).Scan(&decisions).Error; err != nil {
		return nil, err
	}
	byCall := map[int64][]Audit{}
	for _, d := range decisions {
		byCall[d.Detail.Call] = append(byCall[d.Detail.Call], d)
	}
	var rules []int64
	for i, e := range entries {
		d := &entries[i].Detail
		for _, decision := range slices.Backward(byCall[d.Call]) {
			if d.Call != 0 && e.Kind != AuditDecision && decision.ID < e.ID {
				d.Arguments, d.Layer, d.Rule = cmp.Or(d.Arguments, decision.Detail.Arguments), cmp.Or(d.Layer, decision.Detail.Layer), cmp.Or(d.Rule, decision.Detail.Rule)
				break
			}
		}
		rules = append(rules, d.Rule)
	}
	var specs map[int64]json.RawMessage
	tx.query(`SELECT json_object_agg(id, spec) FROM grants WHERE workspace_id = $1 AND id = ANY ($2)`, tx.store.workspace, rules).QueryRow(into(&specs))
	err = tx.Flush()
	for i, e := range entries {
		entries[i].Grant = specs[e.Detail.Rule]
	}
	return entries, err
}
