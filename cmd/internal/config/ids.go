package config

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"deputy/core/chat"
)

// idForm describes a platform's ids well enough to catch a name written in place of one.
type idForm struct {
	pattern *regexp.Regexp
	example string
}

var ids = func() map[string]idForm {
	forms := map[string]idForm{string(chat.Terminal): {regexp.MustCompile(`^local$`), "terminal:local"}}
	for _, service := range PlatformTypes {
		forms[string(service.Name)] = service.ids
	}
	return forms
}()

// checkAccount accepts "platform:id". A person is the same to all the bot accounts on a platform.
func (l *loader) checkAccount(text string) error {
	return l.checkID(text, slices.Collect(maps.Keys(ids)))
}

// checkAddress accepts "name:id" and "name:*", where name is a platform or an entry under platforms.
func (l *loader) checkAddress(text string) error {
	if sharedRoom.MatchString(text) {
		return nil
	}
	connection, id := chat.Address(text).Split()
	if platform, ok := l.config.Platforms[connection]; ok {
		if platform.Type == "" {
			return nil // That entry has the fault.
		}
		text = string(platform.Type.Account(id))
	}
	names := slices.Collect(maps.Keys(ids))
	for name := range l.config.Platforms {
		if !slices.Contains(names, string(name)) {
			names = append(names, string(name))
		}
	}
	return l.checkID(text, names, "*")
}

// checkID accepts "platform:id", and the given ids besides the platform's own. It suggests one of names for an unknown platform.
func (l *loader) checkID(text string, names []string, also ...string) error {
	platform, id, found := strings.Cut(text, ":")
	form, known := ids[platform]
	switch {
	case !found:
		return fmt.Errorf("should be PLATFORM:ID with no space, such as %s", ids[string(chat.Telegram)].example)
	case !known:
		return fmt.Errorf("names no platform; %s", l.suggest(platform, slices.Values(names)))
	case !form.pattern.MatchString(id) && !slices.Contains(also, id):
		return fmt.Errorf("should hold an id and not a name, such as %s", form.example)
	}
	return nil
}
