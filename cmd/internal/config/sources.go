package config

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"deputy/adapters/resources/calendar"
	"deputy/adapters/resources/files"
	"deputy/adapters/resources/mail"
	"deputy/adapters/resources/web"
	"deputy/adapters/sources/hooks"
	"deputy/core/host"
	"deputy/core/source"
	"deputy/storage"
)

// SourcesPath starts the path of each source that is posted to.
const SourcesPath = "/sources/"

// A sourceType adds its own keys to the common ones, and returns what completes the source once they are read.
type sourceType func(l *loader, n *node, s *host.Source, known keys) (finish func())

var sourceTypes = map[string]sourceType{
	"mail": func(l *loader, n *node, s *host.Source, known keys) func() {
		var folder string
		known["folder"] = value(l, &folder, filled)
		return watching(l, n, s, known, "mail", func(r *mail.Resource) (source.Watcher, error) { return r.Watch(folder) })
	},
	"calendar": func(l *loader, n *node, s *host.Source, known keys) func() {
		lead := 15 * time.Minute
		known["upcoming"] = value(l, &lead, durationOrOff)
		return watching(l, n, s, known, "calendar", func(r *calendar.Resource) (source.Watcher, error) { return r.Watch(lead), nil })
	},
	"files": func(l *loader, n *node, s *host.Source, known keys) func() {
		var path string
		known["path"] = value(l, &path, filled)
		return watching(l, n, s, known, "files", func(r *files.Resource) (source.Watcher, error) { return r.Watch(path) })
	},
	"feed": webSource((*web.Resource).WatchFeed),
	"page": webSource((*web.Resource).WatchPage),
	"github": func(l *loader, n *node, s *host.Source, known keys) func() {
		hook := &hooks.GitHub{}
		known["ignore"] = func(n *node) {
			values(l, n, filled, func(_ *node, login string) { hook.Ignore = append(hook.Ignore, login) })
		}
		return postedSource(hook)(l, n, s, known)
	},
	"alertmanager": postedSource(hooks.Alertmanager{}),
	"webhook":      postedSource(hooks.Generic{}),
}

func (l *loader) sources(section *node) {
	for _, n := range l.named(section) {
		if !resourceName.MatchString(n.key) {
			l.fault(n.line, `%s cannot be a source's name; use at most 40 letters (A to Z), digits, "-" and "_"`, quote(n.key))
		}
		s, before := host.Source{Name: n.key}, l.doubts()
		l.named(n)
		if l.require(n, "type"); n.get("type") != nil {
			value(l, &s.Type, oneOf[string](l, slices.Collect(maps.Keys(sourceTypes))...))(n.get("type"))
		}
		if s.Type == "" {
			continue
		}
		known := keys{
			"type":    func(*node) {},
			"channel": value(l, &s.Channel, l.lender),
			"as":      value(l, &s.As, nameIn(l, "people", l.config.People)),
			"prompt":  value(l, &s.Prompt, filled),
			"weight":  value(l, &s.Weight, points),
		}
		finish := sourceTypes[s.Type](l, n, &s, known)
		l.fields(n, known, "channel")
		if finish(); s.Channel != "" && (l.doubts() == before || l.Offline && len(l.faults) == 0) {
			s.As = l.actingIn("source", n, s.Channel, s.As, &s.Account)
		}
		l.config.Sources = append(l.config.Sources, s)
	}
}

// watching is for a source that reads a resource of a type.
func watching[R any](l *loader, n *node, s *host.Source, known keys, resourceType string, watch func(R) (source.Watcher, error)) func() {
	known["resource"] = value(l, &s.Resource, nameIn(l, "resources", l.config.Resources))
	known["every"] = value(l, &s.Every, duration)
	return func() {
		if l.require(n, "resource"); s.Resource == "" || slices.Contains(l.opaque, s.Resource) || l.config.Catalog == nil {
			return
		}
		err := errors.New("is not of the type " + resourceType)
		if resource, fits := l.config.Catalog.Resources()[s.Resource].(R); fits {
			s.Watcher, err = watch(resource)
		}
		if err != nil {
			l.fault(n.get("resource").line, "the source %s cannot watch %s, which %v", quote(n.key), quote(s.Resource), err)
			return
		}
		s.Every = cmp.Or(s.Every, s.Watcher.Spec().Every)
	}
}

func webSource(watch func(*web.Resource, string) source.Watcher) sourceType {
	return func(l *loader, n *node, s *host.Source, known keys) func() {
		var url string
		known["url"] = secret(l, &url, webURL)
		l.require(n, "url")
		return watching(l, n, s, known, "web", func(r *web.Resource) (source.Watcher, error) { return watch(r, url), nil })
	}
}

func postedSource(hook source.Hook) sourceType {
	return func(l *loader, n *node, s *host.Source, known keys) func() {
		var holder Resource
		known["credential"] = l.credential(&holder)
		l.require(n, "credential")
		if l.root.get("listen") == nil {
			l.fault(n.line, "the source %s needs a port to be posted to; add listen: 127.0.0.1:8787 at the top level", quote(n.key))
		}
		return func() {
			s.Hook, s.Path, s.Every = hook, SourcesPath+s.Name, time.Minute
			if l.config.Workspace != storage.DefaultWorkspace {
				s.Path = SourcesPath + l.config.Workspace + "/" + s.Name
			}
			s.Credential = host.Credential{Value: holder.Credential, Secret: holder.Secret}
		}
	}
}

func durationOrOff(text string) (time.Duration, error) {
	if on, err := boolean(text); err == nil && !on {
		return 0, nil
	}
	return duration(text)
}
