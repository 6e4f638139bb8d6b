package run

import (
	"cmp"
	"slices"
	"time"

	"deputy/core/reckon"
	"deputy/core/skill"
	"deputy/core/tool"
	"deputy/storage"
)

var calculate = own("calculate", "Exact arithmetic: + - * / ^ ( ) round(x,places) sqrt mod min max abs floor ceil.",
	func(_ *turn, _ *storage.Tx, args struct {
		Expression string `json:"expression"`
	}) (tool.Result, error) {
		value, exact, err := reckon.Calculate(args.Expression)
		if err != nil {
			return tool.Result{}, refusal{tool.InvalidArguments, "Cannot calculate: " + err.Error() + "."}
		}
		return success(struct {
			Value string `json:"value"`
			Exact bool   `json:"exact"`
		}{value, exact}), nil
	})

var clock = own("clock", "Date and time. time: ISO, default now. zone: IANA, default the person's. add: like -3d or 1mo2h. to: a zone to convert to. until: a time to count to.",
	func(t *turn, _ *storage.Tx, q reckon.Question) (tool.Result, error) {
		moment, err := reckon.Clock(time.Now().In(t.host.Setup().Zone(t.authority.Person)), q)
		if err != nil {
			return tool.Result{}, refusal{tool.InvalidArguments, err.Error() + "."}
		}
		return success(moment), nil
	})

const skillName = "skill"

var useSkill = own(skillName, "Load a skill's instructions, or with file another of its files.",
	func(t *turn, tx *storage.Tx, args struct {
		Name string `json:"name,omitempty"`
		File string `json:"file,omitempty"`
	}) (tool.Result, error) {
		skills := t.host.Setup().Skills[t.authority.Seat.Bot.Name]
		call := &storage.Call{Tool: skillName, Origin: t.Origin}
		if args.Name == "" {
			return t.keepResult(tx, call, success(skills))
		}
		i := slices.IndexFunc(skills, func(s skill.Skill) bool { return s.Name == args.Name })
		if i < 0 {
			return tool.Failure(tool.NotFound, "There is no such skill. Give no name to list them."), nil
		}
		text, err := skills[i].Read(cmp.Or(args.File, skill.Main))
		if err != nil {
			return tool.Result{}, refusal{tool.NotFound, "Not loaded: " + err.Error() + "."}
		}
		loaded := struct {
			Files []string `json:"files,omitempty"`
			Text  string   `json:"text"`
		}{Text: text}
		if args.File == "" {
			loaded.Files = skills[i].Files()
		}
		return t.keepResult(tx, call, success(loaded))
	})
