package admit

import (
	"strings"
	"time"

	"deputy/core/say"
	"deputy/storage"
)

// albumWait is how long the run of an album waits for its next item.
const albumWait = time.Second

// albumItem keeps one of an album's messages, and has the arrival stand for the whole album as known so far.
// The first item that is meant for the bot makes that a request, and each later one is like an edit of it.
func (in *Inbox) albumItem(a *arrival) error {
	item := a.row(storage.AlbumItem)
	item.Text, item.Album = say.Clip(a.Text, maxContext), string(a.here.Address)+"#album:"+name(string(a.account))+":"+name(a.Album)
	a.tx.LockMessage(item.Album)
	if fresh, err := a.tx.AddMessage(item); !fresh {
		return err
	}
	return in.album(a, item.Album)
}

func (in *Inbox) album(a *arrival, key string) error {
	whole, err := a.tx.MessageKeyed(key)
	if err != nil {
		return err
	}
	items, err := a.tx.AlbumItems(key)
	if err != nil {
		return err
	}
	a.key, a.wait = key, albumWait
	a.Text, a.extras = merge(items)
	if whole == nil {
		return in.message(a)
	}
	if whole.Kind == storage.Request || whole.Kind == storage.Overheard {
		whole.Extras = a.extras
		a.tx.SaveMessage(whole)
	}
	return in.revise(a, whole)
}

// merge joins the captions and attachments of an album's items, which all repeat what the album quotes.
func merge(items []storage.Message) (string, *storage.Extras) {
	var captions []string
	extras, seen := &storage.Extras{}, map[string]bool{}
	for _, item := range items {
		if strings.TrimSpace(item.Text) != "" {
			captions = append(captions, item.Text)
		}
		if item.Extras == nil {
			continue
		}
		if extras.Quote == nil {
			extras.Quote = item.Extras.Quote
		}
		for _, file := range item.Extras.Attachments {
			if !seen[file.Ref] && len(seen) < maxAttachments {
				seen[file.Ref], extras.Attachments = true, append(extras.Attachments, file)
			}
		}
	}
	return strings.Join(captions, "\n"), extras
}
