package tool

import (
	"context"
	"encoding/json"
)

// Declaration is what a server says of one of its tools. It is outside content.
type Declaration struct {
	// Action is the same for the same tool, whatever else the server offers.
	Action string `json:"action"`
	// Name is the server's own.
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"`
	// Digest changes when the name, the description or the schema does.
	Digest string `json:"digest"`
	// Hint is what the server claims of the tool's effect. It is shown to the operator, and decides nothing.
	Hint string `json:"hint,omitempty"`
}

// Remote is a resource whose tools are known only after connecting. Its Tools are none.
type Remote interface {
	Resource
	// Discover connects if need be, and returns what the server offers now. Its error may hold the credential.
	Discover(ctx context.Context, credential string) ([]Declaration, error)
	// Changed yields when Discover should be called again: the tools have changed, or the connection was lost.
	Changed() <-chan struct{}
	// Adopt returns the tools of accepted declarations, and what was wrong with those that it left out. It does no I/O.
	// From then on, Call runs only these, and only while the server declares them in the same way.
	Adopt(accepted []Declaration) ([]Spec, error)
}
