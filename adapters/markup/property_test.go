package markup

import (
	"encoding/xml"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"pgregory.net/rapid"

	"deputy/core/chat"
)

// TestMain fixes the seed, unless the command line gives another.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// fragments are pieces of Markdown, well formed or not. Each W becomes a word that occurs nowhere else.
var fragments = []string{
	"W", "W", " W ", " ", " ", "\n", "\n\n", "\t", "    ", "\r\n", ". ", "中文", "😀", "e\u0301", "\u200b", "\x00", "\xff",
	"*", "**", "_", "__", "~", "~~", "`", "``", "```", "\\", "[", "]", "(", ")", "](", "![", "<", ">", "&", "|", "||", "#", "-", "@", "\"",
	"**W**", "*W W*", "~~W~~", "`W`", "***W* `W`**", "\\*W\\*", "W_W_W", "2*W*4", `C:\W\.W`, "&lt;", "&#64;", "&#10;",
	"\n# ", "\n- ", "\n  - ", "\n7. ", "\n- [x] ", "\n> ", "\n> > ", "\n---\n", "\n```go\n", "\n```\n", "\n~~~ W W\n",
	"[W](https://x.org/W)", "![W](http://x.org/W \"W W\")", "[W](mailto:W@x.org)", "[W](tg://user?id=1)", "[W]: /W",
	" https://x.org/W_a?b&c ", "<https://x.org/W>", "<W@x.org>", "<b>W</b>", "<!-- W -->",
	"<!here>", "<!channel>", "<@U1>", "<@1>", "<@&1>", "@everyone", "@here", " @kimberly ",
	"\n\n|W|W|\n|-|-:|\n|W|W|W|\n", "\n|W|",
}

var word = regexp.MustCompile(`w\d+w`)

// anyMarkdown draws documents from a few bytes to a few messages long.
var anyMarkdown = rapid.Custom(func(t *rapid.T) string {
	var template strings.Builder
	for range rapid.IntRange(1, 4).Draw(t, "sections") {
		section := strings.Join(rapid.SliceOfN(rapid.SampledFrom(fragments), 1, 20).Draw(t, "fragments"), "")
		template.WriteString(strings.Repeat(section+" ", rapid.SampledFrom([]int{1, 1, 2, 150}).Draw(t, "repeats")))
	}
	var markdown strings.Builder
	for i, piece := range strings.Split(template.String(), "W") {
		if i > 0 {
			fmt.Fprintf(&markdown, "w%dw", i)
		}
		markdown.WriteString(piece)
	}
	return markdown.String()
})

// languageLine is an opening fence with one word, which names a language and is not shown as text.
var languageLine = regexp.MustCompile("(?m)(```|~~~)[ \t]*[\\w+#.-]{1,20}[ \t\r]*$")

func checkNoWordLost(t rapid.TB, markdown, shown string) {
	t.Helper()
	seen := map[string]bool{}
	for _, w := range word.FindAllString(shown, -1) {
		seen[w] = true
	}
	for _, w := range word.FindAllString(languageLine.ReplaceAllString(markdown, ""), -1) {
		if !seen[w] {
			t.Fatalf("%s is lost from %q", w, shown)
		}
	}
}

// notText is the markup that may stand inside a word.
var notText = regexp.MustCompile("</?[a-z]+>|[`\u200b]")

func TestAnyMarkdownFitsIsBalancedAndLosesNoWord(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		markdown := anyMarkdown.Draw(t, "markdown")
		for _, dialect := range dialects {
			parts, plain := Split(markdown, dialect), ""
			checkParts(t, parts, dialect)
			for _, part := range parts {
				plain += part.Plain
				if part.Markup != "" {
					checkNoWordLost(t, part.Plain, notText.ReplaceAllString(part.Markup, "")+part.Markup)
				}
			}
			checkNoWordLost(t, markdown, plain)
		}
	})
}

var punctuation = regexp.MustCompile(`[[:punct:]]`)

func backslashed(text string) string { return punctuation.ReplaceAllString(text, `\$0`) }

// anyLine draws one line of text that is full of markers.
var anyLine = rapid.StringMatching(`[[:punct:]a1中]([[:punct:]a1 中]{0,30}[[:punct:]a1中])?`)

