package policy

import "fmt"

// Wording puts a sentence, given as an English format, into its reader's language.
type Wording interface {
	F(format string, args ...any) string
}

// english is the wording for the model and the audit log.
type english struct{}

func (english) F(format string, args ...any) string { return fmt.Sprintf(format, args...) }

// cause is why a call needs approval.
type cause struct {
	tool Tool
	// grant is the one that asks, or nil when the tool is risky and no grant says otherwise.
	grant *Grant
	// tainted says that the call would be automatic but for outside content.
	tainted bool
	// destination says that this is only because the model chose where it goes.
	destination bool
}

// Why is Reason for a person: why a call needs approval is put in their language. Other reasons stay English.
func (d Decision) Why(w Wording) string {
	switch {
	case d.Mode != Ask || d.cause == nil:
		return d.Reason
	case d.cause.destination:
		return w.F("%s needs approval because outside content may have chosen where it goes.", d.cause.tool.Name)
	case d.cause.tainted:
		return w.F("%s needs approval because outside content may have steered this request.", d.cause.tool.Name)
	case d.cause.grant == nil:
		return w.F("%s is a risky action, so it needs approval.", d.cause.tool.Name)
	}
	tool, layer := d.cause.tool, LayerName(w, d.Layer)
	if when := phrase(w, tool, d.cause.grant.Where); when != "" {
		return w.F("The %s's grants require approval for %s if %s.", layer, tool.Name, when)
	}
	return w.F("The %s's grants require approval for %s.", layer, tool.Name)
}

// LayerName words whose a layer is.
func LayerName(w Wording, layer string) string {
	switch layer {
	case BotLayer:
		return w.F("bot")
	case ChannelLayer:
		return w.F("channel")
	case PersonLayer:
		return w.F("person")
	}
	return layer
}
