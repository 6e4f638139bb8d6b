package host

import (
	"strings"

	"deputy/core/say"
	"deputy/storage"
)

// Language is the one to speak with a person in a seat, either of which may be nil:
// their own, else the channel's, else that of their locale on the platform.
func Language(person *storage.Person, seat *storage.Seat, locale string) say.Lang {
	switch {
	case person != nil && person.Language != "":
		return say.Lang(person.Language)
	case seat != nil && seat.Language != "":
		return say.Lang(seat.Language)
	case strings.HasPrefix(strings.ToLower(locale), "zh"):
		return say.Chinese
	}
	return ""
}
