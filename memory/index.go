package memory

import (
	"strings"
	"time"

	"deputy/storage"
)

// Marks are terms that say what an entry is. No word begins with their first characters.
const (
	episodeMark  = "!episode"
	followsMark  = "!follows"
	questionMark = "!question"
	authorMark   = "@"
)

// pause is the silence that ends an exchange.
const pause = time.Hour

// follows reports whether an entry is the next turn of the same exchange as the one before it.
func follows(previous, m *storage.Memory) bool {
	return isRecord(m) && m.Source == previous.Source && m.ConversationID == previous.ConversationID &&
		m.AuthorName != "" && m.CreatedAt.Sub(previous.CreatedAt).Abs() <= pause
}

func index(m *storage.Memory, continues bool) storage.Indexed {
	words := analyse(m.Topic+"\n"+m.Text, true)
	terms := make(map[string]int, len(words)+8)
	for _, word := range words {
		terms[word]++
	}
	for _, name := range analyse(m.AuthorName, false) {
		terms[authorMark+name] = 1
	}
	for mark, has := range map[string]bool{
		episodeMark: m.Source == storage.FromEpisode, storage.OutsideMark: m.Outside != "",
		followsMark: continues, questionMark: strings.ContainsAny(m.Text, "?？"),
	} {
		if has {
			terms[mark] = 1
		}
	}
	for _, form := range []string{monthMark, yearMonthMark, dayMark} {
		terms[m.CreatedAt.UTC().Format(form)] = 1
	}
	return storage.Indexed{Memory: m, Terms: terms, Length: len(words)}
}
