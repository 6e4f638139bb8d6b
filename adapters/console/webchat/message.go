package webchat

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"deputy/core/chat"
	"deputy/core/command"
	"deputy/storage"
)

// Visitor is a person in a room that the caller has found to be theirs.
type Visitor struct {
	Person *storage.Person
	Locale string
	Room   storage.Room
	// Bot names the room's bot, and Members lists who else can be mentioned there.
	Bot     string
	Members []storage.Person
}

func (v Visitor) user() chat.User {
	return chat.User{ID: string(v.Person.Account), Name: v.Person.Name, Locale: v.Locale}
}

func (v Visitor) place(line storage.Line) chat.Place {
	return chat.Place{Channel: channelOf(v.Room), Thread: line.Thread}
}

// message is one of the visitor's lines as the inbox takes it. It comes from the account that
// they have now, since the line's may have become someone else's. Forwarded words mention nobody, and are no command.
func (v Visitor) message(line storage.Line, change chat.Change) chat.Message {
	place, direct := v.place(line), !v.Room.Shared()
	m := chat.Message{
		Key: place.Channel + "/" + line.Key, Change: change, ID: line.Key, Place: place, ChannelName: place.Channel, Direct: direct, Addressed: direct,
		From: v.user(), Text: line.Text, Forwarded: line.Forwarded, Attachments: line.Files,
	}
	if line.Forwarded {
		return m
	}
	v.readMentions(&m)
	if rest, ok := strings.CutPrefix(m.Text, "/deputy "); ok { // Cards word commands for the platform of the person's account.
		m.Text = "/" + rest
	}
	if _, _, ok := command.Parse(chat.Web, m.Text); ok && strings.HasPrefix(m.Text, "/") {
		m.Addressed = true
	}
	if line.Quoted != nil {
		quote := quoteOf(*line.Quoted)
		if m.Quote, m.RepliesTo = &quote, line.ReplyTo; quote.Own {
			m.Addressed = true
		} else if !slices.Contains(m.Mentions, quote.From) {
			m.Mentions = append(m.Mentions, quote.From)
		}
	}
	return m
}

func quoteOf(line storage.Line) chat.Quote {
	own := line.Person == 0
	return chat.Quote{
		From: chat.User{ID: string(line.Account), Name: line.Author, Bot: own}, Own: own, Forwarded: line.Forwarded, Text: line.Words(), Attachments: line.Files,
	}
}

// mention finds "@name" unless it is part of an address or a path. A name in Latin letters ends where another script begins.
// It also matches code as a whole, with no group. Unlike in Markdown, a fence may open within a line, as after a mention.
var mention = sync.OnceValue(func() *regexp.Regexp {
	const code = "(?s:````+.*?(?:````+|$)|```.*?(?:```|$)|``.+?``)|`[^`\n]+`|(?ms:^~~~.*?(?:^~~~|\\z))"
	return regexp.MustCompile(code + `|(?:^|[^\w/@.-])(@(?:[\p{Latin}\d_]+(?:[.-][\p{Latin}\d_]+)*|\pL+)) ?`)
})

// handle is what a name is mentioned by: its letters and digits, in any case.
func handle(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// readMentions takes the bot's mentions out of the text, and lists the members'. Code mentions nobody, and a handle that two
// members share names neither. A private chat needs no mention, so there only one that comes first is taken out.
func (v Visitor) readMentions(m *chat.Message) {
	named := map[string][]chat.User{}
	for _, member := range v.Members {
		named[handle(member.Name)] = append(named[handle(member.Name)], chat.User{ID: string(member.Account), Name: member.Name})
	}
	var text strings.Builder
	kept, bot := 0, handle(v.Bot)
	for at := 0; ; {
		found := mention().FindStringSubmatchIndex(m.Text[at:])
		if found == nil {
			break
		}
		start, end := at+found[2], at+found[3]
		if at += found[1]; found[2] < 0 {
			continue
		}
		if name := handle(m.Text[start:end]); name == bot && (!m.Direct || start == 0) {
			text.WriteString(m.Text[kept:start])
			kept, m.Addressed = at, true
		} else if len(named[name]) == 1 {
			m.Mentions = append(m.Mentions, named[name]...)
			delete(named, name)
		}
	}
	m.Text = strings.TrimSpace(text.String() + m.Text[kept:])
}
