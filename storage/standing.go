package storage

import (
	"fmt"
	"time"

	"gorm.io/gorm"

	"deputy/core/chat"
)

// StandingApproval answers the gate's question for later calls of one tool, by one bot, in one channel.
type StandingApproval struct {
	ID          int64       `json:"id"`
	WorkspaceID WorkspaceID `json:"-"`
	BotID       BotID       `json:"-"`
	ChannelID   ChannelID   `json:"-"`
	// Bot and Channel are the current name and address.
	Bot     string       `json:"bot" gorm:"->"`
	Channel chat.Address `json:"channel" gorm:"->"`
	// RunID is the only run that it serves, or zero.
	RunID RunID `json:"run,omitempty"`
	// CardID is the card on which it was given, and Account who gave it.
	CardID  CardID       `json:"card"`
	Account chat.Account `json:"given_by"`
	Tool    string       `json:"tool"`
	// Binding is the JSON object of the arguments that have a kind. A call must have just these.
	Binding string `json:"binding"`
	// Fingerprint is the tool's when it was given.
	Fingerprint string    `json:"-"`
	ExpiresAt   time.Time `json:"expires_at"`
}

// AddStandingApproval stores an approval and sets its ID. It clears away those of the channel that have lapsed.
func (tx *Tx) AddStandingApproval(s *StandingApproval) error {
	s.WorkspaceID = tx.store.workspace
	tx.exec(`DELETE FROM standing_approvals s WHERE channel_id = $1 AND NOT (`+inForce+`)`, s.ChannelID)
	return tx.write().Create(s).Error
}

const inForce = `s.expires_at > now() AND (s.run_id = 0 OR EXISTS (SELECT FROM runs WHERE id = s.run_id AND finished_at IS NULL))`

// StandingApprovals lists those in force that equal the non-zero fields of like, oldest first.
func (tx *Tx) StandingApprovals(like StandingApproval) (found []StandingApproval, err error) {
	like.WorkspaceID = tx.store.workspace
	err = tx.standing().Where(&like).Where(inForce).Order("s.id").Find(&found).Error
	return found, err
}

func (tx *Tx) standing() *gorm.DB {
	return tx.read().Table("standing_approvals AS s").Select("s.*, bots.name AS bot, channels.address AS channel").
		Joins("JOIN bots ON bots.id = s.bot_id JOIN channels ON channels.id = s.channel_id")
}

// EndStandingApproval deletes an approval and audits why, unless it is gone already. by is nil when nobody decided.
func (tx *Tx) EndStandingApproval(s StandingApproval, by *Person, outcome string) error {
	deleted := tx.write().Exec(`DELETE FROM standing_approvals WHERE id = ?`, s.ID)
	if deleted.RowsAffected > 0 {
		tx.Audit(s.Audit(by, outcome))
	}
	return deleted.Error
}

// Audit returns a row about the approval, in the name of by, who may be nil.
func (s StandingApproval) Audit(by *Person, outcome string) Audit {
	row := Audit{Kind: AuditApproval, BotID: s.BotID, ChannelID: s.ChannelID, RunID: s.RunID, Detail: Detail{
		Card: s.CardID, Tool: s.Tool, Arguments: s.Binding, Outcome: outcome, Note: fmt.Sprintf("standing approval %d", s.ID),
	}}
	if by != nil {
		row.PersonID, row.Detail.Account = by.ID, by.Account
	}
	return row
}
