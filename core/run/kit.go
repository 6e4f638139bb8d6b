package run

import (
	"maps"
	"slices"

	"deputy/core/gate"
	"deputy/core/host"
	"deputy/core/tool"
	"deputy/core/toolbox"
	"deputy/policy"
	"deputy/storage"
)

// situation is all that decides which of the bot's own tools a run has.
type situation struct {
	// errand says that no message began the run, and task that it is an attempt at a task.
	errand, task bool
	// bounded says that it is held to another run's authority, and narrowed that it has a parent or layers of its own.
	bounded, narrowed bool
	// peer says that it works for a peer, and peerRecalls that the capability includes memory.
	peer, peerRecalls bool
	// These say that there is a skill, a stronger model, an open task and a waiting request.
	skills, stronger, tasks, waiting bool
}

func (t *turn) situation() situation {
	s := situation{
		errand: t.IsErrand(), task: t.Trigger == storage.ByTask, bounded: t.WithinID != 0, narrowed: t.ParentID != 0 || len(t.Layers) > 0,
		stronger: t.mayEscalate(), tasks: t.HasTasks, waiting: t.OthersWaiting,
	}
	if a, setup := t.authority, t.host.Setup(); a != nil {
		s.skills, s.peer = len(setup.Skills[a.Seat.Bot.Name]) > 0, a.Peer != nil
		s.peerRecalls = s.peer && setup.Capabilities[a.Peer.Capability].Memory
	}
	return s
}

func (s situation) recalls() bool { return !s.peer || s.peerRecalls }

// kitItem says whether a run has an own tool, and whether it is then offered in every request.
type kitItem struct {
	*ownTool
	has, offered bool
}

// spareTools are offered if there is room, and otherwise left to find_tools.
var spareTools = []*ownTool{calculate, clock, whoami}

// kit is the one list of which own tools a run has, in the order that they are offered.
func (s situation) kit() []kitItem {
	// What a run notes or plans would outlast the chain that bounds it. For a peer, nothing acts unapproved or tells of the channel.
	free := !s.bounded && !s.peer
	return []kitItem{
		{remember, free, true},
		{recall, s.recalls(), true},
		{forget, free, true},
		{readMore, true, true},
		{sendFile, !s.peer, true},
		{scheduleTool, !s.errand && !s.narrowed, true}, // A timer carries its person's whole authority.
		{useSkill, true, s.skills},
		{escalate, true, s.stronger},
		// These carry out what a person has just said.
		{planTool, !s.errand, true},
		{steerTool, !s.errand, s.tasks},
		{withdraw, !s.errand, s.waiting},

		{setPlanTool, s.task && free, true},
		{stepTool, s.task && free, true},
		{askTool, s.task && free, true},

		{calculate, true, false},
		{clock, true, false},
		{whoami, !s.peer, false},
		{ownTools[findToolsName], true, false}, // By name, since it searches this very list.
	}
}

// box holds the own tools of the situation beside the granted ones.
func (s situation) box(granted []*tool.Tool, chain policy.Chain, habits []string) toolbox.Box {
	box := toolbox.Box{Granted: granted, Search: ownTools[findToolsName].Tool, Chain: chain, Habits: habits}
	for _, item := range s.kit() {
		if item.has && item.offered {
			box.Core = append(box.Core, item.Tool)
		} else if item.has && slices.Contains(spareTools, item.ownTool) {
			box.Spare = append(box.Spare, item.Tool)
		}
	}
	return box
}

func (t *turn) box() toolbox.Box { return t.situation().box(t.tools, t.authority.Chain, t.habits) }

// ownTool returns nil unless the run has an own tool of that name.
func (t *turn) ownTool(name string) *ownTool {
	for _, item := range t.situation().kit() {
		if item.has && item.Name == name {
			return item.ownTool
		}
	}
	return nil
}

// Toolbox returns the tools that a new conversation would start with. It needs no models in the host's setup.
func Toolbox(tx *storage.Tx, h *host.Host, authority *gate.Authority) (toolbox.Box, error) {
	seat, setup := authority.Seat, h.Setup()
	s := situation{skills: len(setup.Skills[seat.Bot.Name]) > 0, stronger: seat.Bot.EscalateTo != "" && seat.Bot.EscalateTo != seat.Channel.Model}
	habits, err := tx.Habits(seat.Scope(), storage.AfterAllRuns, seat.LocalOnly)
	return s.box(callable(setup.Tools, authority.Chain), authority.Chain, habits), err
}

// NewShelf returns a shelf that knows the bot's own tools.
func NewShelf() *toolbox.Shelf { return &toolbox.Shelf{Spare: situation{}.box(nil, nil, nil).Spare} }

// OwnToolNames lists the tools that a bot has without a grant.
func OwnToolNames() []string { return slices.Sorted(maps.Keys(ownTools)) }
