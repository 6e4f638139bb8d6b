package slack

import (
	"strings"
	"testing"

	"github.com/slack-go/slack"
)

func FuzzDecode(f *testing.F) {
	f.Add("a &lt;b&gt; <#C1|ops> <!here> <!subteam^S1> <https://example.com|there> <mailto:a@example.com> <&amp;|>")
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
	reader := translator{self: &slack.AuthTestResponse{UserID: "UBOT"}}
	f.Fuzz(func(t *testing.T, text string) {
		if got := reader.decode(t.Context(), escape(text)); got.text != strings.TrimSpace(text) || got.mentionsBot {
			t.Fatalf("%q is read as %+v", text, got)
		}
		// Anyone else's mention would be looked up.
		if wire := strings.ReplaceAll(text, "@", "") + "<@UBOT>"; !reader.decode(t.Context(), wire).mentionsBot {
			t.Fatalf("%q does not mention the bot", wire)
		}
	})
}
