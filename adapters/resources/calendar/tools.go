package calendar

import (
	"github.com/google/jsonschema-go/jsonschema"

	"deputy/core/tool"
	"deputy/policy"
)

const maxAttendees = 50

type properties = map[string]*jsonschema.Schema

func object(members properties, required ...string) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "object", Properties: members, Required: required}
}

func text(description string) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "string", Description: description}
}

// Tools declares list and free_busy, and for CalDAV the changes. Only create is not risky:
// it has no attendees, so the server tells nobody.
func (r *Resource) Tools() []tool.Spec {
	when := "2027-03-01T09:00 (" + r.options.Zone.String() + " time unless it has an offset), or a date"
	period := object(properties{"from": text(when), "to": text("Likewise; a date includes that day")}, "from", "to")
	specs := []tool.Spec{
		{Action: "list", Description: "List the calendar's events in a period.", Schema: period, Effect: policy.Read, Idempotent: true},
		{Action: "free_busy", Description: "The busy and free times of the calendar in a period.", Schema: period, Effect: policy.Read, Idempotent: true},
	}
	if r.options.Feed {
		return specs
	}
	event := func() properties {
		return properties{
			"title": text(""), "start": text(when + " for all day"), "end": text("Likewise; for all day, the last day"),
			"location": text(""), "description": text(""), "repeat": text("An RRULE, such as FREQ=WEEKLY;BYDAY=MO;COUNT=8"),
		}
	}
	target := func() properties {
		return properties{
			"id": text("From list"), "title": text("As listed"), "occurrence": text("As listed, if the event recurs"),
			"series": {Type: "boolean", Description: "Act on all occurrences"},
		}
	}
	byID := map[string]policy.Kind{"id": policy.Text} // A standing approval is then for one event.
	invitation, move := event(), target()
	invitation["attendees"] = &jsonschema.Schema{Type: "array", Items: text(""), MinItems: new(1), MaxItems: new(maxAttendees), Description: "E-mail addresses"}
	move["start"], move["end"] = text("The new start of this event or occurrence: "+when), text("Default: the same length")
	specs = append(specs, tool.Spec{
		Action: "create", Description: "Add a calendar event, without attendees.",
		Schema: object(event(), "title", "start", "end"), Effect: policy.Write, Mute: true,
	}, tool.Spec{
		Action: "move", Description: "Reschedule a calendar event. Attendees may be notified.",
		Schema: object(move, "id", "title", "start"), Effect: policy.Risky, Mute: true, Kinds: byID,
	}, tool.Spec{
		Action: "cancel", Description: "Delete a calendar event. Attendees may be notified.",
		Schema: object(target(), "id", "title"), Effect: policy.Risky, Mute: true, Kinds: byID,
	})
	if r.options.Email != "" {
		specs = append(specs, tool.Spec{
			Action: "invite", Description: "Schedule a meeting: add a calendar event and invite attendees.",
			Schema: object(invitation, "title", "start", "end", "attendees"), Effect: policy.Risky, Mute: true,
			Kinds: map[string]policy.Kind{"attendees": policy.Address},
		})
	}
	return specs
}
