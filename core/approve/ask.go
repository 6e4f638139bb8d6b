package approve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"deputy/core/chat"
	"deputy/core/gate"
	"deputy/core/host"
	"deputy/core/say"
	"deputy/core/tool"
	"deputy/storage"
)

// How long a card stays open unless its grant says otherwise.
const (
	askedByPerson = time.Hour
	begunByBot    = 24 * time.Hour
)

const maxCallsPerCard = 10

var errNotAdmitted = errors.New("the run is no longer admitted")

// Question is a call, with the arguments that the gate checked, and the gate's reason to ask about it.
type Question struct {
	Call    *storage.Call
	Verdict gate.Verdict
	// About takes the place of the verdict for a proposal, a loan or a task's question.
	About *storage.About
}

// Step is the questions that one step of a run raises.
type Step struct {
	Run       *storage.Run
	Questions []Question
	// Continues says that a model will get the results, and may make more calls.
	Continues bool
	// Outside is a source that the run will have read by then, if any.
	Outside string
}

// Draft is a card that is ready to open.
type Draft struct {
	// Step has only this card's questions.
	Step
	terms  storage.Card
	places []placement
	admin  bool
	// quiet is when the card is first shown and its life begins, or zero for at once.
	quiet time.Time
}

// Prepare puts a step's questions on as few cards as it can, and finds where those should go. Calls share a
// card if they need the same approvers and it has room to show them whole. It runs in no transaction.
func Prepare(ctx context.Context, h *host.Host, step Step) (drafts []*Draft, err error) {
	for _, q := range step.Questions {
		if q.About != nil {
			if drafts, err = prepareOwn(ctx, h, step, drafts, q); err != nil {
				return nil, err
			}
			continue
		}
		terms := storage.Card{NoSelfApproval: q.Verdict.NoSelfApproval, Approvals: max(q.Verdict.Approvals, 1)}
		i := slices.IndexFunc(drafts, func(d *Draft) bool {
			if d.terms.About != nil || d.terms.NoSelfApproval != terms.NoSelfApproval || d.terms.Approvals != terms.Approvals || len(d.Questions) == maxCallsPerCard {
				return false
			}
			whole, brief := showCalls(append(d.calls(), q.Call))
			return whole == brief
		})
		if i < 0 {
			a, err := audienceOf(ctx, h, step.Run, &terms)
			if err != nil {
				return nil, err
			}
			i, drafts = len(drafts), append(drafts, &Draft{Step: step, terms: terms, places: a.places(ctx), admin: a.admin, quiet: a.quiet})
			drafts[i].Questions = nil
		}
		drafts[i].Questions = append(drafts[i].Questions, q)
	}
	return drafts, nil
}

func (d *Draft) calls() (calls []*storage.Call) {
	for _, q := range d.Questions {
		calls = append(calls, q.Call)
	}
	return calls
}

// Open stores and shows the card, or refuses its calls if too few people may approve. The caller holds the run's lane.
func (d *Draft) Open(tx *storage.Tx, setup *host.Setup) error {
	card, run := d.terms, d.Run
	r := request{&card, run, d.calls()}
	if overtaken, err := r.overtaken(tx); overtaken || err != nil {
		return err
	}
	if card.About != nil && card.About.Question != nil {
		return r.ask(tx, *card.About.Question)
	}
	if len(d.places) == 0 && !card.IsLoan() {
		r.refuse(tx)
		return nil
	}
	authority, err := gate.AuthorityOf(tx, setup, run)
	if err != nil || authority == nil {
		return cmp.Or(err, errNotAdmitted)
	}
	if err := r.replace(tx); err != nil {
		return err
	}
	card.Kind, card.ChannelID, card.RunID, card.Tools = storage.ApprovalCard, run.ChannelID, run.ID, map[string]storage.Pin{}
	var lives []time.Duration
	for _, q := range d.Questions {
		if lives = append(lives, cmp.Or(q.Verdict.Expires, lifetime(run))); q.About == nil {
			card.Tools[q.Call.Tool] = q.Verdict.Pin()
		}
	}
	card.CreatedAt = cmp.Or(d.quiet, time.Now())
	card.ExpiresAt = card.CreatedAt.Add(slices.Min(lives))
	card.DueAt = cmp.Or(d.quiet, nextDue(&card, card.CreatedAt))
	offers := d.offers()
	d.describe(&card, authority, setup.Zone(authority.Person), offers)
	// A task is retried as a whole, and nobody would be waiting for the second run of a delegate or for a peer.
	if offers = append(offers, approve, deny); run.Trigger != storage.ByTask && !run.Delegated && run.ForPeer() == nil {
		offers = append(offers, askAgain)
	}
	if err := tx.AddCard(&card, run.LaneID, offers...); err != nil {
		return err
	}
	for _, call := range r.calls {
		call.State = storage.Asked
		tx.SaveCall(call)
		tx.PutOnCard(call, card.ID)
	}
	if unseen(&card) {
		return nil
	}
	if err := r.show(tx, d.places...); err != nil {
		return err
	}
	home, err := tx.ReplyTo(run)
	if err == nil && card.IsLoan() {
		tx.Send(home, say.Lang(run.Language).F("If I work in %s, I have asked there to borrow its memory. I will go on when someone there decides, or in an hour.", say.Code(card.About.Address)))
	} else if err == nil && d.places[0].to != home {
		tx.Send(home, say.Lang(run.Language).F("%s needs approval. I have asked the approvers directly, and will go on when one of them decides.", say.Code(r.tools())))
	}
	return err
}

