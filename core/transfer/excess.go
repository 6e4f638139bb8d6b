package transfer

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"deputy/core/chat"
	"deputy/policy"
)

// excess lists the ways in which a bot could do more. It compares rules and not their effects, so it errs toward refusing.
type excess []string

func (e *excess) note(when bool, format string, args ...any) {
	if when {
		*e = append(*e, fmt.Sprintf(format, args...))
	}
}

func exceeding(now, had Terms) (e excess) {
	for _, was := range had.Line {
		i := slices.IndexFunc(now.Line, func(b bot) bool { return b.Name == was.Name })
		if e.note(i < 0, "it no longer descends from %s", was.Name); i >= 0 {
			e.compareGrants("the bot "+was.Name, now.Line[i].Grants, was.Grants)
			e.note(!budgetWithin(now.Line[i].Budget, was.Budget), "the bot %s has a budget that may be larger", was.Name)
		}
	}
	e.note(now.own().MaxSteps > had.own().MaxSteps, "its max_steps is above %d", had.own().MaxSteps)
	for _, name := range now.Tools {
		e.note(!slices.Contains(had.Tools, name), "it has the tool %s", name)
	}
	for _, name := range slices.Sorted(maps.Keys(now.Resources)) {
		was, known := had.Resources[name]
		e.note(known && now.Resources[name].Trusted && !was.Trusted, "the resource %s is trusted", name)
		e.note(was.LocalOnly && !now.Resources[name].LocalOnly, "the resource %s is not local_only", name)
	}
	for _, was := range had.Restricted {
		for _, account := range was.Person.Accounts {
			i := slices.IndexFunc(now.Restricted, func(r restricted) bool { return slices.Contains(r.Person.Accounts, account) })
			if e.note(i < 0, "%s (%s) is not held to grants of their own", was.Person.Name, account); i >= 0 {
				e.compareGrants("the person "+was.Person.Name, now.Restricted[i].Grants, was.Grants)
			}
		}
	}
	served := map[chat.Address]channel{}
	for _, c := range had.Channels {
		served[c.Address] = c
	}
	for _, c := range now.Channels {
		was, known := served[c.Address]
		if connection, _ := c.Address.Split(); !known {
			was, known = served[connection.Address("*")]
		}
		if e.note(!known, "it serves %s", c.Address); known {
			e.compareChannel(c, was)
		}
	}
	return slices.Compact(e)
}

func (e *excess) compareChannel(now, was channel) {
	whose := "the channel " + string(now.Address)
	e.compareGrants(whose, slices.Concat(now.Grants, now.Inherited), slices.Concat(was.Grants, was.Inherited))
	e.note(!now.Members.within(was.Members), "%s has other members", whose)
	e.note(!now.Approvers.within(was.Approvers), "%s has other approvers", whose)
	e.note(was.LocalOnly && !now.LocalOnly, "%s is not local_only", whose)
	e.note(!budgetWithin(now.Budget, was.Budget), "%s has a budget that may be larger", whose)
}

// compareGrants lets a layer gain denials, and lose grants that only permit.
func (e *excess) compareGrants(whose string, now, had []grant) {
	inForce := func(layer []grant, spec policy.Grant) bool {
		return slices.ContainsFunc(layer, func(g grant) bool { return !g.Revoked && reflect.DeepEqual(g.Spec, spec) })
	}
	for _, g := range now {
		e.note(!g.Revoked && g.Spec.Mode != policy.Deny && !inForce(had, g.Spec), "%s has the grant `%s`", whose, g.Spec)
	}
	for _, g := range had {
		s := g.Spec
		limits := s.Mode == policy.Deny || s.Mode == policy.Ask || s.Expires != 0 || s.NoSelfApproval || s.Approvals > 1
		e.note(!g.Revoked && limits && !inForce(now, s), "%s lacks the limit `%s`", whose, s)
	}
}

// within takes nil, the default, as comparable only with itself and with everyone.
func (c *circle) within(wide *circle) bool {
	if wide != nil && wide.Everyone {
		return true
	}
	if c == nil || wide == nil {
		return c == wide
	}
	allowed := wide.accounts()
	return !c.Everyone && !slices.ContainsFunc(c.accounts(), func(a chat.Account) bool { return !slices.Contains(allowed, a) })
}

func (c *circle) accounts() []chat.Account {
	all := slices.Clone(c.Groups)
	for _, p := range c.People {
		all = append(all, p.Accounts...)
	}
	return all
}

// budgetWithin takes a limit that is not stated, which may have a default, as comparable only with itself and with none.
func budgetWithin(now, had policy.Budget) bool {
	limit := func(now, had int64) bool { return now == had || had == policy.Unlimited || 0 < now && now < had }
	amount := func(now, had policy.Amount) bool {
		return limit(now.Tokens, had.Tokens) && limit(int64(now.Cost), int64(had.Cost))
	}
	return amount(now.Day, had.Day) && amount(now.Month, had.Month) && amount(now.Run, had.Run)
}
