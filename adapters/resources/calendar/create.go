package calendar

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/emersion/go-ical"

	"deputy/core/tool"
)

// receipt confirms a change, with the times as they were understood.
type receipt struct {
	ID string `json:"id"`
	times
}

func (s *session) create(ctx context.Context) (any, error) {
	var args struct {
		Title, Start, End, Location, Description, Repeat string
		Attendees                                        []string
	}
	if err := s.call.Decode(&args); err != nil {
		return nil, err
	}
	during, err := s.parseSpan(args.Start, args.End, true)
	if err != nil {
		return nil, err
	}
	data, event, uid := ical.NewCalendar(), ical.NewComponent(ical.CompEvent), rand.Text()
	data.Props.SetText(ical.PropVersion, "2.0")
	data.Props.SetText(ical.PropProductID, "-//Deputy//EN")
	form := utc(during.start)
	if home := s.options.Zone; during.allDay {
		form = moment{zone: zoneOf(home), layout: dateLayout}
	} else if args.Repeat != "" && home != time.UTC { // A series keeps its local hour all year.
		form = moment{zone: zoneOf(home), layout: wallLayout, tzid: home.String()}
		data.Children = append(data.Children, describe(home, during.start))
	}
	data.Children = append(data.Children, event)
	schedule(event, form, during)
	utc(time.Now()).set(event, ical.PropDateTimeStamp)
	for name, text := range map[string]string{ical.PropUID: uid, ical.PropSummary: args.Title, ical.PropLocation: args.Location, ical.PropDescription: args.Description} {
		if text != "" {
			event.Props.SetText(name, strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text))
		}
	}
	if args.Repeat != "" {
		if err := repeat(event, args.Repeat, form.at(during.start)); err != nil {
			return nil, err
		}
	}
	for _, address := range args.Attendees {
		setValue(event, ical.PropOrganizer, "mailto:"+s.options.Email)
		event.Props.Add(&ical.Prop{Name: ical.PropAttendee, Value: "mailto:" + address,
			Params: ical.Params{ical.ParamParticipationStatus: {"NEEDS-ACTION"}, ical.ParamRSVP: {"TRUE"}}})
	}
	if err := s.connect(ctx); err != nil {
		return nil, err
	}
	return receipt{uid + ".ics", s.show(during)}, s.put(ctx, stored{series: &series{id: uid + ".ics"}, data: data})
}

// schedule sets a component's start and end, in a given form.
func schedule(c *ical.Component, form moment, during span) {
	form.at(during.start).set(c, ical.PropDateTimeStart)
	form.at(during.end).set(c, ical.PropDateTimeEnd)
	c.Props.Del(ical.PropDuration)
}

// repeat gives an event a rule, provided that its start is the rule's first occurrence: programs disagree about others.
func repeat(event *ical.Component, text string, start moment) error {
	text = strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(text)), "RRULE:")
	text, err := shiftRule(text, start, 0) // This puts UNTIL in the form that the start calls for.
	if err != nil {
		return tool.Errorf(tool.InvalidArguments, "The event cannot repeat so: %v.", err)
	}
	rule, err := parseRule(text, start)
	if err != nil {
		return err
	}
	if first, _ := rule.Iterator()(); !first.Equal(start.wall) {
		return tool.Errorf(tool.InvalidArguments, "The start must be the first occurrence of repeat.")
	}
	setValue(event, ical.PropRecurrenceRule, text)
	return nil
}
