package storage

import (
	"strings"

	"github.com/jackc/pgx/v5"

	"deputy/policy"
)

// Grouping is what spending is added up by.
type Grouping string

// The groupings.
const (
	PerBot     Grouping = "bot"
	PerChannel Grouping = "channel"
	PerPerson  Grouping = "person"
	PerModel   Grouping = "model"
	PerDay     Grouping = "day"
)

// Spending is what one bot, channel, person, model or day has used. Housekeeping is the person with no name.
type Spending struct {
	Name   string       `json:"name"`
	Calls  int64        `json:"calls"`
	Input  int64        `json:"input_tokens"`
	Output int64        `json:"output_tokens"`
	Cost   policy.Money `json:"cost_millionths"`
}

// Spending adds up the days from first to last, largest first. The ids that are set in only narrow it.
func (tx *Tx) Spending(first, last string, by Grouping, only Subject) (all []Spending, err error) {
	const columns = `workspace_id, day, bot_id, channel_id, person_id, model`
	booked := `SELECT ` + columns + `, calls, input, output, cost FROM spending`
	switch {
	case only.ChannelID != 0:
		booked += ` WHERE channel_id = $6`
	case only.PersonID != 0:
		booked += ` WHERE person_id = $7`
	case by != PerChannel && by != PerPerson:
		booked = `SELECT workspace_id, day, bot_id, 0::bigint channel_id, 0::bigint person_id, model, calls, input, output, cost FROM spending_totals`
	}
	tx.query(`SELECT CASE $4 WHEN 'bot' THEN (SELECT name FROM bots WHERE id = g.id)
			WHEN 'channel' THEN coalesce((SELECT coalesce(nullif(name, ''), address) FROM channels WHERE id = g.id), '')
			WHEN 'person' THEN coalesce((SELECT coalesce(nullif(name, ''), '#' || id) FROM people WHERE id = g.id), '') ELSE label END, calls, input, output, cost
		FROM (SELECT CASE $4::text WHEN 'bot' THEN bot_id WHEN 'channel' THEN channel_id WHEN 'person' THEN person_id END id,
				CASE $4 WHEN 'model' THEN model WHEN 'day' THEN to_char(day, 'YYYY-MM-DD') END "label",
				sum(calls)::bigint calls, sum(input)::bigint "input", sum(output)::bigint "output", sum(cost)::bigint "cost"
			FROM (`+booked+`
				UNION ALL SELECT `+columns+`, 1, input, output, cost FROM reservations WHERE settled AND input + output > 0) s
			WHERE workspace_id = $1 AND day BETWEEN $2::text::date AND $3::text::date
				AND $5::bigint IN (0, bot_id) AND $6::bigint IN (0, channel_id) AND $7::bigint IN (0, person_id) GROUP BY 1, 2) g
		ORDER BY CASE $4 WHEN 'day' THEN label END, cost DESC, input + output DESC, 1`,
		tx.store.workspace, first, last, by, only.BotID, only.ChannelID, only.PersonID).Query(func(rows pgx.Rows) (err error) {
		all, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Spending])
		return err
	})
	err = tx.Flush()
	return all, err
}

// PersonName returns what a person is called.
func (tx *Tx) PersonName(id PersonID) (name string, err error) {
	tx.query(`SELECT coalesce((SELECT name FROM people WHERE id = $1), '')`, id).QueryRow(into(&name))
	err = tx.Flush()
	return name, err
}

type personalBudgets struct{}

// BudgetOf returns a person's own budget, which most do not have.
func (tx *Tx) BudgetOf(id PersonID) (policy.Budget, error) {
	budgets, err := cached(tx, personalBudgets{}, func() (*map[PersonID]policy.Budget, error) {
		var all map[PersonID]policy.Budget
		tx.query(`SELECT coalesce(jsonb_object_agg(id, budget), '{}') FROM people WHERE workspace_id = $1 AND budget <> '{}'`, tx.store.workspace).QueryRow(into(&all))
		return &all, tx.Flush()
	})
	return (*budgets)[id], err
}

// Sharing says whether several people may use a bot, and whether it serves several channels.
type Sharing struct{ People, Channels bool }

type sharingOf BotID

// Sharing goes by who may use the bot and not by who has, since the first of the day could else take it all.
func (tx *Tx) Sharing(bot BotID) (*Sharing, error) {
	return cached(tx, sharingOf(bot), func() (*Sharing, error) {
		known, err := tx.People()
		if err != nil {
			return nil, err
		}
		var served []Channel
		err = tx.read().Where("workspace_id = ? AND NOT disabled AND "+servedBy+" = ?::bigint::text", tx.store.workspace, bot).
			Order("direct, address").Limit(100).Find(&served).Error
		sharing, users := &Sharing{Channels: len(served) > 1}, map[PersonID]bool{}
		for _, c := range served {
			settings := c.Declared
			if settings == nil {
				settings = c.Enabled
			}
			sharing.Channels = sharing.Channels || strings.HasSuffix(string(c.Address), ":*")
			sharing.People = sharing.People || settings.Members != nil && settings.Members.Everyone
			for _, p := range known {
				if settings.Admits(&p) {
					users[p.ID] = true
				}
			}
		}
		sharing.People = sharing.People || len(users) > 1
		return sharing, err
	})
}
