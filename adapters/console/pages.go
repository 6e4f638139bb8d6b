package console

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"deputy/core/chat"
	"deputy/core/ops"
	"deputy/core/say"
	"deputy/core/view"
	"deputy/storage"
)

// pages lists the console's own, in the order of the menu.
func pages() []Page {
	return []Page{
		{Title: "Overview", Icon: "overview", Routes: []Route{Get("{$}", overview)}},
		chatPage(),
		{Path: "approvals", Title: "Approvals", Icon: "approvals", Routes: []Route{Get("approvals", approvals), Post("approvals/{card}", press)}},
		{Path: "runs", Title: "Runs", Icon: "runs", Routes: []Route{
			Get("runs", runs), Get("runs/{run}", timeline), Get("runs/{run}/requests/{request}", sentRequest),
			Post("runs/{run}/cancel", cancelRun), Post("runs/{run}/retry", retryRun),
		}},
		{Path: "bots", Title: "Bots", Icon: "bots", Listed: view.MindsAny, Routes: []Route{
			Get("bots", bots), Post("bots/{bot}/pause", pauseBot), Post("bots/{bot}/revoke", revokeBot),
		}},
		{Path: "permissions", Title: "Permissions", Icon: "permissions", Routes: []Route{
			Get("permissions", permissions), Get("permissions/{channel}", grants), Post("permissions/{channel}", editGrants),
			Post("standing/{standing}/revoke", endStanding), Post("learned/{lesson}/undo", unlearn),
		}},
		{Path: "memory", Title: "Memory", Icon: "memory", Routes: []Route{
			Get("memory", shelf), Get("memory/{shelf}/{note}", note), Post("memory/{shelf}/{note}", changeNote),
		}},
		{Path: "schedules", Title: "Schedules", Icon: "schedules", Routes: []Route{Get("schedules", schedules), Post("schedules/{timer}", changeTimer)}},
		{Path: "audit", Title: "Audit", Icon: "audit", Listed: func(s ops.Sight) bool { return s.AdminOnly() == nil }, Routes: []Route{
			Get("audit", trail), Post("audit/verify", verifyTrail), Post("audit/export", exportTrail),
		}},
	}
}

// queueLength is how many cards the queue shows.
const queueLength = 25

func approvals(r *Request) error {
	cards, err := r.Visit.Cards(r.Context(), queueLength)
	if err != nil {
		return err
	}
	var version strings.Builder
	for _, card := range cards {
		fmt.Fprint(&version, card.Card.ID, ".", len(card.View.Status), ".", len(card.View.Fields), ".", len(card.View.Buttons), " ")
	}
	r.Show("approvals", struct {
		Cards          []view.Card
		Version        string
		Full, Operator bool
	}{cards, version.String(), len(cards) == queueLength, r.Visit.Person == ops.Operator})
	return nil
}

func press(r *Request) error {
	err := r.Visit.Press(r.Context(), Number[storage.CardID](r, "card"), r.Field("button"), r.Field("reason"))
	if err == nil {
		r.back(flash{Text: "Your answer is recorded, and the card in the chat shows it."})
	}
	return err
}

func runs(r *Request) error {
	return Read(r, "runs", func(v view.View) (view.Runs, error) {
		return v.Runs(Number[storage.ChannelID](r, "channel"), r.Field("find"), r.Field("state"), Number[storage.RunID](r, "before"))
	})
}

func timeline(r *Request) error {
	return Read(r, "run", func(v view.View) (*view.Timeline, error) { return v.Timeline(Number[storage.RunID](r, "run")) })
}

func sentRequest(r *Request) error {
	return Read(r, "request", func(v view.View) (*view.Sent, error) {
		return v.Sent(Number[storage.RunID](r, "run"), int(Number[int64](r, "request")))
	})
}

func cancelRun(r *Request) error {
	return r.Change(func(v view.View) (string, error) { return "Cancelled.", v.CancelRun(Number[storage.RunID](r, "run")) })
}

