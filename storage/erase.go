package storage

import (
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"deputy/core/chat"
)

// Erased counts what an erasure removed.
type Erased struct {
	Messages, Quotes, Steps, Calls, Cards, Standing, Blobs, Outbox, Summaries, Notes, Knocks, Names int64
	// Audit lists the audit rows whose payloads were wiped.
	Audit []int64
}

// Erase removes what a person said and what was learned about them. about is RunsAbout them, all ended by now.
// Their cards are redrawn as blank. The counts are complete when it returns.
func (tx *Tx) Erase(e *Erasee, about []Run, blank chat.Card) (*Erased, error) {
	args, gone := e.args(tx), &Erased{}
	tx.lockLearning("pg_advisory_xact_lock")
	ids := make([]RunID, len(about))
	for i, run := range about {
		ids[i] = run.ID
	}
	args["about"], args["view"], args["card"] = ids, blank, Content{Card: &blank}

	// Any later run of a conversation had their words in its history, and may have repeated them.
	var runs []RunID
	var conversations []string
	var channels []ChannelID
	tx.query(`WITH heard AS (SELECT conversation_id, channel_id, min(created_at) AS since FROM (
				SELECT conversation_id, channel_id, created_at FROM runs WHERE id = ANY (@about)
				UNION ALL SELECT conversation_id, channel_id, created_at FROM messages WHERE workspace_id = @workspace AND kind = 'overheard' AND `+theirs+`) t GROUP BY 1, 2)
		SELECT ARRAY(SELECT id FROM runs JOIN heard USING (conversation_id) WHERE finished_at >= since UNION SELECT unnest(@about::bigint[])),
			ARRAY(SELECT conversation_id FROM heard), ARRAY(SELECT channel_id FROM heard UNION SELECT unnest(@channels::bigint[]))`, args).
		QueryRow(into(&runs, &conversations, &channels))
	if err := tx.changeDirectory(); err != nil {
		return nil, err
	}
	if _, err := tx.LockChain(); err != nil {
		return nil, err
	}
	runs, err := tx.withDelegates(runs)
	if err != nil {
		return nil, err
	}
	args["runs"], args["conversations"], args["heard_in"] = runs, conversations, channels

	const (
		cards    = `(SELECT id FROM cards WHERE run_id = ANY (@runs))`
		isCard   = `starts_with(content::text, '{"card":')`
		sentHere = `(SELECT channel_id FROM channel_aliases WHERE workspace_id = @workspace AND address = outbox.address)`
	)
	ours := atWorkspace.Replace(outboxOfWorkspace)
	theirSummary := `conversation_id = ANY (@conversations) OR ` + atWorkspace.Replace(summaryOfWorkspace) + ` AND ` + naming("text", `split_part(conversation_id, '/', 2)::bigint`)
	for _, step := range []struct {
		count     *int64
		statement string
	}{
		// A card's rows stay, so that an edit which is still to be sent takes its buttons away.
		{&gone.Outbox, `DELETE FROM outbox WHERE card_id IN ` + cards + ` AND (NOT ` + isCard + ` OR state = 'pending' AND replaces = 0)`},
		{&gone.Outbox, `DELETE FROM outbox WHERE state = 'pending' AND card_id = 0 AND ` + ours + ` AND (` + naming(`content::text`, sentHere) + `
			OR (` + sentHere + `, reply_to) IN (SELECT channel_id, reply_to FROM runs WHERE id = ANY (@about) UNION SELECT channel_id, platform_id FROM messages WHERE workspace_id = @workspace AND ` + theirs + `))`},
		{&gone.Outbox, `UPDATE outbox SET content = CASE WHEN ` + isCard + ` THEN @card::json ELSE '{}' END, error = ''
			WHERE content::text NOT IN ('{}', @card::json::text) AND (card_id IN ` + cards + `
				OR state <> 'pending' AND ` + ours + ` AND (` + sentHere + ` = ANY (@heard_in) OR ` + naming(`content::text`, sentHere) + `))`},
		{nil, `DELETE FROM buttons WHERE card_id IN ` + cards},
		{nil, `DELETE FROM votes WHERE card_id IN ` + cards + ` OR account = ANY (@accounts) AND card_id IN (SELECT id FROM cards WHERE workspace_id = @workspace)`},
		{&gone.Cards, `UPDATE cards SET view = @view::json, decided_by = '', note = '' WHERE run_id = ANY (@runs) AND view::text <> @view::json::text`},
		{&gone.Names, `UPDATE cards SET decided_by = 'someone', note = '' WHERE workspace_id = @workspace AND ` + naming(`decided_by || ' ' || note`, "channel_id")},
		{&gone.Standing, `DELETE FROM standing_approvals WHERE workspace_id = @workspace AND (card_id IN (SELECT id FROM cards WHERE run_id = ANY (@about))
			OR ` + naming(`account || ' ' || binding`, "channel_id") + `)`},
		{&gone.Messages, `UPDATE messages SET ` + blankMessage + `, outside = '' WHERE id IN (SELECT message_id FROM deliveries JOIN events ON id = event_id WHERE run_id = ANY (@runs))`},
		{nil, `DELETE FROM events WHERE run_id = ANY (@runs)`},
		{&gone.Steps, `DELETE FROM steps WHERE run_id = ANY (@runs)`},
		{&gone.Calls, `DELETE FROM calls WHERE run_id = ANY (@runs)`},
		{nil, `DELETE FROM tasks WHERE lane_id IN (SELECT lane_id FROM runs WHERE id = ANY (@runs) AND trigger = 'task')`},
		{&gone.Blobs, `DELETE FROM blobs WHERE run_id = ANY (@runs)`},
		{&gone.Summaries, `DELETE FROM summaries WHERE ` + theirSummary},
		{nil, `DELETE FROM summary_versions WHERE ` + theirSummary},
		{nil, `DELETE FROM requests WHERE run_id = ANY (@runs)`},
		{nil, `DELETE FROM preambles WHERE workspace_id = @workspace AND (run_id = ANY (@runs) OR ` + naming(`content::text`, "0") + `)`},
		{&gone.Notes, `DELETE FROM memories WHERE workspace_id = @workspace AND (author_id = ANY (@people) OR ` + naming(`concat_ws(' ', text, topic, outside, CASE WHEN author_id = 0 THEN author_name END)`, "channel_id") + `
			OR partition_id IN (SELECT id FROM memory_partitions WHERE kind = 'person' AND key = ANY (@people::bigint[]::text[]))
			OR message_ids && ARRAY(SELECT message_id FROM runs WHERE id = ANY (@runs) UNION SELECT id FROM messages WHERE workspace_id = @workspace AND ` + theirs + `))`},
		{&gone.Messages, `UPDATE messages SET ` + blankMessage + `, author_id = 0, outside = '' WHERE workspace_id = @workspace AND (` + theirs + ` OR ` + naming("text", "channel_id") + `)`},
		{&gone.Quotes, `UPDATE messages SET extras = NULL WHERE workspace_id = @workspace AND (` + naming(`extras::text`, "channel_id") + `
			OR conversation_id = ANY (@conversations) AND strpos(extras::text, '"own":true') > 0 OR extras IS NOT NULL AND ` + quotesTheirCopy + `)`},
		{nil, `UPDATE runs SET account = CASE WHEN account = ANY (@accounts) THEN '' ELSE account END,
			outside = CASE WHEN outside <> '' THEN 'erased content' ELSE '' END WHERE id = ANY (@runs)`},
		// A model wrote what a delegate was asked and passed. An empty layer permits nothing.
		{nil, `WITH delegates AS (UPDATE runs SET layers = '[{"name":"erased"}]' WHERE id = ANY (@runs) AND delegated RETURNING message_id)
			UPDATE messages SET ` + blankMessage + ` WHERE id IN (SELECT message_id FROM delegates)`},
		{nil, `UPDATE conversations SET caller = '' WHERE workspace_id = @workspace AND caller = ANY (@accounts)`},
		{nil, eraseNotices()},
		{nil, eraseRooms()},
		{nil, `DELETE FROM sources WHERE workspace_id = @workspace AND account = ANY (@accounts)`},
		{nil, `DELETE FROM timers WHERE workspace_id = @workspace AND name = '' AND (person_id = ANY (@people) OR account = ANY (@accounts) OR ` + naming(`text || ' ' || outside`, "channel_id") + `)`},
		{nil, `DELETE FROM console_keys WHERE person_id = ANY (@people)`},
		// That a channel is a DM must outlast its person, since it keeps admins out.
		{nil, `WITH gone AS (DELETE FROM speakers WHERE workspace_id = @workspace AND account = ANY (@accounts) RETURNING *)
			INSERT INTO speakers SELECT workspace_id, '', channel_id, true FROM gone WHERE direct ON CONFLICT DO NOTHING`},
		{nil, `DELETE FROM links WHERE person_id = ANY (@people)`},
		{nil, `DELETE FROM link_codes WHERE person_id = ANY (@people)`},
		{nil, `DELETE FROM memory_tombstones WHERE partition_id IN (SELECT id FROM memory_partitions WHERE kind = 'person' AND key = ANY (@people::bigint[]::text[]))`},
		{&gone.Knocks, `DELETE FROM knocks WHERE workspace_id = @workspace AND account = ANY (@accounts)`},
		{&gone.Names, `UPDATE channels SET name = '' WHERE workspace_id = @workspace AND ` + naming("name", "id")},
		{&gone.Names, `UPDATE people SET name = 'erased-' || id, timezone = '', language = '' WHERE id = ANY (@people) AND name <> 'erased-' || id
			AND NOT EXISTS (SELECT FROM accounts WHERE declared_person_id = people.id)`},
	} {
		tx.exec(step.statement, args).Exec(func(tag pgconn.CommandTag) error {
			if step.count != nil {
				*step.count += tag.RowsAffected()
			}
			return nil
		})
	}
	// Names are looked for only in free text, so that being called "auto" wipes no verdicts.
	tx.exec(`WITH wiped AS (UPDATE audit SET payload = NULL, salt = NULL WHERE workspace_id = @workspace AND payload IS NOT NULL AND kind <> 'erasure'
			AND (person_id = ANY (@people) OR requester_id = ANY (@people) OR run_id = ANY (@about) OR `+
		naming(`regexp_replace(payload::text, '"(tool|verdict|layer|outcome)":"[^"]*"', '', 'g')`, "channel_id")+`) RETURNING id)
		SELECT ARRAY(SELECT id FROM wiped ORDER BY id)`, args).QueryRow(into(&gone.Audit))
	return gone, tx.Flush()
}

// theirs is the condition that the person wrote a message, even if someone else passed it on in the console.
const theirs = `(author_id = ANY (@people) OR account = ANY (@accounts) OR (channel_id, platform_id) IN ` + theirCopies + `)`

var atWorkspace = strings.NewReplacer("$1", "@workspace")
