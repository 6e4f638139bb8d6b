package discordtest

import (
	"cmp"
	"regexp"
	"strings"
)

// The client tries its rules at each position in turn. What matches none is shown as it is,
// so Discord has no markup errors.
var (
	mention = regexp.MustCompile(`<@([!&]?)(\d+)>`)

	leadingMention = regexp.MustCompile(`^` + mention.String())
	lineMarker     = regexp.MustCompile(`^(?:>>> |> |#{1,3} |-# )`)
	bullet         = regexp.MustCompile(`^( *)[-*] `)
	escaped        = regexp.MustCompile(`^\\([^0-9A-Za-z\s])`)
	codeBlock      = regexp.MustCompile("(?is)^```(?:[a-z0-9_+.#-]+\n)?\n*([^\n].*?)\n*```")
	codeSpan       = regexp.MustCompile("(?s)^(?:`` ?(.*?[^`]) ??``|`([^`]+)`)")
	maskedLink     = regexp.MustCompile(`^\[((?:\\.|[^\[\]\\])+)\]\((?:<https?://[^\s>]+>|(https?://[^\s)]+))\)`)
	quietLink      = regexp.MustCompile(`^<(https?://[^\s>]+)>`)
	bareLink       = regexp.MustCompile(`^https?://[^\s<]+[^<.,:;"')\]\s]`)
	emphasis       = regexp.MustCompile(`(?s)^(?:\*\*\*((?:\\.|[^\\])+?)\*\*\*|\*\*((?:\\.|[^\\])+?\*?)\*\*|__((?:\\.|[^\\])+?)__|` +
		`~~((?:\\.|[^\\])+?)~~|\|\|((?:\\.|[^\\])+?)\|\||\*((?:\\.|[^\s*\\])(?:\*\*|\\.|[^*\\])*)\*|_((?:__|\\.|[^_\\])+)_\b)`)
)

// rendering is Markdown as a reader sees it.
type rendering struct {
	text string
	// previews is set if it holds a link that Discord would preview.
	previews bool
}

func (s *Server) render(source string) rendering {
	r := renderer{server: s}
	r.walk(source, true)
	return rendering{r.out.String(), r.previews}
}

type renderer struct {
	server   *Server
	out      strings.Builder
	previews bool
}

func (r *renderer) walk(source string, lineStart bool) {
	for inWord := false; source != ""; {
		if lineStart {
			source = source[len(lineMarker.FindString(source)):]
			if m := bullet.FindStringSubmatch(source); m != nil {
				r.out.WriteString(m[1] + "• ")
				source = source[len(m[0]):]
			}
			if source == "" {
				return
			}
		}
		first, n := source[0], 0
		if first != '_' || !inWord || strings.HasPrefix(source, "__") {
			n = r.construct(source)
		}
		inWord = n == 0 && ('0' <= first && first <= '9' || 'a' <= first|0x20 && first|0x20 <= 'z')
		if n == 0 {
			r.out.WriteByte(first)
			n = 1
		}
		source, lineStart = source[n:], first == '\n'
	}
}

// construct renders the markup at the start of source and returns its length, or zero if there is none.
func (r *renderer) construct(source string) int {
	var m []string
	match := func(rule *regexp.Regexp) bool {
		m = rule.FindStringSubmatch(source)
		return m != nil
	}
	switch first := source[0]; {
	case first == '\\' && match(escaped),
		first == '`' && (match(codeBlock) || match(codeSpan)),
		first == '<' && match(quietLink):
		r.out.WriteString(cmp.Or(m[1:]...))
	case first == '<' && match(leadingMention):
		r.out.WriteString("@" + r.server.name(m[2]))
	case first == '[' && match(maskedLink):
		r.walk(m[1], false)
		r.previews = r.previews || m[2] != ""
	case first == 'h' && match(bareLink):
		r.out.WriteString(m[0])
		r.previews = true
	case strings.IndexByte("*_~|", first) >= 0 && match(emphasis):
		r.walk(cmp.Or(m[1:]...), false)
	default:
		return 0
	}
	return len(m[0])
}

func (s *Server) name(id string) string {
	if m := s.members[id]; m != nil {
		return cmp.Or(m.User.GlobalName, m.User.Username)
	}
	for _, r := range s.guild.Roles {
		if r.ID == id {
			return r.Name
		}
	}
	return "unknown-user"
}
