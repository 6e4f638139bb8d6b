package markup

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"deputy/core/chat"
)

var (
	platforms = []Dialect{Slack, Telegram, Discord}
	dialects  = []Dialect{Terminal, Slack, Telegram, Discord}
)

func only(t *testing.T, markdown string, dialect Dialect) chat.Part {
	t.Helper()
	parts := Split(markdown, dialect)
	if len(parts) != 1 {
		t.Fatalf("dialect %d: %q gave %d parts: %q", dialect, markdown, len(parts), parts)
	}
	return parts[0]
}

func TestMarkup(t *testing.T) {
	for _, c := range []struct{ name, markdown, slack, telegram, discord string }{
		{"brackets", "**Mail** Kim <kim@example.org> if a<b && c>d",
			"*Mail* Kim &lt;kim@example.org&gt; if a&lt;b &amp;&amp; c&gt;d",
			"<b>Mail</b> Kim &lt;kim@example.org&gt; if a&lt;b &amp;&amp; c&gt;d",
			`**Mail** Kim \<kim@example.org> if a\<b && c>d`},
		{"faces", "# Up\n*a* ~~b~~ **c `d` *e***",
			"*Up*\n\n_a_ ~b~ *c* `d` *_e_*",
			"<b>Up</b>\n\n<i>a</i> <s>b</s> <b>c </b><code>d</code><b> </b><b><i>e</i></b>",
			"**Up**\n\n*a* ~~b~~ **c** `d` ***e***"},
		{"no spaces", "这是**重点**内容", "这是\u200b*重点*\u200b内容", "这是<b>重点</b>内容", "这是**重点**内容"},
		{"code block", "```go\nif a<b {\n\t*p = 1\n```",
			"```\nif a&lt;b {\n\t*p = 1\n```",
			"<pre><code class=\"language-go\">if a&lt;b {\n\t*p = 1</code></pre>",
			"```go\nif a<b {\n\t*p = 1\n```"},
		{"fence in a code block", "````\n```\n````", "", "<pre>```</pre>", ""},
		{"backticks in code", "``a`b`c``", "", "<code>a`b`c</code>", "a\\`b\\`c"},
		{"quote", "> a\n> b\n\nc", "> a\n> b\n\nc", "<blockquote>a\nb</blockquote>\n\nc", "> a\n> b\n\nc"},
		{"link", "[docs](https://x.org/?a=1&b=|)",
			"<https://x.org/?a=1&amp;b=%7C|docs>",
			`<a href="https://x.org/?a=1&amp;b=%7C">docs</a>`,
			"[docs](<https://x.org/?a=1&b=%7C>)"},
		{"mail link", "[Kim](mailto:k@x.org)", "<mailto:k@x.org|Kim>", `<a href="mailto:k@x.org">Kim</a>`, "Kim (mailto:k@x.org)"},
		{"address", "(see https://x.org/@a_b_(c)).",
			"(see <https://x.org/@a_b_(c)>).",
			`(see <a href="https://x.org/@a_b_(c)">https://x.org/@a_b_(c)</a>).`,
			"(see <https://x.org/@a_b_(c)>)."},
		{"label that poses as an address", "[https://a.org](https://b.org)",
			"<https://a.org> (<https://b.org>)",
			`<a href="https://a.org">https://a.org</a> (<a href="https://b.org">https://b.org</a>)`,
			"<https://a.org> (<https://b.org>)"},
		{"other schemes", "[a](tg://user?id=1) [b](javascript:x)",
			"a (`tg://user?id=1`) b (javascript:x)",
			"a (<code>tg://user?id=1</code>) b (javascript:x)",
			"a (`tg://user?id=1`) b (javascript:x)"},
		{"mentions", "<!here> <@U1> @everyone",
			"&lt;!here&gt; &lt;@U1&gt; @everyone",
			"&lt;!here&gt; &lt;<code>@U1</code>&gt; <code>@everyone</code>",
			"\\<!here> \\<\\@U1> `@everyone`"},
		{"mention in pieces", "&#64;**every**one", "@*every*\u200bone", "<code>@everyone</code>", "`@everyone`"},
		{"escapes alone", `\*a\* \_b\_`, "", "*a* _b_", `\*a\* \_b\_`},
		{"escapes beside formatting", "**a**\n\\*b\\* c_d_e\n\\> f\n1\\. g",
			"*a*\n`*b*` c_d_e\n`&gt;` f\n1. g",
			"<b>a</b>\n*b* c_d_e\n&gt; f\n1. g",
			"**a**\n\\*b\\* c\\_d\\_e\n\\> f\n1\\. g"},
	} {
		t.Run(c.name, func(t *testing.T) {
			for dialect, want := range map[Dialect]string{Terminal: "", Slack: c.slack, Telegram: c.telegram, Discord: c.discord} {
				if got := only(t, c.markdown, dialect).Markup; got != want {
					t.Errorf("dialect %d:\n got %q\nwant %q", dialect, got, want)
				}
			}
		})
	}
}

