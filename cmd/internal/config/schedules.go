package config

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"deputy/core/timer"
	"deputy/storage"
)

// A name starts with a letter, so that it is never taken for a schedule's number.
var scheduleName = regexp.MustCompile(`^\pL[\pL\pN_.-]*$`)

func (l *loader) schedules(section *node) {
	l.config.Schedules = map[string]storage.DeclaredTimer{}
	for _, n := range l.named(section) {
		if !scheduleName.MatchString(n.key) || utf8.RuneCountInString(n.key) > 60 {
			l.fault(n.line, `%s cannot be a schedule's name; start with a letter, and use at most 60 letters, digits, ".", "-" and "_"`, quote(n.key))
		}
		l.config.Schedules[n.key] = l.schedule(n)
	}
}

func (l *loader) schedule(n *node) (s storage.DeclaredTimer) {
	var as string
	doubts := l.doubts()
	does := func(kind storage.TimerKind, read func(*node)) func(*node) {
		return func(n *node) {
			s.Kind = kind
			read(n)
		}
	}
	l.fields(n, keys{
		"cron":     value(l, &s.When.Cron, timer.Cron),
		"every":    value(l, &s.When.Every, timer.Interval),
		"at":       func(*node) {}, // Read below, once the zone is known.
		"timezone": value(l, &s.When.Zone, zoneName),
		"channel":  value(l, &s.Channel, l.lender),
		"as":       value(l, &as, nameIn(l, "people", l.config.People)),
		"remind":   does(storage.Reminder, value(l, &s.Text, filled)),
		"prompt":   does(storage.Routine, value(l, &s.Text, filled)),
		"heartbeat": does(storage.Heartbeat, func(n *node) {
			values(l, n, filled, func(_ *node, item string) { s.Text = strings.TrimSpace(s.Text + "\n- " + item) })
		}),
	}, "channel")
	when, what := l.exactlyOne(n, "cron", "every", "at"), l.exactlyOne(n, "prompt", "remind", "heartbeat")
	if l.doubts() > doubts {
		return s
	}
	if _, err := boolean(what.text); s.Kind == storage.Heartbeat && (s.Text == "" || err == nil) {
		l.fault(what.line, "heartbeat should list what to check, such as [Is any build failing?]")
	}
	if err := timer.CheckPace(s.Kind, s.When); err != nil {
		l.fault(when.line, "%s %s %v", when.key, quote(when.text), err)
	}
	person := l.config.People[l.actingIn("schedule", n, s.Channel, as, &s.Account)]
	s.When.Zone = cmp.Or(s.When.Zone, person.Timezone, l.config.Timezone.String())
	now := time.Now()
	if in, err := time.LoadLocation(s.When.Zone); err == nil && when.key == "at" {
		value(l, &s.When.Start, func(text string) (time.Time, error) {
			at, err := timer.At(text, now.In(in))
			if err != nil || len(text) <= len(time.DateOnly) {
				return at, errors.New("should be a date and a time that exist in " + s.When.Zone + ", such as 2030-01-31T14:00")
			}
			return at.UTC(), nil
		})(when)
	}
	first := s.When
	if first.Every != 0 {
		first.Start = now
	}
	if s.First = timer.Next(first, now); s.First == nil && l.doubts() == doubts {
		l.note("The time of the schedule %s has passed.", n.key)
	}
	return s
}

// exactlyOne returns the value of the one key among these that a schedule has.
func (l *loader) exactlyOne(n *node, choices ...string) *node {
	given := slices.DeleteFunc(slices.Clone(n.children), func(child *node) bool { return !slices.Contains(choices, child.key) })
	if len(given) != 1 {
		l.fault(n.line, "the schedule %s needs exactly one of these keys: %s", quote(n.key), strings.Join(choices, ", "))
		return nil
	}
	return given[0]
}
