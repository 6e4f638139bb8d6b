package markup

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"deputy/core/chat"
)

const (
	telegramLength   = 4096
	telegramBytes    = 32768
	telegramEntities = 100
)

var (
	username = regexp.MustCompile(`@\w+`)
	tags     = []marker{{code, "code"}, {italic, "i"}, {bold, "b"}, {strike, "s"}}
)

func renderTelegram(t styled) (chat.Part, float64) {
	// Telegram finds mentions in the finished text, everywhere but in code and links.
	t = t.withAddresses()
	for _, match := range username.FindAllStringIndex(t.text, -1) {
		if at := match[0]; at == 0 || !isASCIIWord(t.text[at-1]) {
			t.paint(at, match[1], code)
		}
	}
	var html telegramHTML
	html.write(t)
	part := chat.Part{Markup: html.String(), Plain: t.plain()}
	length := utf8.RuneCountInString(part.Plain) // The parsed markup is never longer.
	return part, max(share(length, telegramLength), share(html.Len(), telegramBytes), share(html.entities, telegramEntities))
}

type telegramHTML struct {
	strings.Builder
	entities int
}

func (h *telegramHTML) write(t styled) {
	quoted := false
	for _, run := range t.runs() {
		if quoted != run.styles[0].has(quote) {
			if quoted = !quoted; quoted {
				h.entities++
				h.WriteString("<blockquote>")
			} else {
				h.WriteString("</blockquote>")
			}
		}
		h.WriteString(h.inline(run))
	}
	if quoted {
		h.WriteString("</blockquote>")
	}
}

func (h *telegramHTML) inline(run styled) string {
	s, text := run.styles[0], escapeAngles(run.text)
	switch {
	case s.has(pre) && run.ref() != "":
		return h.element("pre", "", `<code class="language-`+run.ref()+`">`+text+"</code>")
	case s.has(pre):
		return h.element("pre", "", text)
	case s.has(link):
		return h.element("a", ` href="`+escapeAngles(run.ref())+`"`, text)
	case s.has(address):
		return h.element("a", ` href="`+text+`"`, text)
	}
	for _, tag := range tags {
		if s.has(tag.face) {
			text = h.element(tag.text, "", text)
		}
	}
	return text
}

func (h *telegramHTML) element(tag, attributes, content string) string {
	h.entities++
	return "<" + tag + attributes + ">" + content + "</" + tag + ">"
}
