package explain

import (
	"deputy/core/say"
	"deputy/policy"
)

const identityLayer, ancestorLayer = "identity", "ancestor"

// Line words a layer's part. show makes a grant's text safe for where the line goes.
func (l Layer) Line(lang say.Lang, show func(string) string) string {
	name := policy.LayerName(lang, l.Name)
	if l.Name == ancestorLayer {
		name = lang.F("ancestor")
	}
	switch {
	case l.Rule == nil:
		return lang.F("%s: deny, because no grant permits this call", name)
	case l.Mode == "":
		return lang.F("%s: permitted by %s", name, l.Rule.Words(lang, show))
	}
	return lang.F("%s: %s by %s", name, l.Mode, l.Rule.Words(lang, show))
}

// Words names a grant by its number, text and origin.
func (r Rule) Words(lang say.Lang, show func(string) string) string {
	switch {
	case r.Number == 0:
		return lang.F("%s (from the config)", show(r.Text))
	case r.From == Config:
		return lang.F("#%d %s (from the config)", r.Number, show(r.Text))
	}
	return lang.F("#%d %s (from a command)", r.Number, show(r.Text))
}
