package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/bwmarrin/discordgo"

	"deputy/core/chat"
)

const (
	historyPage = 100
	// sentPages bounds the search for an earlier attempt, which begins clockSkew before the attempt did.
	sentPages = 5
	clockSkew = 2 * time.Second
)

// page returns the messages just "before" or "after" an id, oldest first.
func (a *Adapter) page(ctx context.Context, channel, side string, id uint64) ([]message, error) {
	var page []message
	if err := a.rest.get(ctx, fmt.Sprintf("%s?limit=%d&%s=%d", path("channels", channel, "messages"), historyPage, side, id), &page); err != nil {
		return nil, err
	}
	slices.Reverse(page)
	return page, nil
}

// Earlier reads a public or a private thread, beginning with the message that it was started from.
// With no id to stop before, it reads to the end. Any other channel has no earlier messages.
func (a *Adapter) Earlier(ctx context.Context, thread chat.Place, before string, limit int) ([]chat.Quote, error) {
	quotes, err := a.earlier(ctx, channelID(thread), cmp.Or(snowflake(before), math.MaxInt64), limit)
	if err != nil {
		return nil, fmt.Errorf("read a Discord thread: %w", err)
	}
	return quotes, nil
}

func (a *Adapter) earlier(ctx context.Context, thread string, before uint64, limit int) ([]chat.Quote, error) {
	if c, err := a.channel(ctx, thread); err != nil || !c.isThread() || limit <= 0 {
		return nil, err
	}
	if err := a.identity(ctx); err != nil {
		return nil, err
	}
	var quotes []chat.Quote
	for len(quotes) < limit {
		page, err := a.page(ctx, thread, "before", before)
		if err != nil {
			return nil, err
		}
		quotes = append(a.quote(page), quotes...)
		if len(page) < historyPage { // That is all of it.
			if len(quotes) > limit {
				quotes = slices.Delete(quotes, 1, len(quotes)-limit+1)
			}
			return quotes, nil
		}
		before = snowflake(page[0].ID)
	}
	page, err := a.page(ctx, thread, "after", 0)
	if err != nil {
		return nil, err
	}
	opening := a.quote(page)
	return slices.Concat(opening[:min(1, len(opening))], quotes[len(quotes)-limit+1:]), nil
}

// quote reads what was said in a page of a thread.
func (a *Adapter) quote(page []message) (quotes []chat.Quote) {
	for _, m := range page {
		if m.Type == discordgo.MessageTypeThreadStarterMessage && m.RepliesTo != nil {
			m = *m.RepliesTo
		}
		if slices.Contains(spoken, m.Type) {
			quotes = append(quotes, a.directory.read(&m))
		}
	}
	return quotes
}

// findSent returns the id of the bot's message that looks like p and dates from MaybeSent or later, if there is one.
func (a *Adapter) findSent(ctx context.Context, outgoing chat.Outgoing, p *payload) (string, error) {
	var want body
	encoded, err := json.Marshal(p)
	if err = cmp.Or(err, json.Unmarshal(encoded, &want), a.identity(ctx)); err != nil {
		return "", err
	}
	if p.file != nil {
		want.Attachments[0].Size = int64(len(p.file.Data))
	}
	after := snowflakeAt(outgoing.MaybeSent.Add(-clockSkew))
	for range sentPages {
		page, err := a.page(ctx, channelID(outgoing.Place), "after", after)
		for _, m := range page {
			// A reply to a deleted message is posted with no reference.
			answers := cmp.Or(m.Reference.MessageID, outgoing.ReplyTo) == outgoing.ReplyTo
			if m.Author.ID == a.directory.bot().ID && answers && m.looksLike(want) {
				return m.ID, nil
			}
			after = snowflake(m.ID)
		}
		if len(page) < historyPage {
			return "", err
		}
	}
	return "", nil
}

// looksLike compares what Discord keeps of a message: it trims texts and rewrites the names of files.
func (b body) looksLike(other body) bool {
	return b.text() == other.text() &&
		slices.EqualFunc(b.Attachments, other.Attachments, func(x, y upload) bool { return x.Size == y.Size }) &&
		slices.EqualFunc(flatten(b.Components), flatten(other.Components), func(x, y component) bool { return x.CustomID == y.CustomID })
}