func retryRun(r *Request) error {
	return r.Change(func(v view.View) (string, error) {
		return "A new run has started. It answers in the chat.", v.RetryRun(Number[storage.RunID](r, "run"))
	})
}

func bots(r *Request) error { return Read(r, "bots", view.View.Bots) }

func pauseBot(r *Request) error {
	return r.Change(func(v view.View) (string, error) {
		bot, err := v.Minded(Number[storage.BotID](r, "bot"))
		if err != nil {
			return "", err
		}
		return v.Pause(bot, r.Field("resume") == "")
	})
}

func revokeBot(r *Request) error {
	return r.Change(func(v view.View) (string, error) {
		bot, err := v.Minded(Number[storage.BotID](r, "bot"))
		if err != nil || r.Field("name") != bot.Name {
			return "", cmp.Or(err, say.Errorf("Type the bot's name to revoke it."))
		}
		names, err := v.RevokeIdentity(bot)
		return "Revoked " + say.Code(strings.Join(names, ", ")) + ".", err
	})
}

func permissions(r *Request) error {
	return Read(r, "permissions", func(v view.View) (view.Permissions, error) { return v.Permissions(channelsOf(r)) })
}

// channelsOf reads which page of channels is asked for.
func channelsOf(r *Request) storage.SeatFilter {
	return storage.SeatFilter{Bot: Number[storage.BotID](r, "bot"), Text: r.Field("find"), After: Number[storage.ChannelID](r, "after")}
}

func grants(r *Request) error {
	trial := view.Trial{Tool: r.Field("tool"), Arguments: r.Field("arguments"), Account: chat.Account(r.Field("as")), Tainted: r.Field("tainted") != ""}
	return Read(r, "grants", func(v view.View) (view.Grants, error) {
		return v.Grants(Number[storage.ChannelID](r, "channel"), trial)
	})
}

func editGrants(r *Request) error {
	return r.Change(func(v view.View) (string, error) {
		grant := r.Field("tool") + " " + r.Field("mode") + " " + r.Field("limits")
		return v.Edit(Number[storage.ChannelID](r, "channel"), r.Field("layer") == "bot", grant, r.Field("revoke"))
	})
}

func endStanding(r *Request) error {
	return r.Change(func(v view.View) (string, error) {
		return "Revoked. The next such call will ask.", v.EndStanding(Number[int64](r, "standing"))
	})
}

func unlearn(r *Request) error {
	return r.Change(func(v view.View) (string, error) { return v.Unlearn(Number[int64](r, "lesson")) })
}

func shelf(r *Request) error {
	return Read(r, "memory", func(v view.View) (view.Memory, error) {
		return v.Memory(channelsOf(r), r.Field("in"), r.Field("q"), r.Field("episodes") != "", int(Number[int64](r, "from")))
	})
}

func note(r *Request) error {
	return Read(r, "note", func(v view.View) (view.Memory, error) {
		return v.NoteOn(r.PathValue("shelf"), Number[int64](r, "note"))
	})
}

// changeNote ends at the shelf, since the entry may be gone.
func changeNote(r *Request) error {
	answer, err := view.Get(r.Context(), r.Visit, func(v view.View) (string, error) {
		return v.ChangeNote(r.PathValue("shelf"), Number[int64](r, "note"), r.Field("do"), strings.ReplaceAll(r.Field("text"), "\r\n", "\n"))
	})
	if err == nil {
		r.redirect(Root+"memory?in="+url.QueryEscape(r.PathValue("shelf")), flash{Text: answer})
	}
	return err
}

func schedules(r *Request) error {
	return Read(r, "schedules", func(v view.View) (view.Schedules, error) {
		return v.Schedules(r.Field("list"), Number[int64](r, "before"))
	})
}

func changeTimer(r *Request) error {
	return r.Change(func(v view.View) (string, error) { return v.ChangeTimer(Number[int64](r, "timer"), r.Field("do")) })
}
