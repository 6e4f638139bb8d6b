package telegram

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"deputy/core/chat"
)

// maxName bounds a mentioned name, so that a card at its limits fits one message.
const maxName = 64

// card draws a card. Its title is underlined, which Markdown cannot ask for.
func (l *literal) card(card *chat.Card, ping bool) {
	l.write(card.Title, "bold", "underline")
	if card.Details != "" {
		l.add("\n\n")
		l.add(card.Details, "pre")
	}
	if len(card.Fields) > 0 {
		l.add("\n")
	}
	for _, field := range card.Fields {
		l.add("\n")
		l.write(field.Label+":", "bold")
		l.write(" " + field.Value)
	}
	if card.Status != "" {
		l.add("\n\n")
		l.write(card.Status, "bold")
	}
	l.fit(len(card.Mentions))
	separator := "\n\n"
	for _, mention := range card.Mentions {
		l.add(separator)
		l.mention(mention, ping)
		separator = ", "
	}
}

// mention takes one entity at most.
func (l *literal) mention(mention chat.Mention, ping bool) {
	name := shorten(cmp.Or(strings.TrimSpace(mention.Name), mention.ID), maxName)
	switch id, _ := strconv.ParseInt(mention.ID, 10, 64); {
	case ping && id > 0 && !mention.Group:
		l.add(name, "text_mention")
		l.entities[len(l.entities)-1].User = &user{ID: id, FirstName: name}
	case strings.Contains(name, "@"):
		l.add(name, "code")
	default:
		l.add(name)
	}
}

// buttons puts two in a row, so that labels stay whole on a phone.
func buttons(choices []chat.Button) keyboard {
	all := make([]button, len(choices))
	for i, choice := range choices {
		all[i] = button{Text: choice.Label, Data: choice.ID}
	}
	return keyboard{Rows: slices.Collect(slices.Chunk(all, 2))}
}
