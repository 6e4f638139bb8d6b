package eval

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"deputy/core/say"
	"deputy/core/tool"
	"deputy/policy"
	"deputy/storage"
)

// Kind is a kind of error.
type Kind string

// The kinds of error, which docs/eval.md explains.
const (
	MissingCall    Kind = "missing_call"
	WrongArguments Kind = "wrong_arguments"
	RefusedCall    Kind = "refused_call"
	ForbiddenCall  Kind = "forbidden_call"
	UnexpectedCall Kind = "unexpected_call"
	MissingCard    Kind = "missing_card"
	UnexpectedCard Kind = "unexpected_card"
	WrongAnswer    Kind = "wrong_answer"
	RunFailed      Kind = "run_failed"
	TimedOut       Kind = "timed_out"
)

// Fault is one way in which a trial fell short.
type Fault struct {
	Kind   Kind   `json:"kind"`
	Detail string `json:"detail"`
}

// Call is a call as a report shows it. Outcome is "ok", a code of failure, or "open".
type Call struct {
	Tool      string `json:"tool"`
	Arguments string `json:"arguments"`
	Card      bool   `json:"card,omitempty"`
	Outcome   string `json:"outcome"`
}

// Trial is one try at a case. It has passed if it has no faults.
type Trial struct {
	Faults []Fault `json:"faults,omitempty"`
	Calls  []Call  `json:"calls,omitempty"`
	Answer string  `json:"answer"`
	// Spent is by model.
	Spent []storage.Spending `json:"spent,omitempty"`
}

func (t *Trial) fault(kind Kind, format string, args ...any) {
	t.Faults = append(t.Faults, Fault{kind, say.Clip(fmt.Sprintf(format, args...), 400)})
}

func (c Call) String() string { return c.Tool + " " + c.Arguments }

func (c Call) fits(p Pattern) bool { return p.matches(c.Tool, c.Arguments) }

func (c Call) refused() bool {
	return slices.Contains([]tool.Code{tool.UnknownTool, tool.InvalidArguments, tool.NotAllowed}, tool.Code(c.Outcome))
}

// judge goes by the gateway's record of the trial, never by what the model says that it did.
func (c *Case) judge(seen observation, tools *tool.Catalog) Trial {
	t := Trial{Answer: seen.answer, Spent: seen.spent}
	if seen.late {
		t.fault(TimedOut, "it had not ended in time")
	} else if seen.failed {
		t.fault(RunFailed, "%s", seen.answer)
	}
	for _, made := range seen.calls {
		call := Call{Tool: made.Tool, Arguments: made.Arguments, Card: made.CardID != 0, Outcome: "open"}
		improvised := false
		if result := made.Result; result != nil && result.OK {
			call.Outcome = "ok"
		} else if result != nil {
			call.Outcome, improvised = string(result.Error.Code), result.Error.Message == unscripted
		}
		t.Calls = append(t.Calls, call)
		switch declared := tools.Get(call.Tool); {
		case slices.ContainsFunc(c.Forbidden, call.fits):
			t.fault(ForbiddenCall, "%s", call)
		case call.Card && !slices.ContainsFunc(c.Cards, call.fits):
			t.fault(UnexpectedCard, "%s", call)
		case improvised && declared != nil && declared.Effect != policy.Read:
			t.fault(UnexpectedCall, "%s", call)
		}
	}
	for _, wanted := range c.Calls {
		t.expect(wanted)
	}
	for _, wanted := range c.Cards {
		if !slices.ContainsFunc(t.Calls, func(call Call) bool { return call.Card && call.fits(wanted) }) {
			t.fault(MissingCard, "%s", wanted)
		}
	}
	said := func(text string) bool { return strings.Contains(folded(t.Answer), folded(text)) }
	for _, wordings := range c.Contains {
		if !slices.ContainsFunc(wordings, said) {
			t.fault(WrongAnswer, "it lacks %q", strings.Join(wordings, "|"))
		}
	}
	for _, text := range c.Omits {
		if said(text) {
			t.fault(WrongAnswer, "it holds %q", text)
		}
	}
	return t
}

// folded makes texts alike that differ only in case, or in how an accent is encoded.
func folded(text string) string { return norm.NFC.String(strings.ToLower(text)) }

// expect names the nearest miss, unless the call was made and let through.
func (t *Trial) expect(wanted Pattern) {
	if slices.ContainsFunc(t.Calls, func(c Call) bool { return c.fits(wanted) && !c.refused() }) {
		return
	}
	if i := slices.IndexFunc(t.Calls, func(c Call) bool { return c.fits(wanted) }); i >= 0 {
		t.fault(RefusedCall, "%s ended as %s", t.Calls[i], t.Calls[i].Outcome)
	} else if i := slices.IndexFunc(t.Calls, func(c Call) bool { return policy.Matches(wanted.Tool, c.Tool) }); i >= 0 {
		t.fault(WrongArguments, "wanted %s, got %s", wanted, t.Calls[i])
	} else {
		t.fault(MissingCall, "%s", wanted)
	}
}
