package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

const grantForm = "TOOL [auto|ask|deny] [ARG=PATTERN]... [auto_when.ARG=PATTERN]... [expires=30m] [self_approval=false] [approvals=2] [when_tainted=auto]"

// ParseGrant reads the words typed after /grant, already split and unquoted:
//
//	TOOL [auto|ask|deny] [ARG=PATTERN]... [auto_when.ARG=PATTERN]... [expires=30m] [self_approval=false] [approvals=2] [when_tainted=auto]
//
// A repeated ARG adds a pattern. "mode=ask" means "ask", so an argument that is itself called
// like a setting is written where.ARG. Names and patterns are left to Lint.
func ParseGrant(words []string) (Grant, error) {
	if len(words) == 0 || words[0] == "" || strings.Contains(words[0], "=") {
		return Grant{}, errors.New("a grant starts with a tool: " + grantForm)
	}
	grant := Grant{Tool: words[0]}
	settings := map[string]string{}
	for _, word := range words[1:] {
		key, text, paired := strings.Cut(word, "=")
		if !paired {
			key, text = "mode", word
			if !slices.Contains(modeWords, word) {
				return Grant{}, fmt.Errorf("%q is neither a mode (auto, ask or deny) nor ARG=PATTERN%s", word, didYouMean(word, modeWords))
			}
		}
		if isSetting(key) {
			if earlier, set := settings[key]; set && earlier != text {
				return Grant{}, fmt.Errorf("%s is given twice, as %q and %q", key, earlier, text)
			}
			settings[key] = text
		}
		if err := grant.set(key, text); err != nil {
			return Grant{}, err
		}
	}
	return grant, nil
}

func isSetting(key string) bool {
	return slices.Contains([]string{"mode", "expires", "self_approval", "approvals", "when_tainted"}, key)
}

func (g *Grant) set(key, text string) error {
	switch key {
	case "mode":
		if g.Mode = Mode(text); text == "" {
			return errors.New("mode= needs auto, ask or deny")
		}
		return g.Mode.check()
	case "expires":
		expires, err := time.ParseDuration(text)
		if err != nil || expires <= 0 {
			return fmt.Errorf("expires is a length of time such as 30m or 24h, not %q", text)
		}
		g.Expires = expires
		return nil
	case "self_approval":
		allowed, err := strconv.ParseBool(text)
		if err != nil {
			return fmt.Errorf("self_approval is true or false, not %q", text)
		}
		g.NoSelfApproval = !allowed
		return nil
	case "approvals":
		count, err := strconv.Atoi(text)
		if g.Approvals = count; err != nil || count < 1 {
			return fmt.Errorf("approvals is a number of people such as 2, not %q", text)
		}
		return nil
	case "when_tainted":
		if g.WhenTainted = Mode(text); g.WhenTainted != Auto {
			return fmt.Errorf("when_tainted can only be auto, not %q", text)
		}
		return nil
	}
	constraints := &g.AutoWhen
	arg, auto := strings.CutPrefix(key, "auto_when.")
	if !auto {
		constraints, arg = &g.Where, strings.TrimPrefix(key, "where.")
	}
	if arg == "" {
		return fmt.Errorf("%q names no argument before the =", key+"="+text)
	}
	if *constraints == nil {
		*constraints = Constraints{}
	}
	(*constraints)[arg] = append((*constraints)[arg], text)
	return nil
}

// String gives the form typed after /grant, quoted so that shell-style splitting and ParseGrant read it back.
func (g Grant) String() string {
	words := []string{quoteWord(g.Tool)}
	if g.Mode != "" {
		words = append(words, string(g.Mode))
	}
	add := func(key string, patterns Patterns) {
		for _, text := range patterns {
			word := key + "=" + quoteWord(text)
			if quoteWord(key) != key || strings.HasPrefix(key, "{") { // Only a value or a whole word can be in quotes.
				word = quote(key + "=" + text)
			}
			words = append(words, word)
		}
	}
	for _, arg := range slices.Sorted(maps.Keys(g.Where)) {
		if isSetting(arg) || strings.Contains(arg, ".") {
			add("where."+arg, g.Where[arg])
		} else {
			add(arg, g.Where[arg])
		}
	}
	for _, arg := range slices.Sorted(maps.Keys(g.AutoWhen)) {
		add("auto_when."+arg, g.AutoWhen[arg])
	}
	if g.Expires != 0 {
		words = append(words, "expires="+shortDuration(g.Expires))
	}
	if g.NoSelfApproval {
		words = append(words, "self_approval=false")
	}
	if g.Approvals != 0 {
		words = append(words, "approvals="+strconv.Itoa(g.Approvals))
	}
	if g.WhenTainted != "" {
		words = append(words, "when_tainted="+string(g.WhenTainted))
	}
	return strings.Join(words, " ")
}

var escapeQuoted = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func quote(word string) string { return `"` + escapeQuoted.Replace(word) + `"` }

func quoteWord(word string) string {
	if word == "" || strings.ContainsAny(word, `"'\#“„‘«”‚»「`) || strings.ContainsFunc(word, unicode.IsSpace) {
		return quote(word)
	}
	return word
}

// shortDuration writes 1h for 1h0m0s.
func shortDuration(d time.Duration) string {
	return strings.Replace(strings.Replace(d.String(), "m0s", "m", 1), "h0m", "h", 1)
}
