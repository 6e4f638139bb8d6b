package approve

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"deputy/core/chat"
	"deputy/core/say"
	"deputy/core/tool"
	"deputy/policy"
	"deputy/storage"
)

// The choices on an approval card.
const (
	approve  storage.Choice = "approve"
	deny     storage.Choice = "deny"
	askAgain storage.Choice = "again"
)

const attachmentName = "arguments.txt"

func name(text string) string { return say.Clip(say.Line(text), 60) }

// showArguments gives each argument a line, as JSON with its invisible characters written out.
// If that is too long for a card, brief shortens the longest values, so that none crowds out the others.
func showArguments(args policy.Args) (whole, brief string) {
	names := slices.Sorted(maps.Keys(args))
	lines, short := make([]string, len(names)), make([]string, len(names))
	for i, name := range names {
		lines[i] = say.Reveal(name + ": " + string(args[name]))
		short[i] = say.Clip(lines[i], max(chat.MaxCardDetails/len(names)-1, 2))
	}
	if whole = strings.Join(lines, "\n"); utf8.RuneCountInString(whole) <= chat.MaxCardDetails {
		return whole, whole
	}
	return whole, say.Clip(strings.Join(short, "\n"), chat.MaxCardDetails)
}

// draw returns a card as it stands: with its buttons while it is open, and then with its outcome.
func draw(tx *storage.Tx, card *storage.Card, run *storage.Run, call *storage.Call) (chat.Card, error) {
	lang, view := say.Lang(run.Language), card.View
	buttons, err := tx.Buttons(card.ID)
	if card.State != storage.CardOpen {
		view.Title = call.Tool
		view.Fields = view.Fields[:len(view.Fields)-1] // When it would have expired no longer matters.
	}
	switch card.State {
	case storage.CardOpen:
		view.Buttons = []chat.Button{
			{ID: buttons[approve], Label: lang.F("Approve"), Style: chat.Primary},
			{ID: buttons[deny], Label: lang.F("Deny"), Style: chat.Danger},
		}
	case storage.CardApproved:
		view.Status = lang.F("Approved by %s.", card.DecidedBy) + outcome(lang, call.Result)
	case storage.CardDenied:
		view.Status = lang.F("Denied by %s. Nothing ran.", card.DecidedBy)
	case storage.CardExpired:
		view.Status = lang.F("Expired. Nothing ran.")
		view.Buttons = []chat.Button{{ID: buttons[askAgain], Label: lang.F("Ask again")}}
	case storage.CardAskedAgain:
		view.Status = lang.F("Expired, and asked again by %s.", card.DecidedBy)
	case storage.CardReplaced:
		view.Status = lang.F("Replaced by a newer request. Nothing ran.")
	case storage.CardWithdrawn, storage.CardVoid:
		view.Status = lang.F("Withdrawn. Nothing ran.")
	}
	return view, err
}

func outcome(lang say.Lang, result *tool.Result) string {
	switch {
	case result == nil:
		return ""
	case result.OK:
		return " " + lang.F("Done.")
	}
	switch result.Error.Code {
	case tool.Unknown:
		return " " + lang.F("It was interrupted, and may or may not have taken effect.")
	case tool.UnknownTool, tool.NotAllowed, tool.InvalidArguments:
		return " " + lang.F("It did not run, because it is no longer permitted.")
	case tool.Withdrawn:
		return " " + lang.F("It did not run, because the request was stopped.")
	}
	// The error's text stays in the run's own channel.
	return " " + lang.F("It failed (%s).", result.Error.Code)
}

// Redraw brings every message that shows a card up to date.
func Redraw(tx *storage.Tx, card *storage.Card, run *storage.Run, call *storage.Call) error {
	view, err := draw(tx, card, run, call)
	if err != nil {
		return err
	}
	return tx.Redraw(card.ID, view)
}

// show posts an open card, after the whole of any arguments that it has no room for.
func show(tx *storage.Tx, r request, at Placement) error {
	var args policy.Args
	err := json.Unmarshal([]byte(r.call.Arguments), &args)
	if err != nil {
		return err
	}
	if whole, brief := showArguments(args); whole != brief {
		tx.Post(at.To, storage.Content{File: &chat.File{Name: attachmentName, Data: []byte(whole + "\n")}}, r.card.ID)
	}
	view, err := draw(tx, r.card, r.run, r.call)
	view.Mentions = at.Mentions
	tx.Post(at.To, storage.Content{Card: &view}, r.card.ID)
	return err
}
