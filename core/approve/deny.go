package approve

import (
	"context"
	"slices"

	"deputy/core/host"
	"deputy/core/say"
	"deputy/storage"
)

// maxReason bounds, in characters, the reason for a denial.
const maxReason = 2000

// Docket is the open cards that are shown where someone is typing, and that they may decide.
// Typed words can only deny them.
type Docket struct {
	who   Decider
	posts []storage.CardPost
}

// DocketOf may call the platform, so it runs in no transaction.
func DocketOf(ctx context.Context, h *host.Host, who Decider) (Docket, error) {
	var posts []storage.CardPost
	circles := map[storage.ChannelID]approvers{}
	err := h.Store.Do(ctx, func(tx *storage.Tx) (err error) {
		posts, err = tx.OpenCardsAt(who.At.Address)
		for _, post := range posts {
			if err == nil {
				circles[post.ChannelID], err = approversOf(tx, post.ChannelID)
			}
		}
		return err
	})
	if err != nil || len(posts) == 0 {
		return Docket{}, err
	}
	for _, a := range circles {
		who.groups = append(who.groups, a.groupsOf(ctx, h.Setup(), who.Account)...)
	}
	return storage.Get(ctx, h.Store, func(tx *storage.Tx) (Docket, error) {
		d := Docket{who: who}
		for _, post := range posts {
			entitled, err := circles[post.ChannelID].include(tx, who)
			if err != nil {
				return d, err
			}
			if entitled {
				d.posts = append(d.posts, post)
			}
		}
		return d, nil
	})
}

// Empty reports that there is nothing here for them to decide.
func (d Docket) Empty() bool { return len(d.posts) == 0 }

// ShownBy returns the card that a message shows, or zero.
func (d Docket) ShownBy(messageID string) storage.CardID {
	for _, post := range d.posts {
		if post.MessageID == messageID && messageID != "" {
			return post.CardID
		}
	}
	return 0
}

// Nearest returns the cards in their own thread, or all if that has none.
func (d Docket) Nearest() []storage.CardID {
	var all, near []storage.CardID
	for _, post := range d.posts {
		if all = append(all, post.CardID); post.Thread == d.who.At.Thread {
			near = append(near, post.CardID)
		}
	}
	if len(near) == 0 {
		near = all
	}
	slices.Sort(near)
	return slices.Compact(near)
}

// Deny denies one of the cards, with a reason that may be empty. It returns the answer to give.
func (d Docket) Deny(tx *storage.Tx, setup *host.Setup, lang say.Lang, id storage.CardID, reason string) (string, error) {
	if !slices.ContainsFunc(d.posts, func(post storage.CardPost) bool { return post.CardID == id }) {
		return "", say.Errorf("There is no open request %d here that you may decide.", id)
	}
	r, err := lock(tx, id)
	if err != nil {
		return "", err
	}
	refusal, err := r.refusal(tx, d.who, deny, lang)
	if err == nil && refusal == "" {
		refusal, err = r.decide(tx, setup, d.who, deny, lang, say.Clip(say.Line(reason), maxReason))
	}
	if refusal != "" {
		return refusal, err
	}
	return lang.F("Denied request %d.", id), err
}
