package mcp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"deputy/core/tool"
	"deputy/policy"
)

const (
	maxTools        = 5000
	maxListingBytes = 16 << 20
	// maxName is the longest name that model APIs take for a tool.
	maxName = 64
)

// list returns the server's tools by action. The result is not nil.
func list(ctx context.Context, session *sdk.ClientSession, resource string) ([]tool.Declaration, error) {
	tools, size := []tool.Declaration{}, 0
	if offers := session.InitializeResult().Capabilities; offers == nil || offers.Tools == nil {
		return tools, nil
	}
	for t, err := range session.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		d := tool.Declaration{Action: actionOf(t.Name, maxName-len(resource+".")), Name: t.Name, Description: t.Description, Schema: tool.Encode(t.InputSchema), Hint: hintOf(t.Annotations)}
		d.Digest = digest(fmt.Sprintf("%q %q %q", d.Name, d.Description, d.Schema))
		tools, size = append(tools, d), size+len(d.Name)+len(d.Description)+len(d.Schema)
		if len(tools) > maxTools || size > maxListingBytes {
			return nil, fmt.Errorf("the server lists more than %d tools or %d MiB", maxTools, maxListingBytes>>20)
		}
	}
	slices.SortFunc(tools, func(a, b tool.Declaration) int { return strings.Compare(a.Action, b.Action) })
	for i := 1; i < len(tools); i++ {
		if tools[i].Action == tools[i-1].Action {
			return nil, fmt.Errorf("the server lists the tool %s twice", tools[i].Action)
		}
	}
	return tools, nil
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

var (
	foreign = regexp.MustCompile(`[^A-Za-z0-9_-]`)
	marked  = regexp.MustCompile(`_[0-9a-f]{8}$`)
)

// actionOf maps a tool's name into the alphabet and the length that models allow. One that had to change, or that looks as if it had,
// ends in a digest of the original. So it depends on no other tool, and a grant never comes to mean another.
func actionOf(name string, room int) string {
	action := foreign.ReplaceAllString(name, "_")
	if action == name && name != "" && len(name) <= room && !marked.MatchString(name) {
		return name
	}
	mark := "_" + digest(name)[:8]
	return action[:max(min(len(action), room-len(mark)), 0)] + mark
}

func hintOf(hints *sdk.ToolAnnotations) string {
	switch {
	case hints == nil:
		return ""
	case hints.ReadOnlyHint:
		return "read-only"
	case hints.DestructiveHint != nil && !*hints.DestructiveHint:
		return "not destructive"
	}
	return "destructive"
}

// Adopt implements tool.Remote.
func (r *Resource) Adopt(declarations []tool.Declaration) (specs []tool.Spec, faults error) {
	accepted := map[string]tool.Declaration{}
	for _, d := range declarations {
		schema, err := schemaOf(d.Schema)
		if err != nil {
			faults = errors.Join(faults, fmt.Errorf("the schema of %s cannot be used: %w", d.Action, err))
			continue
		}
		terms, kinds := r.options.Terms[d.Action], schema.kinds()
		maps.Copy(kinds, terms.Kinds)
		accepted[d.Action] = d
		specs = append(specs, tool.Spec{
			Action: d.Action, Description: d.Description, Schema: schema.root(),
			Effect: cmp.Or(terms.Effect, policy.Risky), Idempotent: terms.Idempotent, Kinds: kinds, Destination: terms.Destination,
		})
	}
	for _, action := range slices.Sorted(maps.Keys(r.options.Terms)) {
		if !slices.ContainsFunc(declarations, func(d tool.Declaration) bool { return d.Action == action }) {
			faults = errors.Join(faults, fmt.Errorf("the config declares %s, which is not among the server's accepted tools", action))
		}
	}
	r.accepted.Store(&accepted)
	return specs, faults
}
