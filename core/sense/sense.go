// Package sense is the first stage of unprompted work. It watches resources and takes webhooks, and hands what is new to
// judge, in the commit that moves the source's cursor. It calls no model.
package sense

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"deputy/core/host"
	"deputy/core/judge"
	"deputy/core/say"
	"deputy/core/source"
	"deputy/core/tool"
	"deputy/storage"
)

// Tend looks after the workspace's sources whenever no other node does. It returns when ctx ends.
func Tend(ctx context.Context, h *host.Host) {
	h.WithEachSetup(ctx, func(ctx context.Context) {
		sources := h.Setup().Sources
		if forget(ctx, h, sources); len(sources) > 0 {
			h.Store.WatchAlone(ctx, func(ctx context.Context, claim *storage.Claim) { watchAll(ctx, h, claim, sources) })
		}
	})
}

func forget(ctx context.Context, h *host.Host, sources []host.Source) {
	var names []string
	for _, s := range sources {
		names = append(names, s.Name)
	}
	err := h.Store.Do(ctx, func(tx *storage.Tx) error {
		tx.ForgetSources(names)
		return nil
	})
	if err != nil && ctx.Err() == nil {
		slog.Warn("could not forget removed sources", "error", err)
	}
}

func watchAll(ctx context.Context, h *host.Host, claim *storage.Claim, sources []host.Source) {
	var watching sync.WaitGroup
	for _, s := range sources {
		w := &watch{sensor: sensor{s, h, claim}}
		watching.Go(func() { w.keep(ctx) })
	}
	watching.Wait()
	<-ctx.Done() // Giving the lane up would only have another node check the hooks again.
}

// sensor is a source on this node.
type sensor struct {
	host.Source
	host *host.Host
	// claim fences the writes of the node that watches. It is nil for a delivery, which any node takes.
	claim *storage.Claim
}

// owner is whose source it is, at the moment of one transaction.
type owner struct {
	channel storage.ChannelID
	// direct says that the channel is their DM, which not even an admin reads.
	direct bool
	// reachable says that they still hold the source's account.
	reachable bool
	lang      say.Lang
	// run is never stored: it only says whose authority applies. It is nil if the owner is not admitted in the channel.
	run *storage.Run
}

var errNotAdmitted = errors.New("the owner is not admitted in the channel, or the channel is not served")

func (s sensor) owner(tx *storage.Tx) (o owner, err error) {
	channel, err := tx.EnsureChannel(s.Channel, "")
	if err != nil {
		return o, err
	}
	seat, badSeat := tx.Seat(channel)
	person, badPerson := tx.Acting(s.Account, s.As)
	o = owner{channel: channel.ID, reachable: person != nil, lang: host.Language(person, seat, "")}
	if seat != nil && person != nil && seat.Admits(person) {
		o.run = storage.NewRun(seat, person, storage.Target{}, storage.BySource)
	}
	return o, errors.Join(badSeat, badPerson)
}

// try is a transaction on the source's record, which work may change.
func (s sensor) try(ctx context.Context, work func(*storage.Tx, owner, *storage.SourceRecord) error) error {
	direct, _ := s.host.IsDM(ctx, s.Channel, s.Account)
	return s.host.Store.Do(ctx, func(tx *storage.Tx) error {
		if s.claim != nil {
			tx.Hold(s.claim)
		}
		o, err := s.owner(tx)
		if err != nil {
			return err
		}
		record, err := tx.LockSource(s.Name, s.Account)
		if err != nil {
			return err
		}
		o.direct = direct
		err = work(tx, o, &record)
		tx.SaveSource(s.Name, record)
		return err
	})
}

// take hands on the items of a look or a delivery that began at a time. Only one that brought something leaves an audit row.
func (s sensor) take(tx *storage.Tx, o owner, record *storage.SourceRecord, began time.Time, items []source.Item, detail storage.Detail) error {
	if err := s.recover(tx, o, record); err != nil {
		return err
	}
	var news []source.Item
	for _, item := range items {
		if item.State != "" {
			if changed, err := tx.ChangeState(s.Name, item.Group, item.State); err != nil {
				return err
			} else if !changed {
				continue
			}
		}
		if item.Key == "" {
			item.Key = rand.Text()
		}
		news = append(news, item)
	}
	record.Looks, record.LookedAt = record.Looks+1, &began
	if len(news) == 0 {
		return nil
	}
	record.Items, record.ItemAt = record.Items+int64(len(news)), &began
	detail.Outcome, detail.Note = "sensed", fmt.Sprintf("%s: %d", s.Name, len(news))
	tx.Audit(o.run.Audit(storage.AuditSource, detail))
	setup := s.host.Setup()
	from := judge.From{Name: s.Name, Channel: o.channel, Direct: o.direct, Account: s.Account, Prompt: s.Prompt, Weight: s.Weight}
	from.Origin.LocalOnly = setup.Resources[s.Resource].LocalOnly
	return judge.Take(tx, setup, from, news)
}

// masked hides secrets in items, and makes their text fit to be stored.
func masked(items []source.Item, mask tool.Mask) []source.Item {
	for i := range items {
		item := &items[i]
		for _, text := range []*string{&item.Title, &item.Text, &item.URL, &item.From} {
			*text = storage.Clean(mask.Text(*text))
		}
	}
	return items
}
