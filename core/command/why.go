package command

import (
	"strings"

	"deputy/core/explain"
	"deputy/core/gate"
	"deputy/core/say"
	"deputy/policy"
)

// maxQuoted keeps an explanation short, however long a call or a grant is.
const maxQuoted = 300

func whyCommands() []command {
	return []command{entry("why", "[TOOL key=value…]", "Explain the last decision here, or a call that you could make", false, why)}
}

func why(c Call) (string, error) {
	mine, err := explain.AuthorityIn(c.Tx, c.Host.Setup(), c.Seat, c.Actor.Account)
	if err != nil {
		return "", err
	}
	fields := strings.Fields(c.Arguments)
	if len(fields) == 0 {
		return c.whyLast(mine)
	}
	if !c.mayKnow(mine, fields[0]) {
		// One answer for a tool that is hidden and one that does not exist.
		return "", say.Errorf("There is no tool %s here. %s lists them.", quoted(fields[0]), c.typed("tools"))
	}
	_, rest, _ := strings.Cut(c.Arguments, fields[0])
	encoded, err := TypedArguments(strings.TrimSpace(rest))
	if err != nil {
		return "", err
	}
	x, err := c.explainer()
	if err != nil {
		return "", err
	}
	call := explain.Call{Tool: fields[0], Arguments: encoded}
	e := x.Explain(mine, call)
	if err := e.FindStanding(c.Tx, mine); err != nil {
		return "", err
	}
	answer := c.Lang.F("%s would get the verdict %s.", quoted(e.Tool+" "+e.Arguments), quoted(e.Verdict.String())) + " " + say.Text(e.Why(c.Lang)) + c.layerLines(e, true)
	if call.Outside = explain.Supposed; x.Explain(mine, call).Tainted && (e.Verdict.Mode == policy.Auto || e.Standing != 0) {
		if call.Given = true; !x.Explain(mine, call).Tainted {
			return answer + "\n\n" + c.Lang.F("Once the bot has read outside content, this call needs approval, unless you gave the URL or a search found it."), nil
		}
		answer += "\n\n" + c.Lang.F("Once the bot has read outside content, this call needs approval.")
	}
	return answer, nil
}

// whyLast tells what the audit trail recorded. That names only the deciding rule, so the layers are those of now.
func (c Call) whyLast(mine *gate.Authority) (string, error) {
	row, err := c.Tx.LastDecision(c.Seat.Channel.ID, c.Message.ConversationID)
	if row == nil || row.Detail.Verdict == "" {
		return c.Lang.F("No decision is on record in this conversation. To ask about a call, write %s.", c.typed("why TOOL key=value…")), err
	}
	past := row.Detail
	if !c.Actor.Admin && !c.mayKnow(mine, past.Tool) {
		return c.Lang.F("The last call here was of no tool that you can use. %s lists yours.", c.typed("tools")), nil
	}
	personal := c.Actor.Admin || row.PersonID == c.Actor.ID
	answer := c.Lang.F("%s got the verdict %s at %s.", quoted(past.Tool+" "+past.Arguments), quoted(string(past.Verdict)), say.Time(row.At, c.Host.Setup().Zone(c.Actor)))
	if personal || past.Verdict != policy.Deny && past.Layer != policy.PersonLayer { // A refusal repeats its requester's limits.
		grant, err := c.Tx.GrantNumbered(past.Rule)
		if err != nil {
			return "", err
		}
		if answer += " " + say.Text(past.Note); grant != nil {
			rule := explain.Rule{Number: grant.ID, Text: grant.Spec.String(), From: explain.OriginOf(*grant)}
			answer += "\n" + c.Lang.F("The grant that applied was %s.", rule.Words(c.Lang, quoted))
		}
	}
	if past.Outside != "" {
		answer += "\n" + c.Lang.F("The bot had read outside content from %s.", quoted(past.Outside))
	}
	theirs, err := explain.AuthorityIn(c.Tx, c.Host.Setup(), c.Seat, past.Account)
	if err != nil {
		return "", err
	}
	x, err := c.explainer()
	if err != nil {
		return "", err
	}
	if e := x.Explain(theirs, explain.Call{Tool: past.Tool, Arguments: past.Arguments, Outside: past.Outside, Given: past.Given}); len(e.Layers) > 0 {
		answer += "\n\n" + c.Lang.F("By the grants as they are now, the verdict is %s:", quoted(e.Verdict.String())) + c.layerLines(e, personal)
	}
	return answer, nil
}

// mayKnow reports whether a tool exists as far as the actor is concerned.
func (c Call) mayKnow(mine *gate.Authority, name string) bool {
	t := c.Host.Setup().Tools.Get(name)
	return t != nil && (c.Actor.Admin || mine != nil && mine.Chain.Visible(t.Tool))
}

func (c Call) explainer() (explain.Explainer, error) {
	origins, err := explain.Stored(c.Tx)
	return explain.Explainer{Setup: c.Host.Setup(), Origins: origins}, err
}

// layerLines lists the layers, and the requester's own only if personal is set.
func (c Call) layerLines(e explain.Explanation, personal bool) (lines string) {
	for _, layer := range e.Layers {
		if personal || layer.Name != policy.PersonLayer {
			lines += "\n- " + layer.Line(c.Lang, quoted)
		}
	}
	return "\n" + lines
}

func quoted(text string) string { return say.Code(say.Clip(text, maxQuoted)) }
