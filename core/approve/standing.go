package approve

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"deputy/core/gate"
	"deputy/core/host"
	"deputy/core/say"
	"deputy/storage"
)

const standingDays = 30

// offers returns the standing approvals that someone could give on the card, and that could then apply.
func (d *Draft) offers() (offers []storage.Choice) {
	answerable := func(outside string) bool {
		return d.admin && !slices.ContainsFunc(d.Questions, func(q Question) bool { return !q.Verdict.Answerable(outside) })
	}
	if d.Continues && answerable(d.Outside) {
		offers = append(offers, allowRun)
	}
	if answerable("") {
		offers = append(offers, allowAlways)
	}
	return offers
}

// describeOffer words what a standing approval would be bound to. It never cuts a value short:
// when the values are too long, it points to the card's arguments.
func (d *Draft) describeOffer(lang say.Lang) string {
	word := func(values bool) string {
		return joinDistinct(d.Questions, "; ", func(q Question) string {
			switch bound := q.Verdict.Binding(); {
			case len(bound) == 0:
				return q.Call.Tool
			case values:
				return q.Call.Tool + " " + say.Reveal(bound.String())
			default:
				return lang.F("%s with %s as above", q.Call.Tool, strings.Join(slices.Sorted(maps.Keys(bound)), ", "))
			}
		})
	}
	bindings := word(true)
	if utf8.RuneCountInString(bindings) > 200 {
		bindings = word(false)
	}
	return lang.F("An admin can allow this for up to %d days, whatever the other arguments: %s", standingDays, bindings)
}

// stand gives a standing approval for each of the card's calls, and returns a sentence on that for the card.
// The caller has seen that the card is not outdated.
func (r request) stand(tx *storage.Tx, setup *host.Setup, by *storage.Person, choice storage.Choice) (string, error) {
	var given []storage.StandingApproval
	until := time.Now().AddDate(0, 0, standingDays)
	for _, call := range r.calls {
		s := storage.StandingApproval{
			BotID: r.run.BotID, ChannelID: r.run.ChannelID, CardID: r.card.ID, Account: by.Account, ExpiresAt: until, Tool: call.Tool,
			Binding: gate.Binding(setup.Tools.Get(call.Tool), argumentsOf(call)).String(), Fingerprint: r.card.Tools[call.Tool].Fingerprint,
		}
		if slices.ContainsFunc(given, func(g storage.StandingApproval) bool { return g.Tool == s.Tool && g.Binding == s.Binding }) {
			continue
		}
		if choice == allowRun {
			s.RunID = r.run.ID
		}
		if err := tx.AddStandingApproval(&s); err != nil {
			return "", err
		}
		tx.Audit(s.Audit(by, "standing"))
		given = append(given, s)
	}
	lang := say.Lang(r.run.Language)
	ids := joinDistinct(given, ", ", func(s storage.StandingApproval) string { return strconv.FormatInt(s.ID, 10) })
	if choice == allowRun {
		return lang.F("Allowed for the rest of this run (standing approval %s).", ids), nil
	}
	return lang.F("Allowed here until %s (standing approval %s).", say.Time(until, setup.Zone(by)), ids), nil
}
