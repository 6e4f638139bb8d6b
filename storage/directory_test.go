package storage

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"deputy/core/chat"
	"deputy/policy"
)

// config lets ana use one tool in slack:C1, of all that the bot has.
func config(tool string) Declaration {
	return Declaration{
		People:   map[string]DeclaredPerson{"ana": {Accounts: []chat.Account{"slack:U1"}, Admin: true}},
		Bots:     map[string]DeclaredBot{"ops": {Holder: "ana", Grants: []policy.Grant{{Tool: "*"}}}},
		Channels: map[chat.Address]DeclaredChannel{"slack:C1": {Bot: "ops", Grants: []policy.Grant{{Tool: tool}}}},
	}
}

func declare(t *testing.T, s *Store, d Declaration, saved time.Time) error {
	return s.Do(t.Context(), func(tx *Tx) error { return tx.Declare(d, saved) })
}

func permits(tx *Tx, address chat.Address, tool string) (bool, error) {
	channel, err := tx.ChannelAt(address)
	if err != nil {
		return false, err
	}
	if channel == nil {
		channel = &Channel{Address: address}
	}
	seat, err := tx.Seat(channel)
	if seat == nil {
		return false, err
	}
	chain, err := tx.Chain(seat, nil)
	return err == nil && chain.Visible(policy.Tool{Name: tool, Effect: policy.Read}), err
}

func expect(t *testing.T, s *Store, address chat.Address, tool string, want bool) {
	t.Helper()
	if got := get(t, s, func(tx *Tx) (bool, error) { return permits(tx, address, tool) }); got != want {
		t.Fatalf("%s permitted in %s: %v", tool, address, got)
	}
}

func revokeInChannels(tx *Tx) error {
	grants, err := tx.AllGrants()
	for _, grant := range grants {
		if grant.ChannelID != 0 {
			err = errors.Join(err, tx.RevokeGrant(grant.ID))
		}
	}
	return err
}

func TestARevocationReachesATransactionThatHasReadTheCache(t *testing.T) {
	a, b := pair(t)
	check(t, declare(t, a, config("a.get"), time.Now()))
	expect(t, a, "slack:C1", "a.get", true)
	revoke := sync.OnceValue(func() error { return b.Do(t.Context(), revokeInChannels) })
	permitted := get(t, a, func(tx *Tx) (bool, error) {
		ok, err := permits(tx, "slack:C1", "a.get")
		tx.Audit(Audit{Kind: AuditDecision})
		return ok, errors.Join(err, revoke())
	})
	if n := count(t, a, "audit WHERE kind = 'decision'"); permitted || n != 1 {
		t.Errorf("permitted: %v, with %d decisions", permitted, n)
	}
}

func TestRolledBackRowsAreNotCached(t *testing.T) {
	s, _ := pair(t)
	check(t, declare(t, s, config("a.get"), time.Now()))
	for _, change := range []func(tx *Tx) error{func(*Tx) error { return nil }, revokeInChannels} {
		err := s.Do(t.Context(), func(tx *Tx) error {
			check(t, change(tx))
			_, person := tx.EnsurePerson("slack:U9", "guest")
			_, channel := tx.EnsureChannel("slack:C9", "")
			_, layers := permits(tx, "slack:C1", "a.get")
			check(t, errors.Join(person, channel, layers))
			tx.CheckRun(&Run{})
			return nil
		})
		if !errors.Is(err, ErrEnded) || get(t, s, func(tx *Tx) (*Person, error) { return tx.Person("slack:U9") }) != nil ||
			get(t, s, func(tx *Tx) (*Channel, error) { return tx.ChannelAt("slack:C9") }) != nil {
			t.Fatalf("rows outlived their transaction, which ended with %v", err)
		}
		expect(t, s, "slack:C1", "a.get", true)
	}
}

