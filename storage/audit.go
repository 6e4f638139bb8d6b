package storage

import (
	"crypto/rand"
	"crypto/sha256"
	"slices"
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
	AuditErasure   AuditKind = "erasure"
	AuditRetention AuditKind = "retention"
	AuditMemory    AuditKind = "memory"
	AuditTask      AuditKind = "task"
	AuditSchedule  AuditKind = "schedule"
)

// AuditKinds lists them all.
var AuditKinds = []AuditKind{
	AuditConsole,
	AuditDecision, AuditCall, AuditApproval, AuditGrant, AuditRevoke, AuditAdmission,
	AuditSecret, AuditIdentity, AuditBudget, AuditConfig, AuditErasure, AuditRetention, AuditMemory, AuditEvent, AuditSource, AuditTask, AuditSchedule, AuditPeer,
}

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
	Account chat.Account `json:"account,omitempty"`
	// Child is the identity of the temporary child that acted, if one did.
	Child string `json:"child,omitempty"`
	// Within is the run whose authority bounded this one's, as a delegator's does.
	Within    RunID       `json:"within,omitempty"`
	Call      int64       `json:"call,omitempty"`
	Card      CardID      `json:"card,omitempty"`
	Tool      string      `json:"tool,omitempty"`
	Arguments string      `json:"arguments,omitempty"`
	Verdict   policy.Mode `json:"verdict,omitempty"`
	Layer     string      `json:"layer,omitempty"`
	Rule      int64       `json:"rule,omitempty"`
	// Granted is what the grants alone said of a call that nobody had approved yet.
	Granted policy.Outcome `json:"granted,omitzero"`
	// Outside is the source that the run had read when the call was decided.
	Outside string `json:"outside,omitempty"`
	// Given says that the call's URL was the requester's own or a search result.
	Given bool `json:"given,omitempty"`
	// Destinations is where the egress gate let the call connect, or refused to.
	Destinations []string `json:"destinations,omitempty"`
	Outcome      string   `json:"outcome,omitempty"`
	Note         string   `json:"note,omitempty"`
	// Erased lists the rows whose details an erasure wiped, and Signature is the root key's over that list.
	Erased    []int64 `json:"erased,omitempty"`
	Signature []byte  `json:"signature,omitempty"`
}

// SaltBytes is the length of a payload's salt. It is fixed, so that no bytes can pass from one to the other.
const SaltBytes = 26

// Audit adds a row that commits with what it records, or not at all. The row also gets
// its run's requester and its bot's ancestors. It waits for no other writer and not for the sealer.
func (tx *Tx) Audit(row Audit) {
	payload, _ := cleanJSON(row.Detail) // Strings and numbers always encode.
	salt := []byte(rand.Text()[:SaltBytes])
	digest := sha256.Sum256(slices.Concat(salt, payload))
	tx.exec(`INSERT INTO audit (workspace_id, kind, bot_id, channel_id, person_id, run_id, digest, salt, payload, requester_id, ancestors)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, coalesce((SELECT requester_id FROM runs WHERE id = $6), 0), ARRAY(
			WITH RECURSIVE line AS (SELECT parent, 1 AS depth FROM bots WHERE id = $3
				UNION ALL SELECT b.parent, depth + 1 FROM line JOIN bots b ON b.workspace_id = $1 AND b.name = line.parent WHERE depth < 64)
			SELECT parent FROM line WHERE parent <> '' ORDER BY depth DESC))`,
		tx.store.workspace, row.Kind, row.BotID, row.ChannelID, row.PersonID, row.RunID, digest[:], salt, payload)
}

// Audit returns a row about the run, in its requester's name.
func (r *Run) Audit(kind AuditKind, detail Detail) Audit {
	detail.Account, detail.Child, detail.Within = r.Account, r.Child, r.WithinID
	return Audit{Kind: kind, BotID: r.BotID, ChannelID: r.ChannelID, PersonID: r.RequesterID, RunID: r.ID, Detail: detail}
}
