package conformance

import (
	"errors"
	"reflect"
	"slices"
	"time"

	"deputy/adapters/chattest"
	"deputy/core/chat"
)

// ability ends the case unless the adapter is a T.
func ability[T any](r *rig) T {
	able, ok := r.adapter.(T)
	if !ok {
		r.Skipf("the adapter is no %s", reflect.TypeFor[T]())
	}
	return able
}

// written returns what the bot wrote while do ran.
func (r *rig) written(do func()) []chattest.Sent {
	before := len(r.server.Log().All())
	do()
	return r.server.Log().All()[before:]
}

func working(r *rig) {
	live := ability[chat.Live](r)
	r.listen()
	for _, place := range []chat.Place{r.server.DM(r.ana), r.server.Thread(r.group, r.ana)} {
		asked, _ := r.say(chattest.Speech{From: r.ana, Place: place, Text: "think in " + place.Channel, Mention: true})
		turn := func(on bool) []chattest.Sent {
			return r.written(func() {
				if _, err := live.Working(r.ctx, asked.Place, asked.ID, on); err != nil {
					r.Errorf("Working(%t): %v", on, err)
				}
			})
		}
		if signs := turn(true); len(signs) != 1 || !signs[0].Working || signs[0].Place.Channel != place.Channel {
			r.Errorf("got %+v, want one sign of work in %+v", signs, place)
		}
		if signs := turn(false); len(signs) > 0 {
			r.Errorf("turning the sign off wrote %+v", signs)
		}
	}
}

func deleteOwn(r *rig) {
	live := ability[chat.Live](r)
	for _, place := range []chat.Place{r.server.DM(r.ana), r.server.Thread(r.group, r.ana)} {
		sent := r.send(plain(place, "a passing status"))
		ends := r.written(func() {
			for range 2 { // The second time it is gone already.
				if err := live.Delete(r.ctx, place, sent.ID); err != nil {
					r.Errorf("Delete: %v", err)
				}
			}
		})
		if len(ends) != 1 || !ends[0].Deleted || ends[0].ID != sent.ID {
			r.Errorf("got %+v, want the end of %s", ends, sent.ID)
		}
	}
}

func stream(r *rig) {
	streamer := ability[chat.Streamer](r)
	r.listen()
	streamed := false
	for _, place := range []chat.Place{r.server.DM(r.ana), r.server.Thread(r.group, r.ana)} {
		asked, _ := r.say(chattest.Speech{From: r.ana, Place: place, Text: "write in " + place.Channel, Mention: true})
		draft := chat.Draft{Key: "draft" + asked.ID, Place: asked.Place, Direct: asked.Direct, ReplyTo: asked.ID, For: r.ana.ID}
		var id string
		var err error
		versions := r.written(func() {
			// Some versions end in the middle of a ping or a link.
			for _, more := range []string{"**Hello** <", "!channel> <@", r.ben.ID + "> @", r.ben.Name + " https://exa", "mple.com " + pings(r.ben) + " farewell\n"} {
				draft.Markdown += more
				if id, err = streamer.Stream(r.ctx, id, draft); err != nil {
					return
				}
			}
		})
		for _, version := range versions {
			r.discreet(version, nil)
			if !version.Draft || version.ID != versions[0].ID || version.Place != asked.Place {
				r.Errorf("got %+v, want a version of one draft in %+v", version, asked.Place)
			}
		}
		if errors.Is(err, errors.ErrUnsupported) {
			continue
		}
		if err != nil || len(versions) == 0 {
			r.Fatalf("Stream wrote %+v: %v", versions, err)
		}
		streamed = true
		r.shows(versions[len(versions)-1], "Hello")
		if id != "" {
			r.shows(r.edit(id, plain(asked.Place, "the whole answer")), "the whole answer")
		}
	}
	if !streamed {
		r.Error("the adapter streams neither in a DM nor in a thread")
	}
}

func maybeSent(r *rig) {
	began := time.Now()
	for _, place := range []chat.Place{r.server.DM(r.ana), r.group, r.server.Thread(r.group, r.ana)} {
		arrived := keyed(plain(place, "the same words"))
		first := r.send(arrived)
		lost := plain(place, "the same words")
		lost.MaybeSent = began
		r.send(lost)
		if r.server.Platform() == chat.Telegram {
			continue // It cannot tell.
		}
		arrived.MaybeSent = began
		again := r.written(func() {
			if id, err := r.adapter.Send(r.ctx, arrived); err != nil || id != first.ID {
				r.Errorf("Send = %q, %v, want the earlier %q", id, err, first.ID)
			}
		})
		if slices.ContainsFunc(again, func(sent chattest.Sent) bool { return !sent.Edit }) {
			r.Errorf("sent again: %+v", again)
		}
	}
}
