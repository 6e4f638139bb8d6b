package storage

import (
	"deputy/core/chat"
)

// Person is someone as known through one of their accounts.
type Person struct {
	ID      PersonID     `json:"-"`
	Account chat.Account `json:"account"`
	Name    string       `json:"name"`
	// Known is set for people who were declared or paired, as against guests of a channel that is open to everyone.
	Known    bool     `json:"-"`
	Admin    bool     `json:"admin"`
	Standing Standing `json:"-"`
	// Restricted says that the person has a layer of grants of their own.
	Restricted bool   `json:"-"`
	Timezone   string `json:"-"`
	Language   string `json:"-"`
	// Formerly is the guest or paired person that the account was before the config first declared it, if it did so as this person.
	Formerly PersonID `json:"-"`
}

// Standing is what commands have made of an account. The config never changes it.
type Standing string

// Blocked overrides the config and channels that are open to everyone.
const (
	Guest   Standing = "guest"
	Paired  Standing = "paired"
	Owner   Standing = "owner"
	Blocked Standing = "blocked"
)

// Person returns who holds the account, or nil.
func (tx *Tx) Person(account chat.Account) (*Person, error) {
	return cached(tx, account, func() (*Person, error) {
		p, found := &Person{Account: account}, false
		tx.query(`SELECT id, name, known, admin, standing, restricted, timezone, language, formerly FROM account_holders WHERE workspace_id = $1 AND account = $2`,
			tx.store.workspace, account).QueryRow(optional(&found, &p.ID, &p.Name, &p.Known, &p.Admin, &p.Standing, &p.Restricted, &p.Timezone, &p.Language, &p.Formerly))
		if err := tx.Flush(); err != nil || !found {
			return nil, err
		}
		return p, nil
	})
}

// Requester returns whose authority applies to work that a person asked for through an account: the account's holder, or
// nil if that is someone else by now. Zero stands for the config, whose work belongs to whomever it gives the account.
func (tx *Tx) Requester(account chat.Account, asked PersonID) (*Person, error) {
	holder, err := tx.Person(account)
	if holder == nil || asked != 0 && asked != holder.ID && asked != holder.Formerly {
		return nil, err
	}
	return holder, err
}

type declaredName string

// Acting is Requester for the person whom a node's own config names. Another node's may have given their account away since.
func (tx *Tx) Acting(account chat.Account, name string) (*Person, error) {
	id, err := cached(tx, declaredName(name), func() (*PersonID, error) {
		id, found := new(PersonID), false
		tx.query(`SELECT id FROM people WHERE workspace_id = $1 AND declared AND name = $2`, tx.store.workspace, name).QueryRow(optional(&found, id))
		if err := tx.Flush(); err != nil || !found {
			return nil, err
		}
		return id, nil
	})
	if id == nil {
		return nil, err
	}
	return tx.Requester(account, *id)
}

// EnsurePerson returns who holds the account, adding them as a guest if nobody does.
func (tx *Tx) EnsurePerson(account chat.Account, name string) (*Person, error) {
	if p, err := tx.Person(account); p != nil || err != nil {
		return p, err
	}
	return cached(tx, account, func() (*Person, error) {
		p := &Person{Account: account, Name: name, Standing: Guest}
		tx.exec(`WITH person AS (INSERT INTO people (workspace_id, name) VALUES ($1, $3) RETURNING id)
			INSERT INTO accounts (workspace_id, account, person_id) SELECT $1, $2, id FROM person RETURNING person_id`,
			tx.store.workspace, account, name).QueryRow(into(&p.ID))
		return p, tx.Flush()
	})
}

// SetStanding changes an account's standing, adding its person if there is none.
func (tx *Tx) SetStanding(account chat.Account, name string, standing Standing) error {
	if err := tx.changeDirectory(); err != nil {
		return err
	}
	if _, err := tx.EnsurePerson(account, name); err != nil {
		return err
	}
	// A declared account gets a person of its own too, so that its standing outlasts its declaration.
	tx.exec(`WITH person AS (INSERT INTO people (workspace_id, name) SELECT $1, $3 FROM accounts
			WHERE workspace_id = $1 AND account = $2 AND person_id IS NULL RETURNING id)
		UPDATE accounts SET standing = $4, person_id = coalesce(person_id, (SELECT id FROM person))
		WHERE workspace_id = $1 AND account = $2`, tx.store.workspace, account, name, standing)
	return tx.Lapse()
}

type knownPeople struct{}

// People lists the accounts of all who were declared or paired.
func (tx *Tx) People() ([]Person, error) {
	people, err := cached(tx, knownPeople{}, func() (*[]Person, error) {
		var people []Person
		return &people, tx.read().Table("account_holders").Where(`workspace_id = ? AND known AND account = ANY (ARRAY(
			SELECT account FROM accounts WHERE workspace_id = ? AND (declared_person_id IS NOT NULL OR standing <> 'guest')))`, tx.store.workspace, tx.store.workspace).
			Order("name, account").Find(&people).Error
	})
	return *people, err
}
