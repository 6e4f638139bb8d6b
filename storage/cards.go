package storage

import (
	"crypto/rand"
	"errors"
	"time"

	"gorm.io/gorm/clause"

	"deputy/core/chat"
)

// CardKind says what a card asks.
type CardKind string

// An ApprovalCard asks whether a call may run, and a ToolsCard which tools a channel should have.
const (
	ApprovalCard CardKind = "approval"
	ToolsCard    CardKind = "tools"
)

// CardState is how a card was decided. A card leaves Open once.
type CardState string

// An Expired card becomes AskedAgain when someone has taken up its offer.
const (
	CardOpen       CardState = "open"
	CardApproved   CardState = "approved"
	CardDenied     CardState = "denied"
	CardExpired    CardState = "expired"
	CardAskedAgain CardState = "asked_again"
	CardWithdrawn  CardState = "withdrawn"
	CardReplaced   CardState = "replaced"
	// CardVoid means that the card could be shown to nobody.
	CardVoid CardState = "void"
)

// Choice is what a button means.
type Choice string

// Card is a question that waits for a click.
type Card struct {
	ID          CardID
	WorkspaceID WorkspaceID
	Kind        CardKind
	// ChannelID is the channel that the question is about, wherever it is shown.
	ChannelID ChannelID
	RunID     RunID
	CallID    int64
	State     CardState
	// View is the card as it was asked, with no mentions, status or buttons.
	View           chat.Card `gorm:"serializer:json"`
	NoSelfApproval bool
	DecidedBy      string
	ExpiresAt      time.Time
}

// Button ties an unguessable id to a choice on a card.
type Button struct {
	ID     string
	CardID CardID
	Choice Choice
}

// Vote is an entitled person's click.
type Vote struct {
	CardID    CardID
	Account   chat.Account
	Choice    Choice
	PersonID  PersonID
	CreatedAt time.Time
}

// AddCard stores an open card with a button for each choice, and sets its ID.
// The run's lane, if there is one, is woken when the card expires.
func (tx *Tx) AddCard(card *Card, lane LaneID, choices ...Choice) error {
	card.WorkspaceID, card.State = tx.store.workspace, CardOpen
	if err := tx.write().Create(card).Error; err != nil {
		return err
	}
	for _, choice := range choices {
		tx.exec(`INSERT INTO buttons VALUES ($1, $2, $3)`, rand.Text(), card.ID, choice)
	}
	if lane != "" {
		tx.wakeAt(lane, card.ExpiresAt)
	}
	return nil
}

// Buttons returns the id of each of a card's buttons.
func (tx *Tx) Buttons(card CardID) (map[Choice]string, error) {
	var buttons []Button
	err := tx.read().Find(&buttons, "card_id = ?", card).Error
	ids := map[Choice]string{}
	for _, button := range buttons {
		ids[button.Choice] = button.ID
	}
	return ids, err
}

// Button returns a button, or nil if the id is not one.
func (tx *Tx) Button(id string) (*Button, error) {
	button := &Button{}
	err := tx.read().Take(button, "id = ?", Clean(id)).Error
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return button, err
}

// Card returns a card.
func (tx *Tx) Card(id CardID) (*Card, error) {
	card := &Card{}
	return card, tx.read().Take(card, "id = ? AND workspace_id = ?", id, tx.store.workspace).Error
}

// CardOf returns the card of a call, or nil.
func (tx *Tx) CardOf(call int64) (*Card, error) {
	card := &Card{}
	err := tx.read().Take(card, "call_id = ? AND call_id <> 0", call).Error
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return card, err
}

// MoveCard changes a card's state, and reports false if it is no longer in the state that the caller saw.
// This is what decides a card once, however many click.
func (tx *Tx) MoveCard(card *Card, to CardState, by string) (bool, error) {
	moved := tx.write().Exec(`UPDATE cards SET state = ?, decided_by = ? WHERE id = ? AND state = ?`, to, by, card.ID, card.State)
	if moved.RowsAffected == 0 {
		return false, moved.Error
	}
	card.State, card.DecidedBy = to, by
	return true, nil
}

// AddVote records a click.
func (tx *Tx) AddVote(vote Vote) error {
	return tx.write().Clauses(clause.OnConflict{DoNothing: true}).Create(&vote).Error
}

// CardFilter picks cards. Channel is required, and any other zero field matches all.
type CardFilter struct {
	Channel      ChannelID
	Conversation ConversationID
	Requester    PersonID
	Tool         string
	Limit        int
}

// OpenCards lists a channel's approval cards that are still open, newest first.
func (tx *Tx) OpenCards(filter CardFilter) (cards []*Card, err error) {
	query := tx.read().Joins("JOIN runs ON runs.id = cards.run_id JOIN calls ON calls.id = cards.call_id").
		Where("cards.channel_id = ? AND cards.state = 'open'", filter.Channel).Order("cards.id DESC")
	if filter.Conversation != "" {
		query = query.Where("conversation_id = ?", filter.Conversation)
	}
	if filter.Requester != 0 {
		query = query.Where("requester_id = ?", filter.Requester)
	}
	if filter.Tool != "" {
		query = query.Where("tool = ?", filter.Tool)
	}
	if filter.Limit > 0 {
		query = query.Limit(filter.Limit)
	}
	err = query.Find(&cards).Error
	return cards, err
}

// ChannelsWithCards lists the channels that have open cards.
func (tx *Tx) ChannelsWithCards() (ids []ChannelID, err error) {
	err = tx.read().Raw(`SELECT DISTINCT channel_id FROM cards WHERE workspace_id = ? AND state = 'open' ORDER BY 1`, tx.store.workspace).Scan(&ids).Error
	return ids, err
}

// LockLaneOf is LockLane for the lane of a card's run, if it has one.
func (tx *Tx) LockLaneOf(id CardID) {
	tx.exec(`SELECT FROM lanes WHERE id = (SELECT lane_id FROM runs JOIN cards ON runs.id = run_id WHERE cards.id = $1) FOR UPDATE`, id)
}