func lifetime(run *storage.Run) time.Duration {
	if run.IsErrand() {
		return begunByBot
	}
	return askedByPerson
}

func (r request) refuse(tx *storage.Tx) {
	why := "This call needs approval, and there is nobody who may give it."
	if r.card.Approvals > 1 {
		why = fmt.Sprintf("This call needs approval by %d different people, and there are not that many who may give it.", r.card.Approvals)
	}
	for _, call := range r.calls {
		call.Finish(tool.Failure(tool.NotAllowed, why))
		tx.SaveCall(call)
	}
	r.audit(tx, nil, "too few approvers")
}

// describe words what the card says for good, and then what it says only while it is open.
func (d *Draft) describe(card *storage.Card, authority *gate.Authority, zone *time.Location, offers []storage.Choice) {
	lang, asker := say.Lang(d.Run.Language), authority.Person
	whole, brief := shown(card, d.calls())
	card.View = chat.Card{Details: brief}
	field := func(label, value string) {
		if value != "" {
			card.View.Fields = append(card.View.Fields, chat.Field{Label: label, Value: value})
		}
	}
	if whole != brief {
		field(lang.F("Arguments"), lang.F("Shortened here. They are attached whole, as %s.", attachmentName))
	}
	by := name(asker.Name) + " (" + name(string(asker.Account)) + ")"
	if peer := authority.Peer; peer != nil {
		by = lang.F("the peer %s, for %s, within the authority of %s", peer.Name, peer.Capability, by)
	}
	field(lang.F("Asked by"), by)
	field(lang.F("Bot"), asking(lang, authority))
	if !d.Run.Direct {
		field(lang.F("Channel"), name(authority.Seat.Channel.Title()))
	}
	field(lang.F("Why"), say.Clip(joinDistinct(d.Questions, " ", func(q Question) string { return q.why(lang) }), 300))
	source := joinDistinct(d.Questions, ", ", func(q Question) string { return q.Verdict.Tainted })
	if card.About != nil && !card.IsLoan() {
		source = d.Run.Outside
	}
	field(lang.F("Outside content"), say.Clip(say.Reveal(source), 200))
	card.Lasting = len(card.View.Fields)
	if card.Approvals > 1 {
		field(lang.F("Needs"), lang.F("Approval by %d different people.", card.Approvals))
	}
	field(lang.F("Expires"), say.Time(card.ExpiresAt, zone))
	if len(offers) > 0 {
		field(lang.F("Standing approval"), d.describeOffer(lang))
	}
}

// joinDistinct joins what word makes of the items, without blanks and repeats.
func joinDistinct[T any](items []T, separator string, word func(T) string) string {
	var words []string
	for _, item := range items {
		if w := word(item); w != "" && !slices.Contains(words, w) {
			words = append(words, w)
		}
	}
	return strings.Join(words, separator)
}

// replace withdraws the cards that a new one corrects: those of the same person's earlier requests in this
// conversation that use one of its tools. It does not count on the model to do so.
// A request that no model worded corrects only a card all of whose calls it makes again.
func (r request) replace(tx *storage.Tx) error {
	cards, err := tx.OpenCards(storage.CardFilter{Channel: r.run.ChannelID, Conversation: r.run.ConversationID, Requester: r.run.RequesterID})
	if err != nil {
		return err
	}
	for _, card := range cards {
		if card.RunID >= r.run.ID || !slices.ContainsFunc(r.calls, func(c *storage.Call) bool { return card.Tools[c.Tool] != storage.Pin{} }) {
			continue
		}
		old, err := load(tx, card)
		if err != nil {
			return err
		}
		dropsOne := slices.ContainsFunc(old.calls, func(was *storage.Call) bool {
			return !slices.ContainsFunc(r.calls, func(c *storage.Call) bool { return c.Tool == was.Tool && c.Arguments == was.Arguments })
		})
		if old.run.LaneID == r.run.LaneID && (r.run.Trigger == storage.ByMessage || !dropsOne) {
			if err := old.close(tx, storage.CardReplaced, nil); err != nil {
				return err
			}
		}
	}
	return nil
}
