package telegram

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	tgbotapi "github.com/go-telegram-bot-api/telegram-bot-api/v5"

	"deputy/core/chat"
)

// typingLife is how long Telegram shows a chat action, unless a message ends it first.
const typingLife = 5 * time.Second

// Working shows that the bot is typing. That cannot be turned off, and ends by itself.
func (a *Adapter) Working(ctx context.Context, place chat.Place, _ string, on bool) (time.Duration, error) {
	if !on {
		return 0, nil
	}
	params := destination(place)
	params["action"] = "typing"
	return typingLife, a.call(ctx, "sendChatAction", params, nil)
}

// Delete removes a message, which Telegram allows for 48 hours.
func (a *Adapter) Delete(ctx context.Context, place chat.Place, id string) error {
	if err := a.call(ctx, "deleteMessage", tgbotapi.Params{"chat_id": place.Channel, "message_id": id}, nil); !errors.Is(err, errNoChange) {
		return err
	}
	return nil
}

// Stream shows a draft in a private chat. It is no message, and vanishes within 30 seconds, so the id is always empty.
func (a *Adapter) Stream(ctx context.Context, _ string, draft chat.Draft) (string, error) {
	if !isUser(draft.Place.Channel) {
		return "", fmt.Errorf("%w: Telegram shows drafts in private chats only", errors.ErrUnsupported)
	}
	parts := a.Render(draft.Markdown)
	if len(parts) == 0 {
		return "", nil
	}
	params := destination(draft.Place)
	params["draft_id"] = decimal(int64(crc32.ChecksumIEEE([]byte(draft.Key))>>1 | 1)) // Positive, in 32 bits.
	if err := compose(params, chat.Outgoing{Part: &parts[0]}, false); err != nil {
		return "", err
	}
	err := a.call(ctx, "sendMessageDraft", params, nil)
	// A server that predates drafts answers 404, as it does to a malformed token.
	if errors.Is(err, chat.ErrMisconfigured) || errors.Is(err, chat.ErrUndeliverable) || errors.Is(err, chat.ErrMarkup) {
		return "", fmt.Errorf("%w: Telegram refused the draft", errors.ErrUnsupported)
	}
	return "", err
}