func TestEscapedTextAndCodeSpansComeOutLiterally(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := anyLine.Draw(t, "text")
		ticks := strings.Repeat("`", strings.Count(text, "`")+1)
		for _, markdown := range []string{"Run " + backslashed(text), "Run " + ticks + " " + text + " " + ticks} {
			for _, dialect := range dialects {
				parts := Split(markdown, dialect)
				if checkParts(t, parts, dialect); len(parts) != 1 || parts[0].Plain != "Run "+text {
					t.Fatalf("dialect %d: %q gave %q", dialect, markdown, parts)
				}
			}
		}
	})
}

func TestTheFastPathAgreesWithTheParser(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching("[a-z中][a-z1 .,:/#!=+()'😀\u00a0*&@-]{0,12}").Draw(t, "text")
		for _, dialect := range dialects {
			if got, want := Split(text, dialect), dialect.split(parse(text)); !slices.Equal(got, want) {
				t.Fatalf("dialect %d: got %q, want %q", dialect, got, want)
			}
		}
	})
}

var (
	slackVerbatim   = regexp.MustCompile("(?s)```\n.*?\n```|`[^`\n]+`|<(?i:https?://|mailto:)[^<>\n]+>")
	slackEmphasis   = regexp.MustCompile(`(?m)(^|[\s\x{200b}])(\*[^\s*][^*\n]*|_[^\s_][^_\n]*|~[^\s~][^~\n]*)$`)
	discordVerbatim = regexp.MustCompile("(?s)\\\\[[:punct:]]|```[^\n`]*\n.*?\n```|`[^`\n]+`|<(?i:https?)://[^<>\\s]+>")
	discordEmphasis = regexp.MustCompile(`\*\*\*[^*\n]+\*\*\*|\*\*[^*\n]+\*\*|\*[^*\n]+\*`)
	discordStrike   = regexp.MustCompile(`~~[^~\n]+~~`)
)

// checkParts holds parts to each platform's limits and syntax.
func checkParts(t rapid.TB, parts []chat.Part, dialect Dialect) {
	t.Helper()
	for _, part := range parts {
		ok := strings.Trim(part.Plain, " \t\n\u200b") != "" && utf8.ValidString(part.Plain) && utf8.ValidString(part.Markup)
		switch dialect {
		case Terminal:
			ok = ok && part.Markup == "" && len(parts) == 1
		case Slack:
			rest := slackVerbatim.ReplaceAllString(part.Markup, "x")
			ok = ok && len(part.Markup) <= 3900 && len(escapeAngles(part.Plain)) <= 3900 &&
				!strings.Contains(rest, "<") && strings.Count(rest, "`") <= min(1, strings.Count(part.Plain, "`")) &&
				(strings.ContainsAny(part.Plain, "*_~") || !slackEmphasis.MatchString(rest))
		case Telegram:
			ok = ok && len(part.Markup) <= 32768 && utf8.RuneCountInString(part.Plain) <= 4096
			checkHTML(t, part.Markup)
		case Discord:
			rest := discordVerbatim.ReplaceAllString(part.Markup, "x")
			rest = discordStrike.ReplaceAllString(discordEmphasis.ReplaceAllString(rest, "x"), "x")
			ok = ok && len(utf16.Encode([]rune(part.Markup))) <= 2000 && len(utf16.Encode([]rune(backslashed(part.Plain)))) <= 2000 &&
				!strings.ContainsAny(rest, "*_~`<|\\")
		}
		if !ok {
			t.Fatalf("dialect %d: blank, too long or unbalanced:\n%q\n%q", dialect, part.Markup, part.Plain)
		}
	}
}

func checkHTML(t rapid.TB, html string) {
	t.Helper()
	length, entities := 0, -1
	for decoder := xml.NewDecoder(strings.NewReader("<root>" + html + "</root>")); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			t.Fatalf("%v in %q", err, html)
		}
		switch token := token.(type) {
		case xml.CharData:
			length += utf8.RuneCount(token)
		case xml.StartElement:
			if token.Name.Local != "code" || len(token.Attr) == 0 { // A language is part of its block's entity.
				entities++
			}
		}
	}
	if length > 4096 || entities > 100 {
		t.Fatalf("%d characters and %d entities in %q", length, entities, html)
	}
}
