package learn

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"deputy/core/chat"
	"deputy/core/host"
	"deputy/core/identity"
	"deputy/core/model"
	"deputy/core/route"
	"deputy/core/tool"
	"deputy/memory"
	"deputy/storage"
	"deputy/storage/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const group, dm chat.Address = "slack:C1", "slack:D1"

// school is a node that learns, with a scripted model and a connection of its own to look at the database.
type school struct {
	*host.Host
	t    *testing.T
	conn *pgx.Conn
	keys int

	mu      sync.Mutex
	answer  func(prompt string) string
	prompts []string
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSchool(t *testing.T) *school {
	t.Parallel()
	url := pgtest.URL(t)
	store, err := storage.Open(t.Context(), url)
	check(t, err)
	store.Keys().Use(t.TempDir(), nil)
	s := &school{t: t}
	s.conn, err = pgx.Connect(t.Context(), url)
	check(t, err)
	tools, err := tool.NewCatalog(nil)
	check(t, err)
	s.Host = host.New(store, &host.Setup{Timezone: time.UTC, Tools: tools, Models: route.New([]*route.Model{{Name: "default", Model: s}})})
	s.do(func(tx *storage.Tx) error {
		return tx.Declare(storage.Declaration{
			People:   map[string]storage.DeclaredPerson{"ana": {Accounts: []chat.Account{"slack:ana"}}, "ben": {Accounts: []chat.Account{"slack:ben"}}},
			Bots:     map[string]storage.DeclaredBot{"ops": {Model: "default", LearnAfter: time.Microsecond}},
			Channels: map[chat.Address]storage.DeclaredChannel{group: {Bot: "ops"}, dm: {Bot: "ops"}}, DefaultBot: "ops",
		}, time.Now())
	})
	check(t, identity.Start(t.Context(), store.Keys(), slices.Values([]*storage.Store{store})))
	node, err := store.Join(t.Context(), store.Service(map[storage.LaneKind]storage.Worker{storage.LearnLane: Worker(s.Host)}))
	check(t, err)
	t.Cleanup(func() {
		node.Close()
		_, _ = store.Close(), s.conn.Close(context.Background())
	})
	return s
}

func (s *school) Complete(_ context.Context, r model.Request) (model.Response, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.prompts = append(s.prompts, r.Messages[0].Parts[0].Text)
	return model.Response{Message: model.Text(model.Assistant, s.answer(r.Messages[0].Parts[0].Text))}, nil
}

func (s *school) do(work func(tx *storage.Tx) error) {
	s.t.Helper()
	check(s.t, s.Store.Do(s.t.Context(), work))
}

func (s *school) rows(query string) []string {
	s.t.Helper()
	rows, _ := s.conn.Query(s.t.Context(), query)
	texts, err := pgx.CollectRows(rows, pgx.RowTo[string])
	check(s.t, err)
	return texts
}

func (s *school) expect(query string, want ...string) {
	s.t.Helper()
	if got := s.rows(query); !slices.Equal(got, want) {
		s.t.Fatalf("%s\n got %q\nwant %q", query, got, want)
	}
}

const (
	facts    = `SELECT text FROM memories WHERE source = 'extracted' AND superseded_by = 0 ORDER BY id`
	episodes = `SELECT text FROM memories WHERE source = 'episode' ORDER BY id`
)

// begin stores a message with a run that waits.
func (s *school) begin(who string, in chat.Address, text string) (run *storage.Run) {
	s.keys++
	s.do(func(tx *storage.Tx) error {
		channel, err := tx.ChannelAt(in)
		check(s.t, err)
		seat, err := tx.SeatIn(channel.ID)
		check(s.t, err)
		person, err := tx.Person(chat.Account("slack:" + who))
		check(s.t, err)
		run = storage.NewRun(seat, person, storage.Target{Direct: in == dm}, storage.ByMessage)
		m := &storage.Message{Key: fmt.Sprint(s.keys), Kind: storage.Request, ConversationID: run.ConversationID, Account: person.Account, AuthorName: who, Text: text, Labels: run.Labels()}
		_, err = tx.AddMessage(m)
		check(s.t, err)
		run.MessageID, run.State = m.ID, storage.Waiting
		return tx.AddRun(run)
	})
	return run
}

func (s *school) finish(run *storage.Run, answer string) *storage.Run {
	s.do(func(tx *storage.Tx) error {
		tx.AddSteps(run.ID, 0, []storage.Step{{Message: model.Text(model.Tool, "raw output")}, {Message: model.Text(model.Assistant, answer)}})
		tx.Finish(run, storage.Done)
		return nil
	})
	return run
}

func (s *school) say(who string, in chat.Address, text string) *storage.Run {
	return s.finish(s.begin(who, in, text), "Noted.")
}

// learn works until nothing is left to do, and returns what the model was asked.
func (s *school) learn(answer string) []string {
	s.t.Helper()
	return s.learnWith(func(string) string { return answer })
}

func (s *school) learnWith(answer func(prompt string) string) []string {
	s.t.Helper()
	s.mu.Lock()
	s.answer, s.prompts = answer, nil
	s.mu.Unlock()
	ctx, cancel := context.WithTimeout(s.t.Context(), 45*time.Second)
	defer cancel()
	for len(s.rows(`SELECT '' FROM ended_runs UNION SELECT '' FROM lessons WHERE active_at IS NOT NULL`)) > 0 {
		check(s.t, tend(ctx, s.Host))
		storage.Pause(ctx, 10*time.Millisecond)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.prompts
}

// oneFact is the answer that finds one fact in these messages.
func oneFact(text, topic, messages string) string {
	return fmt.Sprintf(`{"facts": [{"text": %q, "topic": %q, "messages": [%s], "personal": true}]}`, text, topic, messages)
}

// forget forgets the channel's latest entry.
func (s *school) forget(run *storage.Run) {
	s.do(func(tx *storage.Tx) error {
		found, err := tx.Memories(run.Scope().Partition(), storage.MemoryFilter{})
		check(s.t, err)
		_, err = memory.Forget(tx, run.Scope().Partition(), found[0].ID)
		return err
	})
}
