package learn

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"deputy/core/host"
	"deputy/core/tool"
)

// credentials are shapes that say by themselves that they are secret. A random string with no such sign is taken for an id.
var credentials = regexp.MustCompile(strings.Join([]string{
	`-----BEGIN [A-Z ]*PRIVATE KEY`,
	`\b(?:AKIA|ASIA)[A-Z0-9]{16}\b`,                                            // AWS
	`\bgh[pousr]_[A-Za-z0-9]{30,}|\bgithub_pat_\w{30,}|\bglpat-[\w-]{20,}`,     // GitHub, GitLab
	`\b(?:xox[abeprs]|xapp)-\d[\w-]{9,}|hooks\.slack\.com/services/[\w/]{20,}`, // Slack
	`\b[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}|/api/webhooks/\d+/[\w-]{40,}`,   // Discord
	`\d{8,}:AA[\w-]{30,}`,                                                      // Telegram
	`\bsk-[\w-]*[A-Za-z0-9]{20,}|\bsk-(?:ant|proj)-[\w-]{20,}`,                 // OpenAI, Anthropic
	`\b[sr]k_(?:live|test)_\w{16,}|\bwhsec_\w{20,}`,                            // Stripe
	`\bAIza[\w-]{35}|\bya29\.[\w-]{20,}`,                                       // Google
	`\b(?:npm|hf)_[A-Za-z0-9]{30,}|\bhvs\.[\w-]{20,}|\bSG\.[\w-]{20,}\.[\w-]{20,}|AGE-SECRET-KEY-1`,
	`\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}`, // JWT
	`://[^\s/:@]*:[^\s/@$<{*][^\s/@]{2,}@`,    // a password in a URL
	`(?i:\bpin(?: code)?(?: is|:| ?=) ?)\d{4,}\b`,
}, "|"))

// disclosure finds a value that is called a secret. Its groups are what it is called, the link and the value.
var disclosure = regexp.MustCompile(`(?i)(pass(?:word|wd|phrase|code)|pwd|密码|口令|パスワード|secret|token|(?:api|access|secret|private)[ _-]?key|密钥|令牌)` +
	`(?: (?:for|of|to|on)(?: \S+){1,4}?)??["'\x60]?( ?[:=：是为は]+ ?| is(?: now)?:? | was | (?:is set|changed) to )["'\x60“「]?([!-~]+)|\b(bearer) ([!-~]+)`)

// HoldsSecret reports whether a text holds one of the config's secrets, a well-known kind of token or key,
// or a value that it calls a password or token. Ids, hashes and notes of where a secret is kept pass.
func HoldsSecret(setup *host.Setup, text string) bool {
	return credentials.MatchString(text) || tool.NewMask(setup.Secrets...).Text(text) != text ||
		slices.ContainsFunc(disclosure.FindAllStringSubmatch(text, -1), func(m []string) bool {
			if m[4] != "" {
				return isRandom(m[5], 16)
			}
			name, link, value := strings.ToLower(m[1]), m[2], strings.TrimRight(m[3], ".,;:)\"'`")
			if value == "" || strings.ContainsAny(value[:1], "$<{/~*") || strings.Contains(value, "://") || strings.EqualFold(value, "1password") {
				return false
			}
			if !strings.HasPrefix(name, "p") && !slices.Contains([]string{"密码", "口令", "パスワード"}, name) {
				return isRandom(value, 12)
			}
			return len(value) >= 4 && !slices.Contains(remarks, strings.ToLower(value)) && (strings.ContainsAny(link, ":=：是为は") ||
				strings.ContainsAny(value, "0123456789!@#$%^&*_") || endsClause(text, m[0]))
		})
}

// remarks are words that tell of a password without giving it.
var remarks = strings.Fields(`required optional wrong incorrect invalid expired weak strong secret unknown missing empty blank none reset
	changed rotated stored kept saved shared needed disabled enabled correct different private unchanged long short same`)

// endsClause tells "the password is swordfish." from "the password is kept in the vault".
func endsClause(text, match string) bool {
	_, after, _ := strings.Cut(text, match)
	return after == "" || after[0] == '\n' || strings.ContainsAny(match[len(match)-1:], ".,;\"'`")
}

func isRandom(value string, least int) bool {
	return len(value) >= least && strings.ContainsFunc(value, unicode.IsDigit) && strings.ContainsFunc(value, unicode.IsLetter)
}
