package storage

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"time"

	"deputy/core/chat"
	"deputy/policy"
)

// AuditKind says what an audit row records.
type AuditKind string

// The kinds of audit row.
const (
	AuditDecision  AuditKind = "decision"
	AuditCall      AuditKind = "call"
	AuditApproval  AuditKind = "approval"
	AuditGrant     AuditKind = "grant"
	AuditRevoke    AuditKind = "revoke"
	AuditAdmission AuditKind = "admission"
	AuditSecret    AuditKind = "secret"
	AuditIdentity  AuditKind = "identity"
	AuditBudget    AuditKind = "budget"
	AuditConfig    AuditKind = "config"
)

// Audit is a row of the audit trail.
type Audit struct {
	ID        int64     `json:"id"`
	At        time.Time `json:"at"`
	Kind      AuditKind `json:"kind"`
	BotID     BotID     `json:"bot,omitempty"`
	ChannelID ChannelID `json:"channel,omitempty"`
	PersonID  PersonID  `json:"person,omitempty"`
	RunID     RunID     `json:"run,omitempty"`
	Detail    Detail    `json:"detail" gorm:"column:payload;serializer:json"`
}

// Detail is the part of an audit row that can be erased.
type Detail struct {
	Account   chat.Account `json:"account,omitempty"`
	Call      int64        `json:"call,omitempty"`
	Card      CardID       `json:"card,omitempty"`
	Tool      string       `json:"tool,omitempty"`
	Arguments string       `json:"arguments,omitempty"`
	Verdict   policy.Mode  `json:"verdict,omitempty"`
	Layer     string       `json:"layer,omitempty"`
	Rule      int64        `json:"rule,omitempty"`
	// Outside is the source that the run had read when the call was decided.
	Outside string `json:"outside,omitempty"`
	Outcome string `json:"outcome,omitempty"`
	Note    string `json:"note,omitempty"`
}

// Audit adds a row that commits with what it records, or not at all.
func (tx *Tx) Audit(row Audit) {
	payload, _ := json.Marshal(row.Detail) // Strings and numbers always encode.
	salt := []byte(rand.Text())
	digest := sha256.Sum256(append(salt[:len(salt):len(salt)], payload...))
	tx.exec(`INSERT INTO audit (workspace_id, kind, bot_id, channel_id, person_id, run_id, digest, salt, payload)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
		tx.store.workspace, row.Kind, row.BotID, row.ChannelID, row.PersonID, row.RunID, digest[:], salt, payload)
}

// AuditTrail returns the newest rows, newest first.
func (tx *Tx) AuditTrail(limit int) (rows []Audit, err error) {
	err = tx.read().Table("audit").Where("workspace_id = ?", tx.store.workspace).Order("id DESC").Limit(limit).Find(&rows).Error
	return rows, err
}

// Audit returns a row about the run, in its requester's name.
func (r *Run) Audit(kind AuditKind, detail Detail) Audit {
	detail.Account = r.Account
	return Audit{Kind: kind, BotID: r.BotID, ChannelID: r.ChannelID, PersonID: r.RequesterID, RunID: r.ID, Detail: detail}
}
