package tool

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"
)

// Masked stands where a secret was.
const Masked = "[credential]"

const (
	// minPiece is the length below which a piece of a secret would match ordinary text.
	minPiece = 6
	// maxLayers is how many escapings, one over the other, are seen through.
	maxLayers = 4
	// maxEscapeBytes allows for what one byte can grow to under them.
	maxEscapeBytes = 16
)

// Mask hides secrets in text: plain, in base64 or hex, and however a URL, JSON or HTML escapes those.
// The zero Mask hides nothing. It is read-only and safe for concurrent use.
type Mask struct {
	forms   []string // folded
	longest int
}

// NewMask returns a mask for secrets. Empty ones are left out.
func NewMask(secrets ...string) Mask {
	var m Mask
	for _, whole := range secrets {
		for _, secret := range piecesOf(strings.TrimSpace(whole)) {
			m.add(secret, 1)
			// What looks like an escape inside a secret is undone along with the real ones.
			for range maxLayers {
				plainer := unescape(secret, nil)
				m.add(plainer, minPiece)
				secret = plainer
			}
		}
	}
	slices.Sort(m.forms)
	m.forms = slices.Compact(m.forms)
	return m
}

func (m *Mask) add(form string, least int) {
	if len(form) >= least {
		m.forms, m.longest = append(m.forms, fold(form)), max(m.longest, len(form))
	}
}

// piecesOf lists what gives a secret away: itself, the parts of a header value such as "Token abc"
// or "Basic dXNlcjpwYXNz", and each of those in hex and base64.
func piecesOf(secret string) []string {
	pieces := []string{secret}
	add := func(piece string) {
		if len(piece) >= minPiece {
			pieces = append(pieces, piece)
		}
	}
	if words := strings.Fields(secret); len(words) == 2 {
		add(words[1])
		if pair, err := base64.StdEncoding.DecodeString(words[1]); err == nil && strings.EqualFold(words[0], "Basic") {
			user, password, _ := strings.Cut(string(pair), ":")
			add(string(pair))
			add(password)
			if len(password) < minPiece { // the key is then the user name
				add(user)
			}
		}
	}
	for _, piece := range pieces {
		add(hex.EncodeToString([]byte(piece)))
		// The characters that the piece alone decides, at each of the three places where it can start in longer data.
		for shift := range 3 {
			data := append(make([]byte, shift), piece...)
			for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
				encoded := encoding.EncodeToString(data)
				add(encoded[min((shift*8+5)/6, len(data)*8/6) : len(data)*8/6])
			}
		}
	}
	return pieces
}

// fold evens out case, and the + that stands for a space in a query. Offsets stay as they are.
func fold(text string) string {
	folded := []byte(text)
	for i, c := range folded {
		if 'A' <= c && c <= 'Z' {
			folded[i] += 'a' - 'A'
		} else if c == '+' {
			folded[i] = ' '
		}
	}
	return string(folded)
}

type span struct{ from, to int }

// find returns where secrets are, under at most so many layers of escaping. Spans may overlap.
func (m Mask) find(text string, layers int) (found []span) {
	if len(m.forms) == 0 {
		return nil
	}
	if layers > 0 {
		if plainer := unescape(text, nil); plainer != text {
			found = m.find(plainer, layers-1)
		}
	}
	if len(found) > 0 {
		var sources []span
		unescape(text, &sources)
		for i, s := range found {
			found[i] = span{sources[s.from].from, sources[s.to-1].to}
		}
	}
	folded := fold(text)
	for _, form := range m.forms {
		for at := 0; ; at += len(form) {
			ahead := strings.Index(folded[at:], form)
			if ahead < 0 {
				break
			}
			at += ahead
			found = append(found, span{at, at + len(form)})
		}
	}
	return found
}

// Margin is how many bytes on either side of a cut Part needs to see.
func (m Mask) Margin() int { return m.longest * maxEscapeBytes }

// Part returns text[from:to], masked. It looks past both ends, so that a secret across a cut is hidden too.
func (m Mask) Part(text string, from, to int) string {
	to = min(to, len(text))
	found := m.find(text[:min(len(text), to+m.Margin())], maxLayers)
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	done := from
	for _, s := range found {
		if s.to <= done || s.from >= to {
			continue
		}
		if s.from >= done || out.Len() == 0 {
			out.WriteString(text[done:max(done, s.from)] + Masked)
		}
		done = s.to
	}
	out.WriteString(text[min(done, to):to])
	return out.String()
}

// Text returns text, masked.
func (m Mask) Text(text string) string { return m.Part(text, 0, len(text)) }

// JSON returns data, masked. If a secret was not inside one of its strings, it all becomes a string.
func (m Mask) JSON(data json.RawMessage) json.RawMessage {
	masked := m.Text(string(data))
	if masked == string(data) || json.Valid([]byte(masked)) {
		return json.RawMessage(masked)
	}
	return Encode(masked)
}
