package storage

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"deputy/core/chat"
)

func TestTrafficIsWhatACountWouldGive(t *testing.T) {
	s, _ := pair(t)
	now := time.Now()
	bounds := []time.Time{now.Add(-60 * time.Hour), now.Add(-36 * time.Hour), now.Add(-12 * time.Hour), now.Add(12 * time.Hour)}
	add := func(state, age string, n int) {
		execute(t, s, fmt.Sprintf(`INSERT INTO runs (workspace_id, lane_id, conversation_id, bot_id, channel_id, direct, thread, reply_to, trigger, message_id,
				requester_id, account, language, state, created_at, finished_at)
			SELECT 1, '', '', 1, 1, false, '', '', 'message', 0, 1, '', '', '%s', at, CASE WHEN '%[1]s' = 'done' THEN at + i * interval '1 ms' END
			FROM generate_series(1, %d) i, LATERAL (SELECT now() - interval '%s' AS at) a`, state, n, age))
	}
	agrees := func(when string) {
		t.Helper()
		for _, stored := range []string{"counted_at", "counted_at - interval '1 hour'"} {
			execute(t, s, `UPDATE traffic SET counted_at = `+stored)
			for i, got := range get(t, s, func(tx *Tx) ([]Traffic, error) { return tx.Traffic(bounds) }) {
				var want Traffic
				check(t, s.pool.QueryRowContext(t.Context(), `SELECT count(*), coalesce(extract(epoch FROM percentile_disc(0.5) WITHIN GROUP (ORDER BY finished_at - created_at)) * 1e9, 0)::bigint
					FROM runs WHERE finished_at IS NOT NULL AND created_at >= $1 AND created_at < $2`, bounds[i], bounds[i+1]).Scan(&want.Messages, &want.Median))
				if got != want {
					t.Fatalf("%s, day %d: %v, want %v", when, i, got, want)
				}
			}
		}
	}
	for i, age := range []string{"50 h", "30 h", "20 h", "2 h", "0 h"} {
		add("done", age, 3+i)
	}
	add("waiting", "25 h", 9)
	add("retrying", "3 h", 2)
	agrees("at first")
	if closed := count(t, s, `traffic WHERE through = until`); closed != 1 {
		t.Fatalf("%d days are closed, want the one with no open run", closed)
	}
	add("done", "1 min", 4)
	agrees("after a commit that came late")
	execute(t, s, `UPDATE runs SET state = 'done', finished_at = now() WHERE finished_at IS NULL`)
	agrees("after old runs ended")
	if count(t, s, `traffic WHERE through < until AND messages = 8`) != 1 {
		t.Fatal("today's earlier messages are not stored")
	}
	check(t, s.ExpireRuns(t.Context(), now.Add(-28*time.Hour)))
	agrees("after retention")
}

func TestSpendingTotalsFollowSpending(t *testing.T) {
	s, _ := pair(t)
	for round := range 3 {
		execute(t, s, fmt.Sprintf(`INSERT INTO reservations (id, workspace_id, node_id, day, bot_id, channel_id, person_id, model, tallies, held_in, held_tokens, held_cost,
				input, output, cost, settled)
			SELECT i, 1, 0, '2026-01-01'::date + i %% 2, 1 + i %% 3, 1 + i %% 5, 1 + i %% 7, 'm', '{}', '{}', 0, 0, i, 2 * i, 3 * i, true FROM generate_series(1, %d) i`, 20+10*round))
		if round < 2 {
			check(t, s.Do(t.Context(), func(tx *Tx) error { tx.Book(); return nil }))
		}
	}
	for only, condition := range map[Subject]string{
		{}: "true", {BotID: 2}: "bot_id = 2", {ChannelID: 3}: "channel_id = 3", {PersonID: 4}: "person_id = 4", {ChannelID: 3, PersonID: 3}: "channel_id = 3 AND person_id = 3",
	} {
		want := Spending{Name: "m"}
		check(t, s.pool.QueryRowContext(t.Context(), `SELECT sum(calls), sum(input), sum(output), sum(cost) FROM (SELECT bot_id, channel_id, person_id, calls, input, output, cost FROM spending
			UNION ALL SELECT bot_id, channel_id, person_id, 1, input, output, cost FROM reservations) s WHERE `+condition).Scan(&want.Calls, &want.Input, &want.Output, &want.Cost))
		got := get(t, s, func(tx *Tx) ([]Spending, error) { return tx.Spending("2026-01-01", "2026-01-31", PerModel, only) })
		if !slices.Equal(got, []Spending{want}) {
			t.Errorf("%s: %v, want %v", condition, got, want)
		}
	}
}

