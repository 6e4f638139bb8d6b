package storage

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
)

// Erasee is someone whose data is to be erased, under all their ids, accounts and names.
type Erasee struct {
	People   []PersonID
	Accounts []string
	Names    []string
	// Declared says that the config names them, and Known that it ever did or that they were paired.
	Declared, Known bool
	// channels are those in which they have spoken or left a note.
	channels []ChannelID
	// Linked are the accounts that share their profile by a link. An erasure only ends the link.
	Linked []string
}

// Erasees returns everyone who has that account or name. A stranger is found by their account alone.
func (tx *Tx) Erasees(typed string) ([]*Erasee, error) {
	var found []*Erasee
	// Someone who has left the config holds no account any more, and is tied to theirs by their runs.
	const held = `held AS (SELECT id, account FROM account_holders WHERE workspace_id = $1
		UNION SELECT requester_id, account FROM runs WHERE workspace_id = $1 AND account <> ''
			AND requester_id NOT IN (SELECT id FROM account_holders WHERE workspace_id = $1))`
	tx.query(`WITH `+held+`
		SELECT ARRAY[id], ARRAY(SELECT account FROM held WHERE id = p.id ORDER BY 1) FROM people p WHERE workspace_id = $1
			AND (id = (SELECT id FROM account_holders WHERE workspace_id = $1 AND account = $2)
				OR strpos($2, ':') = 0 AND lower(name) = lower($2) AND (declared OR id IN (SELECT id FROM held)))
		UNION ALL SELECT '{}', ARRAY[$2] WHERE $2 <> '' AND NOT EXISTS (SELECT FROM account_holders WHERE workspace_id = $1 AND account = $2)
			AND (EXISTS (SELECT FROM messages WHERE workspace_id = $1 AND (account = $2 OR strpos(extras::text, '"outside":"' || $2 || '"') > 0))
				OR EXISTS (SELECT FROM held WHERE account = $2) OR EXISTS (SELECT FROM knocks WHERE workspace_id = $1 AND account = $2))`, tx.store.workspace, typed).
		Query(func(rows pgx.Rows) (err error) {
			found, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (*Erasee, error) {
				e := &Erasee{}
				return e, row.Scan(&e.People, &e.Accounts)
			})
			return err
		})
	if err := tx.Flush(); err != nil {
		return nil, err
	}
	for _, e := range found {
		tx.query(`WITH `+held+`, them AS (SELECT * FROM people WHERE id = ANY ($3) OR id IN (SELECT id FROM held WHERE account = ANY ($2))
				OR id IN (SELECT person_id FROM accounts WHERE workspace_id = $1 AND account = ANY ($2))),
			said AS (SELECT author_name, channel_id FROM messages WHERE workspace_id = $1 AND (account = ANY ($2) OR author_id IN (SELECT id FROM them))
				UNION SELECT '', channel_id FROM runs WHERE workspace_id = $1 AND requester_id IN (SELECT id FROM them)
				UNION SELECT '', channel_id FROM memories WHERE workspace_id = $1 AND author_id IN (SELECT id FROM them))
			SELECT ARRAY(SELECT DISTINCT id FROM them), ARRAY(SELECT DISTINCT channel_id FROM said),
				ARRAY(SELECT name FROM them UNION SELECT author_name FROM said UNION SELECT name FROM knocks WHERE workspace_id = $1 AND account = ANY ($2)),
				EXISTS (SELECT FROM accounts WHERE declared_person_id IN (SELECT id FROM them)),
				EXISTS (SELECT FROM them WHERE declared) OR EXISTS (SELECT FROM accounts WHERE workspace_id = $1 AND account = ANY ($2) AND standing IN ('paired', 'owner')),
				ARRAY(SELECT DISTINCT account FROM account_holders WHERE workspace_id = $1 AND account <> ALL ($2) AND id IN (`+linked("ANY (ARRAY(SELECT id FROM them))")+`) ORDER BY 1)`,
			tx.store.workspace, e.Accounts, e.People).QueryRow(into(&e.People, &e.channels, &e.Names, &e.Declared, &e.Known, &e.Linked))
	}
	err := tx.Flush()
	for _, e := range found {
		e.Names = slices.DeleteFunc(e.Names, func(name string) bool { return utf8.RuneCountInString(name) < 2 })
	}
	return found, err
}

