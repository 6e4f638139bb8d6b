package learn

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"deputy/core/host"
	"deputy/core/say"
	"deputy/core/tool"
)

// credentials are shapes that say by themselves that they are secret. A random string with no such sign is taken for an id.
var credentials = regexp.MustCompile(strings.Join([]string{
	`\b(?:AKIA|ASIA)[A-Z0-9]{16}\b`,                                            // AWS
	`\bgh[pousr]_[A-Za-z0-9]{30,}|\bgithub_pat_\w{30,}|\bglpat-[\w-]{20,}`,     // GitHub, GitLab
	`\b(?:xox[abeprs]|xapp)-\d[\w-]{9,}|hooks\.slack\.com/services/[\w/]{20,}`, // Slack
	`\b[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}|/api/webhooks/\d+/[\w-]{40,}`,   // Discord
	`\d{8,}:AA[\w-]{30,}`, // Telegram
	`\bsk-[\w-]*[A-Za-z0-9]{20,}|\bsk-(?:ant|proj)-[\w-]{20,}`, // OpenAI, Anthropic
	`\b[sr]k_(?:live|test)_\w{16,}|\bwhsec_\w{20,}`,            // Stripe
	`\bAIza[\w-]{35}|\bya29\.[\w-]{20,}`,                       // Google
	`\b(?:npm|hf)_[A-Za-z0-9]{30,}|\bhvs\.[\w-]{20,}|\bSG\.[\w-]{20,}\.[\w-]{20,}|AGE-SECRET-KEY-1`,
	`\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}`, // JWT
	`://[^\s/:@]*:[^\s/@$<{*][^\s/@]{2,}@`,    // a password in a URL
}, "|"))

var pin = regexp.MustCompile(`\bpin(?: code)?(?: is|:| ?=) ?\d{4,}\b`)

// disclosure finds a value that is called a secret. Its groups are what it is called, the link, the value and any space after it.
var disclosure = regexp.MustCompile(`(?i)(pass(?:word|wd|phrase|code)|pwd|密码|口令|パスワード|secret|token|(?:api|access|secret|private)[ _-]?key|密钥|令牌)` +
	`(?: (?:for|of|to|on)(?: \S+){1,4}?)??["'\x60]?( ?[:=：是为は]+ ?| is(?: now)?:? | was | (?:is set|changed) to )["'\x60“「]?([!-~]+)( ?)|\b(bearer) ([!-~]+)`)

// HoldsSecret reports whether a text holds one of the config's secrets, a well-known kind of token or key,
// or a value that it calls a password or token. Ids, hashes and notes of where a secret is kept pass.
func HoldsSecret(setup *host.Setup, text string) bool { return newScreen(setup).finds(text) }

// screen is HoldsSecret for many texts.
type screen struct{ known tool.Mask }

func newScreen(setup *host.Setup) screen { return screen{tool.NewMask(setup.Secrets...)} }

// cues are in every match of disclosure. Looking for them first spares most texts the slow patterns.
var cues = strings.Fields(`pass pwd secret token key bearer 密码 口令 パスワード 密钥 令牌`)

func (s screen) finds(text string) bool {
	lower := strings.ToLower(text)
	cued := slices.ContainsFunc(cues, func(cue string) bool { return strings.Contains(lower, cue) })
	for word := range strings.FieldsSeq(text) {
		if len(word) >= 12 && strings.ContainsAny(word, "A_-.:0123456789") && credentials.MatchString(word) {
			return true
		}
	}
	return s.known.Text(text) != text || strings.Contains(text, "PRIVATE KEY") && strings.Contains(text, "-----BEGIN") ||
		strings.Contains(lower, "pin") && pin.MatchString(lower) || cued && slices.ContainsFunc(disclosure.FindAllStringSubmatch(text, -1), discloses)
}

// excerpt returns the start of a text, or a remark in its place if that holds a secret.
func (s screen) excerpt(text string, characters int) string {
	// A secret may straddle the cut.
	if s.finds(say.Clip(text, characters+500)) {
		return "(left out, because it held a secret)"
	}
	return say.Clip(text, characters)
}

func discloses(match []string) bool {
	if match[5] != "" {
		return isRandom(match[6], 16)
	}
	name, link, value := strings.ToLower(match[1]), match[2], strings.TrimRight(match[3], ".,;:)\"'`")
	if value == "" || strings.ContainsAny(value[:1], "$<{/~*") || strings.Contains(value, "://") {
		return false
	}
	if !strings.HasPrefix(name, "p") && !slices.Contains([]string{"密码", "口令", "パスワード"}, name) || strings.HasPrefix(name, "private") {
		return isRandom(value, 12)
	}
	// "The password is swordfish." ends with the value, and "the password is kept in the vault" does not.
	last := match[4] == "" || len(value) < len(match[3])
	return len(value) >= 4 && !slices.Contains(remarks, strings.ToLower(value)) &&
		(last || strings.ContainsAny(link, ":=：是为は") || strings.ContainsAny(value, "0123456789!@#$%^&*_"))
}

// remarks are words that tell of a password without giving it.
var remarks = strings.Fields(`1password required optional wrong incorrect invalid expired weak strong secret unknown missing empty blank none reset
	changed rotated stored kept saved shared needed disabled enabled correct different private unchanged long short same`)

func isRandom(value string, least int) bool {
	return len(value) >= least && strings.ContainsFunc(value, unicode.IsDigit) && strings.ContainsFunc(value, unicode.IsLetter)
}
