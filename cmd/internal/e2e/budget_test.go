//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"deputy/adapters/chattest"
	"deputy/adapters/models/openai/openaitest"
	"deputy/core/chat"
	"deputy/storage"
)

// spender is a model that puts out all that it is allowed, and keeps the provider's side of the bill.
type spender struct{ calls, tokens atomic.Int64 }

func (s *spender) answer(_ context.Context, r openaitest.Request) openaitest.Reply {
	reply := openaitest.Reply{Text: "paid" + strings.Repeat("x", 4*r.MaxTokens-4)}
	s.calls.Add(1)
	s.tokens.Add(int64(r.Tokens() + reply.Tokens()))
	return reply
}

// configureSpending is configure with further settings of the model.
func (r *rig) configureSpending(modelSettings, rest string) {
	r.writeConfig(strings.Replace(r.connections(), "model: scripted", "model: scripted, "+modelSettings, 1) + rest)
}

// spentToday returns the rows of deputy usage for today by name.
func (r *rig) spentToday(by string) map[string]storage.Spending {
	r.t.Helper()
	var rows []struct {
		Period string
		storage.Spending
	}
	if err := json.Unmarshal([]byte(r.cli("usage", "--json", "--by", by)), &rows); err != nil {
		r.t.Fatal(err)
	}
	today := map[string]storage.Spending{}
	for _, row := range rows {
		if row.Period == rows[0].Period {
			today[row.Name] = row.Spending
		}
	}
	return today
}

// spendAll asks until the bot refuses, and returns the refusal.
func (r *rig) spendAll(from chat.User) string {
	r.t.Helper()
	for range 30 {
		r.ask(from, r.DM(from), "/new", "")
		if text := r.askSpender(from); !strings.HasPrefix(text, "paid") {
			return text
		}
	}
	r.t.Fatal("the bot never stopped")
	return ""
}

func (r *rig) askSpender(from chat.User) string {
	r.t.Helper()
	return r.ask(from, r.DM(from), "spend", "").Text
}

func TestTwoHundredParallelRunsOnTwoGatewaysKeepToABudgetWorthTen(t *testing.T) {
	t.Parallel()
	const each, budget = 100, 10_000
	var model spender
	// Each gateway hears one platform, so that both have runs of their own.
	rigs := []*rig{newRig(t, chat.Telegram, model.answer), newRig(t, chat.Discord, model.answer)}
	rigs[1].database = rigs[0].database
	config, users := fmt.Sprintf("bots:\n  default: {holder: ana, budget: {tokens_per_day: %d}}\npeople:\n  ana: {accounts: [%s, %s]}\n",
		budget, rigs[0].id(rigs[0].ana.ID), rigs[1].id(rigs[1].ana.ID)), map[*rig][]chat.User{}
	for _, r := range rigs {
		for i := range each {
			user := r.User(fmt.Sprint(r.Platform(), i))
			users[r] = append(users[r], user)
			config += fmt.Sprintf("  %s%d: {accounts: [%s], admin: true}\n", r.Platform(), i, r.id(user.ID))
		}
	}
	for _, r := range rigs {
		r.configureSpending("max_tokens: 400", config)
		launch(t, r.command("--data-dir", filepath.Join(rigs[0].dir, "data"))).expect("connected as")
		for _, user := range users[r] {
			r.ask(user, r.DM(user), "/enable", "")
		}
	}
	for i := range each {
		for _, r := range rigs {
			r.Say(chattest.Speech{From: users[r][i], Place: r.DM(users[r][i]), Text: "spend"})
		}
	}
	var answered int64
	for _, r := range rigs {
		for _, user := range users[r] {
			sent := r.wait("an answer to "+user.ID, func(s chattest.Sent) bool {
				return s.Place == r.DM(user) && (strings.HasPrefix(s.Text, "paid") || strings.HasPrefix(s.Text, "I stopped"))
			})
			if strings.HasPrefix(sent.Text, "paid") {
				answered++
			} else if !strings.Contains(sent.Text, "tokens_per_day") || !strings.Contains(sent.Text, "resets at") {
				t.Errorf("refused with %q", sent.Text)
			}
		}
	}
	billed, counted := model.tokens.Load(), rigs[0].spentToday("bot")["default"]
	t.Logf("%d of %d runs were answered, for %d of %d tokens", answered, 2*each, billed, budget)
	if billed > budget || billed < budget*3/4 || answered != model.calls.Load() || counted.Input+counted.Output != billed || counted.Calls != answered {
		t.Errorf("the provider had %d calls, and the gateway counted %+v", model.calls.Load(), counted)
	}
}

