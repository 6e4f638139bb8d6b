// Package ops holds the operations that chat commands and the command line share.
// Each works in its caller's transaction, checks that the actor may do it, and
// returns a *say.Error, after which the transaction is rolled back, for a refusal.
package ops

import (
	"crypto/rand"
	"strings"

	"deputy/core/host"
	"deputy/core/say"
	"deputy/storage"
)

// Ops carries operations out for one actor, in one transaction.
type Ops struct {
	Tx    *storage.Tx
	Host  *host.Host
	Actor *storage.Person
	Lang  say.Lang
}

// Operator is the actor on the command line, who holds the database's credentials.
var Operator = &storage.Person{Account: "command-line", Name: "the operator", Known: true, Admin: true}

func (o Ops) requireAdmin() error {
	if o.Actor == nil || !o.Actor.Admin {
		return say.Errorf("Only an admin can do that.")
	}
	return nil
}

func (o Ops) audit(kind storage.AuditKind, subject storage.Subject, detail storage.Detail) {
	detail.Account = o.Actor.Account
	o.Tx.Audit(storage.Audit{Kind: kind, BotID: subject.BotID, ChannelID: subject.ChannelID, PersonID: o.Actor.ID, Detail: detail})
}

// NewCode returns a code that is easy to type, with five random bits in each character.
func NewCode(length int) string {
	text := rand.Text()[:length]
	return text[:length/2] + "-" + text[length/2:]
}

// sameCode returns a code as NewCode wrote it, however it was typed. Codes have no 0, 1 or 8.
func sameCode(typed string) string {
	text := strings.NewReplacer("-", "", " ", "", "`", "", "0", "O", "1", "I", "8", "B").Replace(strings.ToUpper(typed))
	return text[:len(text)/2] + "-" + text[len(text)/2:]
}
