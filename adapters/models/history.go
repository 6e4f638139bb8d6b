package models

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"strings"

	"deputy/core/model"
)

const (
	// Nothing stands where an API insists on text and there is none.
	Nothing = "(empty)"

	maxCallID   = 40
	maxToolName = 64
	maxCacheKey = 64
)

// Origin is who wrote a turn. What a provider wants back goes only to the same API and model.
type Origin struct {
	API   string `json:"api"`
	Model string `json:"model"`
}

type opaque[K any] struct {
	Origin
	Kept *K `json:"kept"`
}

// Keep makes a model.Message's Opaque, of values that were read from JSON.
func Keep[K any](origin Origin, kept K) json.RawMessage {
	data, _ := json.Marshal(opaque[K]{origin, &kept})
	return data
}

// Turn is a message that is fit to send.
type Turn[K any] struct {
	Role  model.Role
	Parts []model.Part
	// Kept is what this origin gave to Keep. It is nil in anyone else's turn.
	Kept *K
	// Stable marks the last of the request's stable messages.
	Stable bool
}

// History makes a request's messages valid, whichever models wrote them: they start with the user and
// do not end with the assistant, no turn or text is blank, and calls have well-formed names, arguments
// and ids, none used twice. A turn's form depends only on the turns before it, so prefixes stay the same.
func History[K any](request model.Request, origin Origin) []Turn[K] {
	turns := make([]Turn[K], 0, len(request.Messages)+1)
	prompt := func(text string) { turns = append(turns, Turn[K]{Role: model.User, Parts: []model.Part{{Text: text}}}) }
	if len(request.Messages) == 0 || request.Messages[0].Role == model.Assistant {
		prompt(Nothing)
	}
	taken, sentAs := map[string]bool{"": true}, map[string]string{}
	for i, message := range request.Messages {
		turn := Turn[K]{Role: message.Role, Parts: make([]model.Part, 0, len(message.Parts)), Stable: i == request.Stable-1}
		if len(message.Opaque) > 0 {
			var stored opaque[K]
			if json.Unmarshal(message.Opaque, &stored) == nil && stored.Origin == origin {
				turn.Kept = stored.Kept
			}
		}
		for _, part := range message.Parts {
			switch {
			case part.Call != nil:
				id := part.Call.ID
				// A server's own ids go back as they are: some hold a signature.
				for taken[id] || turn.Kept == nil && !PlainID(id) {
					id = digest(id)[:24]
				}
				taken[id], sentAs[part.Call.ID] = true, id
				part.Call = replay(id, part.Call)
			case part.Result != nil:
				result := *part.Result
				result.CallID = cmp.Or(sentAs[result.CallID], result.CallID)
				part.Result = &result
			case part.Image == nil && Blank(part.Text):
				continue
			}
			turn.Parts = append(turn.Parts, part)
		}
		if len(turn.Parts) == 0 {
			if turn.Role == model.Tool {
				continue
			}
			turn.Parts, turn.Kept = append(turn.Parts, model.Part{Text: Nothing}), nil
		}
		turns = append(turns, turn)
	}
	if len(turns) == 0 || turns[len(turns)-1].Role == model.Assistant {
		prompt("Continue.")
	}
	return turns
}

// replay writes an earlier call. Servers refuse a history that holds a malformed name or arguments,
// even their own model's, which would keep it from ever reading the result and correcting itself.
func replay(id string, call *model.Call) *model.Call {
	name := strings.Map(plain, cmp.Or(call.Name, "_"))
	written := model.Call{ID: id, Name: name[:min(len(name), maxToolName)], Arguments: "{}"}
	if strings.HasPrefix(strings.TrimSpace(call.Arguments), "{") && json.Valid([]byte(call.Arguments)) {
		written.Arguments = call.Arguments
	}
	return &written
}

func plain(r rune) rune {
	if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
		return r
	}
	return '_'
}

// PlainID reports whether a call's id has a form that all three APIs take.
func PlainID(id string) bool { return len(id) <= maxCallID && strings.Map(plain, id) == id }

// Blank reports whether text is only white space.
func Blank(text string) bool { return strings.TrimSpace(text) == "" }

// IdentifyCalls gives each call of a new turn an id of its own, where the server did not.
func IdentifyCalls(parts []model.Part) {
	taken := map[string]bool{"": true}
	for _, part := range parts {
		if call := part.Call; call != nil {
			for taken[call.ID] {
				call.ID = rand.Text()[:9] // Mistral takes nine letters and digits, and nothing else.
			}
			taken[call.ID] = true
		}
	}
}

// Schema returns a tool's schema, or for a tool without one, that of no arguments.
func Schema(tool model.ToolSpec) json.RawMessage {
	if len(tool.Schema) == 0 {
		return json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return tool.Schema
}

// DataURL writes an image as OpenAI's APIs take it.
func DataURL(image *model.Image) string {
	return "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
}

// CacheKey returns a request's key within the length that OpenAI allows.
func CacheKey(request model.Request) string {
	if len(request.CacheKey) > maxCacheKey {
		return digest(request.CacheKey)
	}
	return request.CacheKey
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// estimate counts a token for every four bytes of text, so that a server which reports no usage is not free.
func estimate(request model.Request, turn model.Message) model.Usage {
	size := func(message model.Message) (n int) {
		for _, part := range message.Parts {
			n += len(part.Text)
			if part.Call != nil {
				n += len(part.Call.Name) + len(part.Call.Arguments)
			} else if part.Result != nil {
				n += len(part.Result.Content)
			}
		}
		return n
	}
	in := len(request.System)
	for _, tool := range request.Tools {
		in += len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	for _, message := range request.Messages {
		in += size(message)
	}
	return model.Usage{Input: int64(in+3) / 4, Output: int64(size(turn)+3) / 4}
}
