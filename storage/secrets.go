package storage

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"deputy/storage/keys"
)

// SecretKind says how a secret's value is to be read.
type SecretKind string

// Secret is a secret as it rests in the database. Only Unseal gives its value.
type Secret struct {
	Name      string     `json:"name"`
	Kind      SecretKind `json:"kind"`
	ChangedAt time.Time  `json:"changed_at"`

	workspace WorkspaceID
	version   string
	sealed    []byte
	mark      []byte
}

// KeyMark tells which master key the secret was under when it was read.
func (s Secret) KeyMark() string { return string(s.mark) }

// binding is what a sealed value is tied to, so that it opens in no other row.
func (s Secret) binding() []byte { return fmt.Appendf(nil, "%d %q %q", s.workspace, s.Name, s.Kind) }

func (s Secret) open(key *keys.Cipher) ([]byte, error) {
	value, err := key.Open(nil, nil, s.sealed, s.binding())
	if err != nil {
		return nil, fmt.Errorf("the secret %s was altered in the database; set it again or remove it", s.Name)
	}
	return value, nil
}

// selectSecrets reads values and the mark of their key at one moment, whatever a rotation does.
const selectSecrets = `SELECT name, kind, changed_at, workspace_id, version::text, sealed,
	(SELECT mark FROM key_marks WHERE kind = 'master') FROM secrets `

func intoSecrets(secrets *[]Secret) func(pgx.Rows) error {
	return func(rows pgx.Rows) (err error) {
		*secrets, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (s Secret, err error) {
			err = row.Scan(&s.Name, &s.Kind, &s.ChangedAt, &s.workspace, &s.version, &s.sealed, &s.mark)
			return s, err
		})
		return err
	}
}

// Secrets returns the workspace's secrets by name. It needs no key.
func (tx *Tx) Secrets() (secrets []Secret, err error) {
	tx.query(selectSecrets+`WHERE workspace_id = $1 ORDER BY name`, tx.store.workspace).Query(intoSecrets(&secrets))
	err = tx.Flush()
	return secrets, err
}

// Unseal returns a secret's value. It does not use the database.
func (s *Store) Unseal(secret Secret) ([]byte, error) {
	key, err := s.keys.MasterOf(secret.mark)
	if err != nil {
		return nil, err
	}
	return secret.open(key)
}

// seal holds rotation off until tx ends. Keys().Master must have been called on this database before.
func (tx *Tx) seal(name string, kind SecretKind, value []byte) ([]byte, error) {
	var mark []byte
	tx.exec(`SELECT mark FROM key_marks WHERE kind = 'master' FOR SHARE`).QueryRow(into(&mark))
	if err := tx.Flush(); err != nil {
		return nil, err
	}
	key, err := tx.store.keys.MasterOf(mark)
	if err != nil {
		return nil, err
	}
	return key.Seal(nil, nil, value, Secret{workspace: tx.store.workspace, Name: name, Kind: kind}.binding()), nil
}

// PutSecret adds or replaces a secret. Call Keys().Master before the transaction, which makes the key if there is none.
func (tx *Tx) PutSecret(name string, kind SecretKind, value []byte) error {
	sealed, err := tx.seal(name, kind, value)
	if err != nil {
		return err
	}
	tx.exec(`INSERT INTO secrets (workspace_id, name, kind, sealed) VALUES ($1, $2, $3, $4) ON CONFLICT (workspace_id, name)
		DO UPDATE SET kind = $3, sealed = $4, version = DEFAULT, changed_at = DEFAULT, claimed_until = DEFAULT`, tx.store.workspace, name, kind, sealed)
	return nil
}

// ReplaceSecret gives a secret a new value, unless it has changed or gone since it was read.
func (tx *Tx) ReplaceSecret(old Secret, kind SecretKind, value []byte) (replaced bool, err error) {
	sealed, err := tx.seal(old.Name, kind, value)
	if err != nil {
		return false, err
	}
	return tx.changes(`UPDATE secrets SET kind = $4, sealed = $5, version = DEFAULT, changed_at = DEFAULT, claimed_until = DEFAULT `+sameSecret,
		old.workspace, old.Name, old.version, kind, sealed)
}

const sameSecret = `WHERE workspace_id = $1 AND name = $2 AND version::text = $3`

// ClaimSecret reports whether the caller alone may renew a secret, for a time or until it is replaced or released.
func (tx *Tx) ClaimSecret(s Secret, life time.Duration) (bool, error) {
	return tx.changes(`UPDATE secrets SET claimed_until = now() + make_interval(secs => $4) `+sameSecret+` AND claimed_until < now()`,
		s.workspace, s.Name, s.version, life.Seconds())
}

// ReleaseSecret gives up a claim.
func (tx *Tx) ReleaseSecret(s Secret) {
	tx.exec(`UPDATE secrets SET claimed_until = DEFAULT `+sameSecret, s.workspace, s.Name, s.version)
}

// RemoveSecret reports whether there was such a secret.
func (tx *Tx) RemoveSecret(name string) (bool, error) {
	return tx.changes(`DELETE FROM secrets WHERE workspace_id = $1 AND name = $2`, tx.store.workspace, name)
}

// changes runs a statement on at most one row, and reports whether there was one.
func (tx *Tx) changes(statement string, args ...any) (found bool, err error) {
	tx.exec(statement+` RETURNING true`, args...).QueryRow(optional(&found, new(bool)))
	err = tx.Flush()
	return found, err
}

// RotateMasterKey seals the secrets of all workspaces with a new key, in one transaction with its audit row, and counts them.
func (s *Store) RotateMasterKey(ctx context.Context, record Audit) (int, error) {
	var secrets []Secret
	err := s.keys.Rotate(ctx, func(from, to *keys.Cipher) error {
		return s.Do(ctx, func(tx *Tx) error {
			switch first, err := tx.changes(`UPDATE key_marks SET mark = $2 WHERE kind = 'master' AND mark = $1`, []byte(from.Mark), []byte(to.Mark)); {
			case err != nil:
				return err
			case !first:
				return errors.New("the master key has just been rotated by someone else")
			}
			tx.exec(selectSecrets + `FOR UPDATE`).Query(intoSecrets(&secrets))
			if err := tx.Flush(); err != nil {
				return err
			}
			for _, secret := range secrets {
				value, err := secret.open(from)
				if err != nil {
					return err
				}
				tx.exec(`UPDATE secrets SET sealed = $3 WHERE workspace_id = $1 AND name = $2`, secret.workspace, secret.Name, to.Seal(nil, nil, value, secret.binding()))
			}
			tx.Audit(record)
			return nil
		})
	})
	return len(secrets), err
}
