package transfer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"filippo.io/age"

	"deputy/core/ops"
	"deputy/core/secret"
	"deputy/storage"
)

// workFactor has scrypt take 256 MiB. A file that asks for more is refused.
const workFactor = 18

type credential struct {
	Name  string             `json:"name"`
	Kind  storage.SecretKind `json:"kind"`
	Value []byte             `json:"value"`
	// Resources are all that named it.
	Resources []string `json:"resources"`
}

// usersOf lists the resources that name a secret.
func usersOf(o ops.Ops, name string) []string {
	resources := o.Host.Setup().Resources
	return slices.DeleteFunc(slices.Sorted(maps.Keys(resources)), func(r string) bool { return resources[r].Credential.Secret != name })
}

// sealSecrets encrypts the secrets of the resources that the bot is granted, and names them.
func sealSecrets(o ops.Ops, bot *storage.Bot, t Terms, passphrase string) (sealed []byte, names []string, err error) {
	stored, err := o.Tx.Secrets()
	if err != nil {
		return nil, nil, err
	}
	var credentials []credential
	for _, s := range stored {
		users := usersOf(o, s.Name)
		if !slices.ContainsFunc(users, func(r string) bool { return t.Resources[r].Secret == s.Name }) {
			continue
		}
		value, err := o.Host.Store.Unseal(s)
		if err != nil {
			return nil, nil, err
		}
		credentials, names = append(credentials, credential{s.Name, s.Kind, value, users}), append(names, s.Name)
		record(o, storage.AuditSecret, storage.Subject{BotID: bot.ID}, "exported", s.Name)
	}
	if credentials == nil {
		return nil, nil, nil
	}
	recipient, err := age.NewScryptRecipient(passphrase)
	if err != nil {
		return nil, nil, err
	}
	recipient.SetWorkFactor(workFactor)
	var out bytes.Buffer
	plain, err := age.Encrypt(&out, recipient)
	if err != nil {
		return nil, nil, err
	}
	err = errors.Join(json.NewEncoder(plain).Encode(credentials), plain.Close())
	return out.Bytes(), names, err
}

// Unlock decrypts the file's secrets. Without it, Import leaves them out.
func (f *File) Unlock(passphrase string) error {
	key, err := age.NewScryptIdentity(passphrase)
	if err != nil {
		return errors.New("the file holds secrets; give its passphrase on standard input, or use --no-secrets")
	}
	key.SetMaxWorkFactor(workFactor)
	plain, err := age.Decrypt(bytes.NewReader(f.Secrets), key)
	if _, wrong := errors.AsType[*age.NoIdentityMatchError](err); wrong {
		return errors.New("the passphrase is wrong")
	}
	if err != nil || json.NewDecoder(plain).Decode(&f.secrets) != nil {
		return errDamaged
	}
	return nil
}

func (m *importer) secrets(credentials []credential, replace bool) error {
	stored, err := m.Tx.Secrets()
	if err != nil {
		return err
	}
	for _, c := range credentials {
		if !secret.ValidName(c.Name) {
			return errDamaged
		}
		if i := slices.IndexFunc(stored, func(s storage.Secret) bool { return s.Name == c.Name }); i >= 0 {
			value, err := m.Host.Store.Unseal(stored[i])
			switch {
			case err == nil && stored[i].Kind == c.Kind && bytes.Equal(value, c.Value):
				continue
			case !replace:
				return fmt.Errorf("a different secret is stored here as %s; overwrite it with --replace-secrets, or keep it with --no-secrets", c.Name)
			}
		}
		for _, user := range usersOf(m.Ops, c.Name) {
			if !slices.Contains(c.Resources, user) {
				return fmt.Errorf("the secret %s would be sent to the resource %s, which did not have it; give that resource another credential, or use --no-secrets", c.Name, user)
			}
		}
		if err := m.Tx.PutSecret(c.Name, c.Kind, c.Value); err != nil {
			return err
		}
		m.Secrets = append(m.Secrets, c.Name)
		record(m.Ops, storage.AuditSecret, storage.Subject{BotID: m.bot.ID}, "imported", c.Name)
	}
	return nil
}
