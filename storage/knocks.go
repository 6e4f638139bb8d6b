package storage

import (
	"time"

	"deputy/core/chat"
)

// KnockLife is how long a pairing code works.
const KnockLife = 24 * time.Hour

// Knock is an attempt to talk to the bot by a person, or in a channel, that is not admitted.
type Knock struct {
	Code string `json:"code"`
	// Account is empty when it is the channel that is unknown.
	Account     chat.Account `json:"account,omitempty"`
	Name        string       `json:"name,omitempty"`
	Address     chat.Address `json:"channel"`
	ChannelName string       `json:"channel_name,omitempty"`
	Direct      bool         `json:"direct"`
	At          time.Time    `json:"at"`
	Locale      string       `json:"-"`
}

// Knock records a knock and returns its code, which is that of an earlier knock if there was one.
// It returns "" if the same knock was recorded less than quiet ago.
func (tx *Tx) Knock(k Knock, quiet time.Duration) (code string, err error) {
	var due bool
	tx.exec(`DELETE FROM knocks WHERE workspace_id = $1 AND at < now() - $2::interval`, tx.store.workspace, KnockLife)
	tx.exec(`INSERT INTO knocks VALUES ($1, $2, $3, $4, $5, $6, $7, now(), $9)
		ON CONFLICT (workspace_id, account, address) DO UPDATE SET at = now() WHERE knocks.at < now() - $8::interval RETURNING code`,
		tx.store.workspace, k.Code, k.Account, k.Name, k.Address, k.ChannelName, k.Direct, quiet, k.Locale).QueryRow(optional(&due, &code))
	err = tx.Flush()
	return code, err
}

// Knocks lists the knocks whose codes still work, newest first.
func (tx *Tx) Knocks() (knocks []Knock, err error) {
	err = tx.read().Where("workspace_id = ? AND at > ?", tx.store.workspace, time.Now().Add(-KnockLife)).Order("at DESC").Find(&knocks).Error
	return knocks, err
}

// DropKnock removes the knock of an account, or of nobody, at an address.
func (tx *Tx) DropKnock(account chat.Account, address chat.Address) {
	tx.exec(`DELETE FROM knocks WHERE workspace_id = $1 AND account = $2 AND address = $3`, tx.store.workspace, account, address)
}

// OfferClaim stores the digest of a code with which the first owner can claim the gateway, in place of any earlier one.
func (tx *Tx) OfferClaim(code string) error {
	digest, err := digestOf(code)
	tx.exec(`INSERT INTO claim_codes VALUES ($1, $2) ON CONFLICT (workspace_id) DO UPDATE SET digest = $1`, digest, tx.store.workspace)
	return err
}

// TakeClaim reports whether the code was on offer, and if so withdraws it.
func (tx *Tx) TakeClaim(code string) (bool, error) {
	digest, err := digestOf(code)
	if err != nil {
		return false, err
	}
	taken := tx.write().Exec(`DELETE FROM claim_codes WHERE digest = ? AND workspace_id = ?`,
		digest, tx.store.workspace)
	return taken.RowsAffected > 0, taken.Error
}
