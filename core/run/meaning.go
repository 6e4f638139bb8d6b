package run

import (
	"context"
	"encoding/json"

	"deputy/memory"
	"deputy/storage"
)

// recallsByMeaning reports that the run must ask the embedder before its first step.
func (t *turn) recallsByMeaning() bool { return t.HasMemories && t.host.Setup().Embedder != nil }

// embed sets the meaning that the run's next search uses. It waits for the embedder, so it runs in no transaction.
func (t *turn) embed(ctx context.Context, text string) {
	t.meaning = memory.Meaning{}
	if t.authority != nil {
		t.meaning = t.host.Setup().Embedder.Meaning(ctx, t.paying(), text, t.LocalOnly || t.Message.LocalOnly || t.authority.Seat.LocalOnly)
	}
}

// embedQuery is embed for a call of recall or find_tools.
func (t *turn) embedQuery(ctx context.Context, call *storage.Call) {
	var args struct{ Query string }
	_ = json.Unmarshal([]byte(call.Arguments), &args) // The tool refuses what does not parse.
	t.embed(ctx, args.Query)
}
