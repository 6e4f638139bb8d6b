package view

import (
	"cmp"
	"encoding/json"
	"slices"

	"deputy/core/model"
	"deputy/core/ops"
	"deputy/core/run"
	"deputy/core/tool"
	"deputy/storage"
)

// Request is one of a run's requests to a model, as it is listed. Only an admin gets its ModelID.
type Request struct {
	storage.ModelRequest
	// Number counts from 1 within the run.
	Number int
}

// Sent is what a request held, as far as that is still stored and the actor may read it.
type Sent struct {
	Request
	Run storage.RunID
	// All lists the run's requests.
	All    []Request
	Masked bool
	// Preamble says why System and Tools are missing. If it is withheld, the tools still have their names.
	Preamble Absence
	System   string
	Tools    []model.ToolSpec
	Summary  *Passage
	History  []Passage
	// LeftOut counts the older exchanges that did not fit, and Dropped the run's own turns of calls.
	LeftOut, Dropped int
	// Own is nil for a check.
	Own *Passage
}

// Absence says why something that was sent is not shown. It is empty for what is.
type Absence string

// What is Gone was deleted, erased or has expired. What is Withheld is not the actor's to read.
const (
	Gone     Absence = "gone"
	Withheld Absence = "withheld"
)

// Passage is a stretch of a request's messages that has one source.
type Passage struct {
	Absence Absence
	// Run is the earlier run that it tells of, if any.
	Run      storage.RunID
	Messages []Message
	// Gist says that only the question and the answer had room.
	Gist bool
	// Changed says that what is stored no longer comes to what was sent.
	Changed bool
}

// Message is a turn as it was sent.
type Message struct {
	Role  model.Role
	Parts []Part
	// Opaque says that the provider's own data, such as reasoning, went with it. That is never shown.
	Opaque bool
}

// Part is a piece of a Message. Cut marks a result of which only the start was sent.
type Part struct {
	model.Part
	Cut bool
}

func (v View) requests(of *storage.Run) ([]Request, error) {
	stored, err := v.Tx.Requests(of)
	requests := make([]Request, len(stored))
	for i, request := range stored {
		if !v.Actor.Admin {
			request.ModelID = ""
		}
		requests[i] = Request{request, i + 1}
	}
	return requests, err
}

// Sent returns a request of a run whose transcript the actor may read.
//
// A request holds more than that transcript. The system prompt and the tools' definitions come from the config,
// and are for admins. An earlier exchange is for those who may follow its own run. A summary mixes everyone's,
// so it is for admins and for the person whose DM it sums up.
func (v View) Sent(id storage.RunID, number int) (*Sent, error) {
	r, err := v.Tx.Run(id)
	if err != nil || !v.ReadsRun(r) {
		return nil, cmp.Or(err, ops.ErrUnseen)
	}
	all, err := v.requests(r)
	if err != nil || number < 1 || number > len(all) {
		return nil, cmp.Or(err, ops.ErrUnseen)
	}
	sending, err := v.Tx.Sending(r, number-1)
	if err != nil {
		return nil, err
	}
	replay, layout := run.Replay{Sending: sending, Models: v.Host.Setup().Models}, sending.Layout
	s := &Sent{Request: all[number-1], Run: id, All: all, Masked: layout.Masked, LeftOut: layout.LeftOut, Dropped: layout.Own.Dropped}
	switch {
	case sending.Preamble == nil:
		s.Preamble = Gone
	case v.Actor.Admin:
		s.System, s.Tools = replay.System(), sending.Preamble.Tools
	default:
		s.Preamble = Withheld
		for _, offered := range sending.Preamble.Tools { // They were offered on the actor's own authority.
			s.Tools = append(s.Tools, model.ToolSpec{Name: offered.Name})
		}
	}
	if s.Check {
		return s, nil
	}
	if s.Summary, err = v.sentSummary(r, replay); err != nil {
		return nil, err
	}
	if s.History, err = v.sentHistory(replay); err != nil {
		return nil, err
	}
	steps, err := run.StepsToShow(v.Tx, id)
	s.Own = new(passage(replay.Own(steps)))
	return s, err
}

func (v View) sentSummary(r *storage.Run, replay run.Replay) (*Passage, error) {
	switch {
	case replay.Layout.Summary == nil:
		return nil, nil
	case !v.Actor.Admin && !r.Direct:
		return &Passage{Absence: Withheld}, nil
	}
	text, err := v.Tx.SummaryVersion(r, replay.Layout.Summary)
	if text == "" {
		return &Passage{Absence: Gone}, err
	}
	return new(passage(replay.Summary(text), true)), err
}

func (v View) sentHistory(replay run.Replay) (history []Passage, err error) {
	runs, err := v.Tx.PastRuns(replay.Layout.History)
	if err != nil {
		return nil, err
	}
	for _, told := range replay.Layout.History {
		p := Passage{Absence: Gone}
		// A run that borrowed is retold by its question alone, which holds nothing of the loan.
		if past := runs[told.Run]; past != nil && v.Follows(&past.Run) && v.Reads(past.ChannelID, past.Direct) {
			p = passage(replay.Exchange(told, past))
			p.Run, p.Gist = told.Run, told.Gist != 0
		} else if past != nil {
			p.Absence = Withheld
		}
		history = append(history, p)
	}
	// One note stands for a stretch of what is withheld, and so does not count it.
	return slices.CompactFunc(history, func(a, b Passage) bool { return a.Absence == Withheld && b.Absence == Withheld }), nil
}

func passage(messages []model.Message, exact bool) Passage {
	if len(messages) == 0 {
		return Passage{Absence: Gone}
	}
	p := Passage{Changed: !exact}
	for _, message := range messages {
		shown := Message{Role: message.Role, Opaque: len(message.Opaque) > 0}
		for _, part := range message.Parts {
			var result tool.Result
			cut := part.Result != nil && json.Unmarshal([]byte(part.Result.Content), &result) == nil && result.Cut
			shown.Parts = append(shown.Parts, Part{part, cut})
		}
		p.Messages = append(p.Messages, shown)
	}
	return p
}