func TestPagesOfSeatsHoldEverySeatOnce(t *testing.T) {
	s, _ := pair(t)
	d := config("*")
	d.Bots["help"] = DeclaredBot{Holder: "ana"}
	d.Channels["telegram:*"] = DeclaredChannel{Bot: "help"}
	check(t, declare(t, s, d, time.Now()))
	execute(t, s, `INSERT INTO channels (workspace_id, address, name, enabled, disabled)
		SELECT 1, (ARRAY['slack', 'telegram', 'discord'])[1 + i % 3] || ':x' || i, 'Room' || i, CASE WHEN i % 4 = 0 THEN jsonb_build_object('bot', 1 + i / 4 % 2) END, i % 7 = 0
		FROM generate_series(10, 70) i`)
	execute(t, s, `INSERT INTO speakers SELECT 1, 'slack:U1', id, id % 5 = 0 FROM channels WHERE name <> ''`)
	execute(t, s, `INSERT INTO memory_partitions (workspace_id, bot_id, kind, key, entries) SELECT 1, 1, 'channel', id, id % 2 FROM channels`)
	direct := func(c *Channel) bool { return c.Name != "" && c.ID%5 == 0 }
	for _, test := range []struct {
		list func(*Tx, SeatFilter, int) ([]*Seat, error)
		f    SeatFilter
		want func(*Seat) bool
	}{
		{(*Tx).Seats, SeatFilter{}, func(*Seat) bool { return true }},
		{(*Tx).Seats, SeatFilter{Bot: 1}, func(s *Seat) bool { return s.Bot.ID == 1 }},
		{(*Tx).Seats, SeatFilter{Bot: 2}, func(s *Seat) bool { return s.Bot.ID == 2 }},
		{(*Tx).Seats, SeatFilter{Text: "ROOM2"}, func(s *Seat) bool { return strings.HasPrefix(s.Channel.Name, "Room2") }},
		{(*Tx).Seats, SeatFilter{Text: "ana"}, func(s *Seat) bool { return direct(s.Channel) }},
		{(*Tx).Seats, SeatFilter{Among: []ChannelID{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}}, func(s *Seat) bool { return s.Channel.ID <= 12 }},
		{(*Tx).RememberingGroups, SeatFilter{}, func(s *Seat) bool { return !direct(s.Channel) && s.Channel.ID%2 == 1 }},
	} {
		var got, want []chat.Address
		for _, c := range get(t, s, (*Tx).Channels) {
			if seat := get(t, s, func(tx *Tx) (*Seat, error) { return tx.Seat(&c) }); seat != nil && test.want(seat) {
				want = append(want, c.Address)
			}
		}
		for f, dms, more := test.f, false, true; more; {
			page := get(t, s, func(tx *Tx) ([]*Seat, error) { return test.list(tx, f, 3) })
			for _, seat := range page {
				if dms && !direct(seat.Channel) {
					t.Errorf("%+v: the group %s follows a DM", f, seat.Channel.Address)
				}
				got, f.After, dms = append(got, seat.Channel.Address), seat.Channel.ID, direct(seat.Channel)
			}
			more = len(page) == 3
		}
		if len(want) < 3 || !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Errorf("%+v: %v, want %v", test.f, got, want)
		}
	}
}
