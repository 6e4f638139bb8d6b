package terminal

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"deputy/core/chat"
)

var (
	_ chat.Live     = (*Adapter)(nil)
	_ chat.Streamer = (*Adapter)(nil)
)

// draft is the work in progress, which stands just above the prompt until a message replaces it.
type draft struct {
	// about is the id of the message that is being answered.
	about, text string
	// height is how many lines of it are on the screen.
	height int
}

// Working shows an ellipsis until there is more to show. A script sees nothing.
func (a *Adapter) Working(ctx context.Context, _ chat.Place, message string, on bool) (time.Duration, error) {
	if on {
		return 0, a.sketch(ctx, message, "…")
	}
	return 0, a.sketch(ctx, message, "")
}

// Stream shows the end of the answer so far, with its status line. A script sees nothing.
func (a *Adapter) Stream(ctx context.Context, _ string, d chat.Draft) (string, error) {
	parts := a.Render(d.Markdown)
	if len(parts) == 0 {
		return "", nil
	}
	return "", a.sketch(ctx, d.ReplyTo, parts[len(parts)-1].Plain)
}

// Delete does nothing: what has been printed stays, and drafts vanish by themselves.
func (*Adapter) Delete(context.Context, chat.Place, string) error { return nil }

// sketch replaces the draft, or with no text removes the one about this message.
func (a *Adapter) sketch(ctx context.Context, about, text string) error {
	s := a.screen
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, _, isTerminal := s.size(); ctx.Err() != nil || !a.interactive || !isTerminal || text == "" && (s.draft.about != about || s.draft.text == "") {
		return ctx.Err()
	}
	s.draft.about, s.draft.text = about, text
	return s.print(nil)
}

// erase returns what removes the draft from the screen, given how many lines lie between it and the cursor.
func (d *draft) erase(below int) string {
	if d.height == 0 {
		return ""
	}
	up := d.height + below
	d.height = 0
	return fmt.Sprintf("\r\x1b[%dA\x1b[J", up)
}

// draw returns the draft's last lines. What has scrolled off the screen could not be erased.
func (d *draft) draw(width, height int) string {
	if d.text == "" {
		return ""
	}
	lines := strings.SplitAfter(layout(prose(botPrefix, d.text), width), "\n")
	d.height = min(len(lines)-1, height/2)
	return strings.Join(lines[len(lines)-1-d.height:], "")
}

// leavePrompt ends the prompt's line, and lifts the draft from above it until it is next drawn.
func (s *screen) leavePrompt(typed string, entered bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var text string
	if s.prompting && !entered {
		text = "\n"
	}
	if s.draft.height > 0 {
		width, _, _ := s.size()
		echo := layout(prose(margin{first: promptText}, typed), width)
		text += s.draft.erase(strings.Count(echo, "\n")) + echo
	}
	_, _ = io.WriteString(s.out, text)
	s.prompting = false
}
