package storage

import "time"

type linkedTo PersonID

// linked selects the people who are linked with the one whose id is an expression, and that one if there are any.
func linked(person string) string {
	return `SELECT others.person_id FROM links JOIN links others USING (circle) WHERE links.person_id = ` + person
}

// Linked returns the other people who are the same human as this one.
func (tx *Tx) Linked(person PersonID) ([]PersonID, error) {
	others, err := cached(tx, linkedTo(person), func() (*[]PersonID, error) {
		var others []PersonID
		tx.query(`SELECT ARRAY(`+linked("$1")+` AND others.person_id <> $1 ORDER BY 1)`, person).QueryRow(into(&others))
		return &others, tx.Flush()
	})
	return *others, err
}

// Link makes one circle of two people and those who are linked with either.
func (tx *Tx) Link(a, b PersonID) error {
	err := tx.changeDirectory()
	tx.exec(`INSERT INTO links SELECT person, (SELECT nextval('link_circles'))
		FROM (SELECT $1::bigint UNION SELECT $2::bigint UNION `+linked("ANY (ARRAY[$1, $2]::bigint[])")+`) everyone (person)
		ON CONFLICT (person_id) DO UPDATE SET circle = excluded.circle`, a, b)
	return err
}

// Unlink takes a person out of their circle.
func (tx *Tx) Unlink(person PersonID) error {
	err := tx.changeDirectory()
	tx.exec(`DELETE FROM links WHERE person_id = $1`, person)
	return err
}

// Holders lists the accounts of some people.
func (tx *Tx) Holders(people ...PersonID) (accounts []Person, err error) {
	err = tx.read().Table("account_holders").Where("workspace_id = ? AND id IN ?", tx.store.workspace, people).Order("id, account").Find(&accounts).Error
	return accounts, err
}

// LinkOffer says who asked for a link code, and in which DM.
type LinkOffer struct {
	Person  PersonID
	Channel ChannelID
}

// OfferLink stores a code's digest in place of the person's last one.
func (tx *Tx) OfferLink(offer LinkOffer, code string, life time.Duration) error {
	digest, err := digestOf(code)
	tx.exec(`INSERT INTO link_codes VALUES ($1, $2, $3, now() + $4::interval) ON CONFLICT (person_id)
		DO UPDATE SET digest = excluded.digest, channel_id = excluded.channel_id, expires_at = excluded.expires_at`, offer.Person, digest, offer.Channel, life)
	return err
}

// TakeLink uses a code up, and reports whether it was on offer.
func (tx *Tx) TakeLink(code string) (offer LinkOffer, found bool, err error) {
	digest, err := digestOf(code)
	if err != nil {
		return offer, false, err
	}
	tx.exec(`DELETE FROM link_codes c USING people p WHERE digest = $1 AND expires_at > now() AND p.id = person_id AND workspace_id = $2
		RETURNING person_id, channel_id`, digest, tx.store.workspace).QueryRow(optional(&found, &offer.Person, &offer.Channel))
	err = tx.Flush()
	return offer, found, err
}