func TestPlain(t *testing.T) {
	wide := strings.Repeat("x", maxTableWidth)
	for markdown, want := range map[string]string{
		"- a\n  - b\n\t- [x] c\n- [ ] d":        "• a\n    ◦ b\n        ▪ ☑ c\n• ☐ d",
		"3. a\n7. b\n   c":                      "3. a\n7. b\n    c",
		"1. a\n1. b":                            "1. a\n2. b",
		"42.":                                   "42.",
		"1. a\n\n   ```\n   b\n   ```\n2. c":    "1. a\n\nb\n\n2. c",
		"> a\n> > b\n\n> c":                     "> a\n> \n> │ b\n\n> c",
		`![a cat](https://x.org/c.png "Tom")`:   `a cat (https://x.org/c.png) "Tom"`,
		"[](/a) <https://x.org>":                "/a https://x.org",
		"```sh title=a\nb\n```":                 "sh title=a\nb",
		"```word":                               "word",
		"a&amp;b &#42; &nope; \\&amp;":          "a&b * &nope; &amp;",
		"a\\\nb\r\nc\x1b[0m\xff":                "a\nb\nc\ufffd[0m\ufffd",
		"|a|b|\n|:-:|-:|\n|中文|20|\n|`\\|`|3|4|": " a   |  b\n-----+----+--\n中文 | 20\n |   |  3 | 4",
		"|a|b|\n|-|-|\n|1|" + wide + "|\n|2|[c](https://x.org)|d|": "a: 1\nb: " + wide + "\n\na: 2\nb: c (https://x.org)\nd",
	} {
		for _, dialect := range dialects {
			if got := only(t, markdown, dialect).Plain; got != want {
				t.Errorf("dialect %d: %q:\n got %q\nwant %q", dialect, markdown, got, want)
			}
		}
	}
}

func TestTextThatOnlyLooksLikeMarkupIsKept(t *testing.T) {
	for _, text := range []string{
		"<div class=\"a\">\nb <!-- c --></div>", "snake_case_name", "2*3*4", "x**2 + y**2", "(a+b)*c*d", "2 * 3 * 4",
		"src/*/lib/*.go", "pkg/__init__.py", "__init__(self)", "1~2 or 3~4", "#", "[1]: https://x.org",
		`C:\Users\kim\.ssh\_old`, `\\server\share`, "C:\\temp\\\nnext",
	} {
		if got := only(t, text, Terminal).Plain; got != text {
			t.Errorf("got %q, want %q", got, text)
		}
	}
}

func TestBlankInputGivesNoParts(t *testing.T) {
	for _, dialect := range dialects {
		for _, blank := range []string{"", " \n\t\r\n", "\u200b\u00a0", "\u3164"} {
			if parts := Split(blank, dialect); len(parts) > 0 {
				t.Errorf("dialect %d: %q gave %q", dialect, blank, parts)
			}
		}
	}
}

func TestLongTextIsCutAtTheBestPlace(t *testing.T) {
	for name, unit := range map[string]string{
		"block":     "One. Two\nthree four\n\n",
		"line":      "One. Two three\n",
		"sentence":  "One two three. ",
		"word":      "seventeen ",
		"character": "👨‍👩‍👧‍👦",
		"flag":      "🇩🇪",
		"accent":    "e\u0301",
	} {
		for _, dialect := range platforms {
			parts, units := Split(strings.Repeat(unit, 3000), dialect), 0
			checkParts(t, parts, dialect)
			for _, part := range parts {
				n := strings.Count(part.Plain, strings.TrimSpace(unit))
				if units += n; part.Plain != strings.TrimSpace(strings.Repeat(unit, n)) {
					t.Fatalf("dialect %d cut inside a %s: %q", dialect, name, part.Plain)
				}
			}
			if units != 3000 || len(parts) < 2 || len(parts) > 2+len(unit)*3000/1500 {
				t.Errorf("dialect %d, %s: %d units in %d parts", dialect, name, units, len(parts))
			}
		}
	}
}

func TestLimitsAreInThePlatformsUnit(t *testing.T) {
	for _, c := range []struct {
		dialect Dialect
		unit    string
		fit     int
	}{{Slack, "中", 1300}, {Slack, "&", 780}, {Telegram, "😀", 4096}, {Telegram, "**a**\u4e2d", 100}, {Discord, "中", 2000}} {
		for extra := range 2 {
			if parts := Split(strings.Repeat(c.unit, c.fit+extra), c.dialect); len(parts) != 1+extra {
				t.Errorf("dialect %d: %d of %q gave %d parts", c.dialect, c.fit+extra, c.unit, len(parts))
			}
		}
	}
}

