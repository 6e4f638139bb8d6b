package config

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"deputy/core/chat"
)

// ids describes each platform's ids well enough to catch a name written in place of one.
var ids = map[string]struct {
	pattern *regexp.Regexp
	example string
}{
	string(chat.Slack):    {regexp.MustCompile(`^[A-Z][A-Z0-9]+$`), "slack:U012AB3CD or slack:C024BE91L"},
	string(chat.Telegram): {regexp.MustCompile(`^-?[1-9]\d*$`), "telegram:1001 or telegram:-1001234"},
	string(chat.Discord):  {regexp.MustCompile(`^[1-9]\d*$`), "discord:1180423957012345678"},
	string(chat.Terminal): {regexp.MustCompile(`^local$`), "terminal:local"},
}

// checkID accepts "platform:id", and the given ids besides the platform's own.
func (l *loader) checkID(text string, also ...string) error {
	platform, id, found := strings.Cut(text, ":")
	form, known := ids[platform]
	switch {
	case !found:
		return fmt.Errorf("should be PLATFORM:ID with no space, such as %s", ids[string(chat.Telegram)].example)
	case !known:
		return fmt.Errorf("names no platform; %s", l.suggest(platform, maps.Keys(ids)))
	case !form.pattern.MatchString(id) && !slices.Contains(also, id):
		return fmt.Errorf("should hold an id and not a name, such as %s", form.example)
	}
	return nil
}

func (l *loader) platforms(section *node) {
	known := keys{}
	for _, kind := range []chat.Platform{chat.Slack, chat.Telegram, chat.Discord} {
		known[string(kind)] = func(n *node) { l.config.Platforms[chat.Connection(kind)] = l.platform(kind, n) }
	}
	l.fields(section, known)
}

func (l *loader) platform(kind chat.Platform, n *node) Platform {
	platform := Platform{Type: kind, Pacing: true}
	known := keys{"token": secret(l, &platform.Token, filled)}
	if kind == chat.Slack {
		known = keys{"bot_token": secret(l, &platform.BotToken, filled), "app_token": secret(l, &platform.AppToken, filled)}
	}
	tokens := slices.Sorted(maps.Keys(known))
	known["api_url"] = secret(l, &platform.APIURL, webURL)
	known["proxy"] = secret(l, &platform.Proxy, proxyURL)
	known["pacing"] = value(l, &platform.Pacing, boolean)
	l.fields(n, known, tokens...)
	return platform
}