// args are the named arguments of the statements that find and erase.
func (e *Erasee) args(tx *Tx) pgx.NamedArgs {
	return pgx.NamedArgs{
		"workspace": tx.store.workspace, "people": e.People, "accounts": e.Accounts, "channels": e.channels, "known": e.Known,
		"by_account": wordPattern(e.Accounts), "by_name": wordPattern(e.Names),
	}
}

// naming is the condition that text in a channel holds one of the person's accounts or names.
// A guest's name counts only where they have been, since they can call themselves anything.
func naming(text, channel string) string {
	text = `(` + text + `) COLLATE "C"`
	return `(` + text + ` ~ @by_account OR (@known OR ` + channel + ` = ANY (@channels)) AND ` + text + ` ~* @by_name)`
}

// wordPattern is a Postgres expression that finds any of the words, in plain text or in JSON strings but not as their keys.
func wordPattern(words []string) string {
	plain := func(r rune) bool { return r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r)) }
	var choices []string
	for _, word := range words {
		var choice strings.Builder
		letters := []rune(word)
		if !slices.ContainsFunc(letters, func(r rune) bool { return plain(r) || r >= utf8.RuneSelf }) {
			continue
		}
		if plain(letters[0]) {
			choice.WriteString(`(?:\m|\\[nrt])`)
		}
		for _, r := range letters {
			if strings.ContainsRune(`"\<>&[]:`, r) { // JSON escapes these, or a prompt replaces them.
				choice.WriteString(`(?:\\u00..|\\*[^[:alnum:]])`)
			} else {
				choice.WriteString(regexp.QuoteMeta(string(r)))
			}
		}
		if plain(letters[len(letters)-1]) {
			choice.WriteString(`\M`)
		}
		choices = append(choices, choice.String())
	}
	const nothing = `\m\M`
	return `(?:` + cmp.Or(strings.Join(choices, "|"), nothing) + `)(?!\\?":|","parts")`
}

// RunsAbout returns the runs that are the person's, or that overheard, quoted or named them,
// by lane, and keeps those that are open from committing until this transaction has.
func (tx *Tx) RunsAbout(e *Erasee) (runs []Run, err error) {
	var ids []RunID
	tx.query(`SELECT ARRAY(SELECT id FROM runs r WHERE workspace_id = @workspace AND (requester_id = ANY (@people) OR account = ANY (@accounts)
		OR (channel_id, thread) IN `+theirCopies+` OR message_id IN (SELECT id FROM messages WHERE workspace_id = @workspace
			AND ((channel_id, platform_id) IN `+theirCopies+` OR `+quotesTheirCopy+`))
		OR EXISTS (SELECT FROM messages WHERE id = r.message_id AND `+naming(`concat(text, ' ', extras)`, "r.channel_id")+`)
		OR EXISTS (SELECT FROM steps WHERE run_id = r.id AND `+naming(`concat(briefing, ' ', message, ' ', outside, ' ', notes, ' ', `+stepNotes+`)`, "r.channel_id")+`)
		OR EXISTS (SELECT FROM calls WHERE run_id = r.id AND `+naming(`concat(arguments, ' ', result)`, "r.channel_id")+`)
		OR EXISTS (SELECT FROM tasks WHERE run_id = r.id AND `+naming(`concat(goal, ' ', plan, ' ', notes)`, "r.channel_id")+`)
		OR EXISTS (SELECT FROM blobs WHERE run_id = r.id AND media_type NOT LIKE 'image/%' AND `+naming(`encode(data, 'escape')`, "r.channel_id")+`)))`,
		e.args(tx)).QueryRow(into(&ids))
	if err := tx.Flush(); err != nil {
		return nil, err
	}
	if ids, err = tx.withSubscribers(ids); err != nil {
		return nil, err
	}
	tx.exec(`SELECT FROM lanes WHERE id IN (SELECT lane_id FROM runs WHERE id = ANY ($1)) ORDER BY id FOR UPDATE`, ids)
	err = tx.read().Raw(`SELECT * FROM runs WHERE id = ANY ($1) ORDER BY lane_id, id`, ids).Scan(&runs).Error
	return runs, err
}
