package config

import (
	"cmp"

	"deputy/adapters/resources/calendar"
	"deputy/core/tool"
)

func readCalendar(l *loader, n *node, r *Resource, known keys) opener {
	options := calendar.Options{Feed: n.get("feed") != nil, Zone: l.config.Timezone}
	known["url"] = secret(l, &r.BaseURL, webURL)
	known["feed"] = secret(l, &r.BaseURL, webURL)
	known["user"] = value(l, &options.User, filled)
	known["email"] = value(l, &options.Email, filled)
	known["timezone"] = value(l, &options.Zone, zone)
	known["proxy"] = secret(l, &r.Proxy, proxyURL)
	known["credential"] = l.credential(r)
	l.fields(n, known)
	if options.Feed == (n.get("url") != nil) {
		l.fault(n.line, "%s needs either url, for CalDAV, or feed, for an ICS file", n.label())
	}
	if n.get("user") != nil {
		l.require(n, "credential")
	}
	options.URL, options.Proxy = cmp.Or(r.BaseURL, unsetURL), r.Proxy
	return func() (tool.Resource, error) { return calendar.New(options) }
}