// A platform may refuse any one part, which then goes as Plain among neighbours that keep their markup.
func TestAnyPartOfALongAnswerCanGoPlain(t *testing.T) {
	var markdown strings.Builder
	for markdown.Len() < 16000 {
		fmt.Fprintf(&markdown, "**%s**\n\n```go\n%s```\n\n", strings.Repeat("loud ", 500)+"end", strings.Repeat("call(x)\n", 400))
	}
	for _, dialect := range platforms {
		parts := Split(markdown.String(), dialect)
		checkParts(t, parts, dialect)
		var all []string
		for _, part := range parts {
			if part.Markup == "" || part.Markup == part.Plain || strings.ContainsAny(part.Plain, "<>*`") {
				t.Errorf("dialect %d: formatting is lost, or shows in Plain: %q", dialect, part)
			}
			all = append(all, strings.Fields(part.Plain)...)
		}
		if want := strings.Fields(only(t, markdown.String(), Terminal).Plain); len(parts) < 4 || !slices.Equal(all, want) {
			t.Errorf("dialect %d: %d of %d words in %d parts", dialect, len(all), len(want), len(parts))
		}
	}
}

// hostile are inputs of about size bytes on which a Markdown parser or a splitter can go quadratic.
func hostile(size int) map[string]string {
	inputs := map[string]string{
		"missing cells": strings.Repeat("|a", size/8) + "\n" + strings.Repeat("|-", size/8) + "\n" + strings.Repeat("b\n", size/4),
		"long heading":  "|" + strings.Repeat("a", size/2) + "|\n|-|\n" + strings.Repeat("|b|\n", size/8),
		"long address":  "[" + strings.Repeat("a ", size/4) + "](https://x.org/" + strings.Repeat("b", size/2) + ")",
		"long label":    "[" + strings.Repeat("a ", size/2) + "](https://x.org/" + strings.Repeat("&", maxDestination-14) + ")",
		"blank code":    "```\na" + strings.Repeat(" ", size/2) + strings.Repeat("\n", size/2) + "b",
		"blank tail":    strings.Repeat("a ", size/4) + strings.Repeat("\u00a0", size/4),
		"deep list":     strings.Repeat("- ", size/4) + "a" + strings.Repeat("\n", size/2),
		"escaped pipes": "|a|\n|-|\n" + strings.Repeat("|`\\|`|\n", size/7),
	}
	for _, unit := range []string{"[", "*a", ">", "*a_ ", "[a](", "![a", "<a", "`a``", "**a** ", "\u0301", "@a ", "&", "a\n", "- a\n"} {
		inputs[unit] = strings.Repeat(unit, size/len(unit))
	}
	return inputs
}

func TestHostileInputIsDeliveredWithinLimits(t *testing.T) {
	for name, markdown := range hostile(40_000) {
		t.Run(name, func(t *testing.T) {
			text := parse(markdown)
			if got, want := strings.Count(text.text, "a"), strings.Count(markdown, "a"); got != want {
				t.Errorf("%d letters of %d", got, want)
			}
			for _, dialect := range platforms {
				checkParts(t, dialect.split(text), dialect)
			}
		})
	}
}

func TestMarkupPastTheBoundsStaysText(t *testing.T) {
	for markdown, tail := range map[string]string{
		strings.Repeat(">", 1<<20):                        strings.Repeat(">", 1<<20-maxDepth),
		strings.Repeat("[", 1<<20) + " **a**":             "[ **a**",
		strings.Repeat("*a", 1<<19) + " **a**":            "*a **a**",
		"|a|b|c|d|\n|-|-|-|-|" + strings.Repeat("\nx", 9): "|-|" + strings.Repeat("\nx", 9),
	} {
		if got := only(t, markdown, Terminal).Plain; !strings.HasSuffix(got, tail) {
			t.Errorf("%.20q ends in %q", markdown, got[len(got)-20:])
		}
	}
}

const sentence = "The deploy finished at 14:05, and all three checks passed."

func TestASentenceIsNotParsed(t *testing.T) {
	if allocations := testing.AllocsPerRun(10, func() { Split(sentence, Slack) }); allocations > 1 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkSentence(b *testing.B) {
	for b.Loop() {
		Split(sentence, Slack)
	}
}

func BenchmarkAnswer(b *testing.B) {
	answer := strings.Repeat("## Result\n\n- **web** is `up`, see [the log](https://x.org/log)\n- "+sentence+"\n\n", 8)
	for b.Loop() {
		Split(answer, Slack)
	}
}

func BenchmarkHostileMegabyte(b *testing.B) {
	for name, markdown := range hostile(1 << 20) {
		for _, dialect := range platforms {
			b.Run(fmt.Sprint(name, "/", dialect), func(b *testing.B) {
				for b.Loop() {
					Split(markdown, dialect)
				}
			})
		}
	}
}