func TestAChannelWithNoRowHasOnlyItsTemplatesGrants(t *testing.T) {
	s, _ := pair(t)
	d := config("a.get")
	d.Channels["slack:*"] = d.Channels["slack:C1"]
	check(t, declare(t, s, d, time.Now()))
	expect(t, s, "slack:C2", "a.get", true)
	expect(t, s, "slack:C2", "b.get", false)
}

func TestManyChangesAtOnceAllCommit(t *testing.T) {
	a, b := pair(t)
	var changing sync.WaitGroup
	for i := range 100 {
		changing.Go(func() {
			err := []*Store{a, b}[i%2].Do(t.Context(), func(tx *Tx) error { return tx.SetStanding(chat.Account(fmt.Sprint("slack:", i)), "", Paired) })
			if err != nil {
				t.Error(err)
			}
		})
	}
	changing.Wait()
	await(t, a, 100, "accounts WHERE standing = 'paired'")
}

func TestDeclareRemovesItsOwnRowsAndKeepsWhatCommandsDid(t *testing.T) {
	a, b := pair(t)
	errs := make(chan error)
	for _, s := range []*Store{a, b, a, b} {
		go func() { errs <- declare(t, s, config("a.get"), time.Now()) }()
	}
	check(t, errors.Join(<-errs, <-errs, <-errs, <-errs))
	await(t, a, 1, "audit WHERE kind = 'config'")
	check(t, b.Do(t.Context(), func(tx *Tx) error {
		return errors.Join(revokeInChannels(tx), tx.AddGrant(Subject{BotID: 1, ChannelID: 1}, policy.Grant{Tool: "added.get"}, ""), tx.SetStanding("slack:U1", "ana", Blocked))
	}))
	check(t, declare(t, a, config("b.get"), time.Now()))
	expect(t, b, "slack:C1", "b.get", true)
	check(t, declare(t, a, Declaration{}, time.Now()))
	expect(t, b, "slack:C1", "added.get", false)
	check(t, declare(t, a, config("a.get"), time.Now()))
	for tool, want := range map[string]bool{"a.get": false, "b.get": false, "added.get": true} {
		expect(t, b, "slack:C1", tool, want)
	}
	if ana := get(t, b, func(tx *Tx) (*Person, error) { return tx.Person("slack:U1") }); ana.Admin || ana.Known {
		t.Errorf("a blocked person came back: %+v", ana)
	}
}

func TestASupersededConfigIsNotAppliedUntilSavedAgain(t *testing.T) {
	a, b := pair(t)
	saved := time.Now()
	check(t, declare(t, a, config("old.get"), saved))
	check(t, declare(t, b, config("new.get"), time.Now()))
	for range 2 {
		if err := declare(t, a, config("old.get"), saved); !errors.Is(err, ErrSuperseded) {
			t.Fatalf("applying the old config: %v", err)
		}
		expect(t, a, "slack:C1", "old.get", false)
		if err := declare(t, b, Declaration{}, time.Time{}); !errors.Is(err, ErrNeedsFile) {
			t.Fatalf("starting with no file: %v", err)
		}
	}
	check(t, declare(t, a, config("old.get"), time.Now()))
	expect(t, b, "slack:C1", "old.get", true)
}

// Postgres counts the rows that it reads, which unlike time does not depend on the machine.
func TestDeclareReadsRowsInProportionToChannels(t *testing.T) {
	s, _ := pair(t)
	const channels = 10_000
	for _, tool := range []string{"a.get", "b.get"} {
		d := config(tool)
		for i := range channels {
			d.Channels[chat.Address(fmt.Sprint("slack:", i))] = d.Channels["slack:C1"]
		}
		var read int
		check(t, s.Do(t.Context(), func(tx *Tx) error {
			err := tx.Declare(d, time.Now())
			tx.query(`SELECT sum(pg_stat_get_xact_tuples_returned(oid))::bigint FROM pg_class WHERE relnamespace = 'public'::regnamespace`).QueryRow(into(&read))
			return err
		}))
		if read < channels || read > 40*channels {
			t.Errorf("read %d rows", read)
		}
		expect(t, s, "slack:9999", tool, true)
	}
}