func TestANoisyPersonStopsAtTheirShareAndTheHolderIsWarnedOnce(t *testing.T) {
	t.Parallel()
	var model spender
	r := newRig(t, chat.Telegram, model.answer)
	r.configureSpending("max_tokens: 400, price: {input: 10, output: 50}", fmt.Sprintf(
		"people:\n  ana: {accounts: [%s]}\n  ben: {accounts: [%s]}\nbots:\n  default: {holder: ana, budget: {cost_per_month: 0.2}}\nchannels:\n  'telegram:*': {}\n",
		r.id(r.ana.ID), r.id(r.ben.ID)))
	r.start()
	if refusal := r.spendAll(r.ben); !strings.Contains(refusal, "ben's share of bot default's cost_per_month is 0.10") {
		t.Errorf("refused with %q", refusal)
	}
	isWarning := func(s chattest.Sent) bool {
		return s.Place == r.DM(r.ana) && strings.Contains(s.Text, "Budget warning: ben's share")
	}
	r.wait("the warning", isWarning)
	r.ask(r.ben, r.DM(r.ben), "more", "budget limit")
	r.ask(r.ana, r.DM(r.ana), "spend", "paid")
	r.ask(r.ben, r.DM(r.ben), "/usage", "of 0.20 left")
	ben := r.spentToday("person")["ben"]
	if int64(ben.Cost) != ben.Input*10+ben.Output*50 || ben.Cost > 100_000 || ben.Cost < 50_000 {
		t.Errorf("ben spent %+v", ben)
	}
	warnings := 0
	for _, s := range r.written() {
		if isWarning(s) {
			warnings++
		}
	}
	if warnings != 1 {
		t.Errorf("%d warnings", warnings)
	}
}

func TestAChildKeepsToHalfOfItsParentsBudgetAndARunToItsOwn(t *testing.T) {
	t.Parallel()
	var model spender
	r := newRig(t, chat.Telegram, model.answer)
	r.configureSpending("max_tokens: 400", fmt.Sprintf(`people:
  ana: {accounts: [%s], budget: {tokens_per_day: unlimited}}
  ben: {accounts: [%s], budget: {tokens_per_run: 100}}
bots:
  default: {budget: {tokens_per_day: 10000}}
  child: {parent: default}
channels:
  "telegram:*": {bot: default}
  %s: {bot: child}
`, r.id(r.ana.ID), r.id(r.ben.ID), r.id(r.DM(r.ana).Channel)))
	r.start()
	r.ask(r.ben, r.DM(r.ben), "spend", "tokens_per_run is 100")
	if refusal := r.spendAll(r.ana); !strings.Contains(refusal, "bot child's tokens_per_day is 5,000") {
		t.Errorf("refused with %q", refusal)
	}
	left := 10_000 - model.tokens.Load()
	r.ask(r.ben, r.DM(r.ben), "/usage", fmt.Sprintf("bot default's tokens_per_day: %d,%03d of", left/1000, left%1000))
}

func TestACrashNeitherLeaksAReservationNorForgetsIt(t *testing.T) {
	o := newOutage(t)
	// The first call reserves all of ana's half.
	o.configure("bots:\n  default: {budget: {tokens_per_day: 12000}}\nchannels:\n  'telegram:*': {}\n")
	first := o.start()
	o.Say(chattest.Speech{From: o.ana, Place: o.dm, Text: "before"})
	receive(t, "the model to be asked", o.thinking)
	first.end(syscall.SIGKILL)
	o.start()
	o.wait("the refusal", func(s chattest.Sent) bool { return strings.Contains(s.Text, "6,000 is used") })
	o.ask(o.ben, o.DM(o.ben), "after", "echo after")
	if ana := o.spentToday("person")["ana"]; ana.Input+ana.Output != 6000 {
		t.Errorf("the lost call counts as %+v", ana)
	}
}
