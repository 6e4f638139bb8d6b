package httpapi

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
)

const (
	masked = "[credential]"
	// minPiece is the length below which a piece of a credential would match ordinary text.
	minPiece = 6
	// maxEscapeBytes is the most that one byte takes in a form that spellings knows.
	maxEscapeBytes = 12
)

// mask hides a credential that a server echoes, plainly or in a common encoding.
type mask struct {
	// forms is nil when there is no credential.
	forms *regexp.Regexp
	// longest bounds the length of a match.
	longest int
}

func newMask(credential string) mask {
	if credential == "" {
		return mask{}
	}
	var forms []string
	for _, secret := range secretsIn(credential) {
		forms = append(forms, spellings(secret))
		for _, encoded := range append(base64Cores(secret), hex.EncodeToString([]byte(secret))) {
			if len(encoded) >= minPiece {
				forms = append(forms, spellings(encoded))
			}
		}
	}
	expression := regexp.MustCompile("(?i)" + strings.Join(forms, "|"))
	expression.Longest()
	return mask{expression, 2 * len(credential) * maxEscapeBytes}
}

// secretsIn adds the parts of a whole header value, such as "Token abc" or "Basic dXNlcjpwYXNz".
func secretsIn(credential string) []string {
	secrets := []string{credential}
	add := func(piece string) {
		if len(piece) >= minPiece {
			secrets = append(secrets, strings.ToValidUTF8(piece, "\uFFFD"))
		}
	}
	scheme, token, _ := strings.Cut(credential, " ")
	add(strings.TrimSpace(token))
	if pair, err := base64.StdEncoding.DecodeString(token); err == nil && strings.EqualFold(scheme, "Basic") {
		user, password, _ := strings.Cut(string(pair), ":")
		add(string(pair))
		add(password)
		if len(password) < minPiece { // the key is then the user name
			add(user)
		}
	}
	return secrets
}

// base64Cores gives the characters that the secret alone decides, at each of the three
// places where it can start inside longer data.
func base64Cores(secret string) []string {
	var cores []string
	for shift := range 3 {
		data := append(make([]byte, shift), secret...)
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			cores = append(cores, encoding.EncodeToString(data)[(shift*8+5)/6:len(data)*8/6])
		}
	}
	return cores
}

var aliases = map[rune]string{' ': `|\+`, '&': "|&amp;", '<': "|&lt;", '>': "|&gt;", '"': "|&quot;", '\'': "|&apos;"}

// spellings matches a text in which any punctuation may be escaped as in a URL, JSON or HTML.
func spellings(text string) string {
	var source strings.Builder
	for _, r := range text {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			source.WriteRune(r)
			continue
		}
		percent := ""
		for _, b := range []byte(string(r)) {
			percent += fmt.Sprintf("%%(?:25)?%02x", b)
		}
		fmt.Fprintf(&source, `(?:\\{0,3}%s|%s|\\{1,2}u%04[3]x|&#0{0,3}%[3]d;|&#x0{0,3}%[3]x;%s)`, regexp.QuoteMeta(string(r)), percent, r, aliases[r])
	}
	return source.String()
}

// start returns the first limit bytes of a text, masked and as valid UTF-8.
// It looks past the limit, so that a credential across the cut is hidden too.
func (m mask) start(text string, limit int) string {
	text = text[:min(len(text), limit+m.longest)]
	limit = min(limit, len(text))
	var out strings.Builder
	done := 0
	if m.forms != nil {
		for _, match := range m.forms.FindAllStringIndex(text, -1) {
			if match[0] >= limit {
				break
			}
			out.WriteString(text[done:match[0]] + masked)
			done = match[1]
		}
	}
	out.WriteString(text[min(done, limit):limit])
	return strings.ToValidUTF8(out.String(), "\uFFFD")
}
