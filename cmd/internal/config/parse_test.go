package config_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"deputy/cmd/internal/config"
	"deputy/core/chat"
	"deputy/policy"
)

func TestWaysToSaveTheExample(t *testing.T) {
	text := example(t)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	must(t, err)
	from := source(t, text, exampleEnv)
	want := load(t, from)
	for name, variant := range map[string]string{
		"BOM and CRLF":     "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"),
		"UTF-16":           utf16,
		"no last line end": strings.TrimSpace(text),
		"document markers": "%YAML 1.2\n---\n" + text + "...\n",
		"indented":         strings.ReplaceAll("\n"+text, "\n", "\n  "),
		"unquoted":         strings.NewReplacer(`"*"`, `"*"`, `"`, "").Replace(text),
	} {
		t.Run(name, func(t *testing.T) {
			must(t, os.WriteFile(from.Path, []byte(variant), 0o600))
			got := load(t, from)
			got.Modified, got.Catalog = want.Modified, want.Catalog
			equal(t, got, want)
		})
	}
}

func TestUnquotedIDsAndSingleValues(t *testing.T) {
	c := load(t, source(t, `
people:
  ana: {accounts: [telegram:1001, slack:U1], "admin":true}
  ben: {accounts: telegram:1002}
channels:
  telegram:-1001234:
    members: ana
    grants: {tool: files.read, where: {path: 2024}}
  telegram:*:
    grants: files.list
`, nil))
	equal(t, c.People["ana"], config.Person{Accounts: []chat.Account{"telegram:1001", "slack:U1"}, Admin: true})
	equal(t, c.People["ben"].Accounts, []chat.Account{"telegram:1002"})
	equal(t, c.Channels, map[chat.Address]config.Channel{
		"telegram:-1001234": {Bot: "default", Members: []string{"ana"}, Grants: []policy.Grant{{Tool: "files.read", Where: policy.Constraints{"path": {"2024"}}}}},
		"telegram:*":        {Bot: "default", Grants: []policy.Grant{{Tool: "files.list"}}},
	})
}

func TestTextStaysAsWritten(t *testing.T) {
	variables := env{"A": "a", "YAML": "x, admin: true} ${A} #"}
	for written, want := range map[string]string{
		"007": "007", "1.10": "1.10", "1_000": "1_000", "0x1F": "0x1F", "1e3": "1e3", "+5": "+5", "No": "No", "True": "True",
		"123456789012345678901234567890": "123456789012345678901234567890",
		"!!str 010":                      "010",
		"08:00":                          "08:00",
		"${A}":                           "a",
		"<${A}${A}>":                     "<aa>",
		`"${YAML}"`:                      variables["YAML"],
		"$${A} $$ $A":                    "${A} $$ $A",
		`'{"k":1} $${ a:b'`:              `{"k":1} ${ a:b`,
		"你好 🙂":                           "你好 🙂",
	} {
		c := load(t, source(t, fmt.Sprintf("bots:\n  flow: {persona: %s}\n  block:\n    persona: %[1]s\n", written), variables))
		equal(t, []string{c.Bots["flow"].Persona, c.Bots["block"].Persona}, []string{want, want})
	}
}

func TestAnchorsAndMergeKeys(t *testing.T) {
	c := load(t, source(t, `
resources: {notes: {type: files}}
bots:
  base: &base
    persona: base
    max_steps: 5
    grants: &reading [notes.read]
  other: &other {persona: other, max_steps: 6}
  merged:
    max_steps: 7
    <<: [*other, *base]
channels:
  terminal:local:
    grants: *reading
`, nil))
	equal(t, c.Bots["merged"], config.Bot{Persona: "other", MaxSteps: 7, Grants: []policy.Grant{{Tool: "notes.read"}}})
	equal(t, c.Channels["terminal:local"].Grants, []policy.Grant{{Tool: "notes.read"}})
}

func TestLimits(t *testing.T) {
	repeated := "a0: &a0 [x, x]\n"
	for i := range 80 {
		repeated += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for text, want := range map[string]string{
		strings.Repeat("#", 8<<20+1): "at most 8 MiB",
		repeated:                     "aliases repeat this",
		"listen: |\n  a" + strings.Repeat("\n", 1000): "in a row are blank",
	} {
		if faults := faultsOf(t, source(t, text, nil)); len(faults) != 1 || !strings.Contains(faults[0].Message, want) {
			t.Errorf("got %v, want %q", faults, want)
		}
	}
}

// Bytes allocated stand in for time, since they do not depend on how busy the machine is.
func TestCostIsLinearInChannels(t *testing.T) {
	bytesPerChannel := func(channels int) float64 {
		var text strings.Builder
		text.WriteString("channels:\n")
		for i := range channels {
			fmt.Fprintf(&text, "  telegram:%d:\n    members: everyone\n    grants: [files.read]\n", i+1)
		}
		from := source(t, text.String(), nil)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		equal(t, len(load(t, from).Channels), channels)
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc-before.TotalAlloc) / float64(channels)
	}
	if few, many := bytesPerChannel(1000), bytesPerChannel(10_000); many > 1.5*few {
		t.Errorf("a channel costs %.0f bytes among 1,000 and %.0f among 10,000", few, many)
	}
}

func TestSlipsOfTheHandGiveAConfigOrFaults(t *testing.T) {
	const typed = "\n\t :-,[]{}\"'#&*!|>?%<$"
	random := rand.New(rand.NewPCG(1, 2))
	original := example(t)
	from := source(t, "", exampleEnv)
	for range 500 {
		text := original
		for range 3 {
			at := random.IntN(len(text) - 3)
			text = text[:at] + string(typed[random.IntN(len(typed))]) + text[at+random.IntN(3):]
		}
		must(t, os.WriteFile(from.Path, []byte(text), 0o600))
		c, err := config.Load(from)
		if faults, _ := errors.AsType[config.Faults](err); (c == nil) == (len(faults) == 0) {
			t.Fatalf("got %v and %v from:\n%s", c, err, text)
		}
	}
}
