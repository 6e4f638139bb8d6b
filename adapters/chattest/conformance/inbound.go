package conformance

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"deputy/adapters/chattest"
	"deputy/core/chat"
)

// answer replies as the gateway does, and expects the reply where the speaker would look for it.
func (r *rig) answer(message chat.Message) {
	r.Helper()
	reply := plain(message.Place, "an answer")
	reply.ReplyTo = message.ID
	// Slack has threads and no replies, and in a DM it is plain who is answered.
	optional := message.Direct || r.server.Platform() == chat.Slack
	if sent := r.send(reply); sent.ReplyTo != message.ID && (sent.ReplyTo != "" || !optional) {
		r.Errorf("the answer replies to %q, want %q", sent.ReplyTo, message.ID)
	}
}

func (r *rig) expect(message chat.Message, direct, addressed bool) {
	r.Helper()
	if message.Direct != direct || message.Addressed != addressed {
		r.Errorf("got %+v, want Direct %t and Addressed %t", message, direct, addressed)
	}
}

func directMessage(r *rig) {
	r.listen()
	got, _ := r.say(chattest.Speech{From: r.ana, Place: r.server.DM(r.ana), Text: "if a<b && c>d, &amp; 你好 🙂\nline two"})
	r.expect(got, true, true)
	if got.From.Name != r.ana.Name {
		r.Errorf("From.Name = %q, want %q", got.From.Name, r.ana.Name)
	}
	r.answer(got)
}

func mention(r *rig) {
	r.listen()
	// The emoji moves the offsets that Telegram counts in UTF-16 units.
	got, _ := r.say(chattest.Speech{From: r.ana, Place: r.group, Text: "🙂 please ask", Mention: true, Others: []chat.User{r.ben}})
	r.expect(got, false, true)
	if want := "🙂 please ask @" + r.ben.Name; got.Text != want {
		r.Errorf("Text = %q, want %q", got.Text, want)
	}
	if len(got.Mentions) != 1 || got.Mentions[0].ID != r.ben.ID {
		r.Errorf("Mentions = %+v, want only %s", got.Mentions, r.ben.ID)
	}
	if got.Place.Channel != r.group.Channel {
		r.Errorf("Place = %+v, want the channel %s", got.Place, r.group.Channel)
	}
	r.answer(got)
}

func unaddressed(r *rig) {
	r.listen()
	got, _ := r.say(chattest.Speech{From: r.ana, Place: r.group, Text: "lunch?", Others: []chat.User{r.ben}})
	r.expect(got, false, false)
}

func thread(r *rig) {
	r.listen()
	place := r.server.Thread(r.group, r.ana)
	called, _ := r.say(chattest.Speech{From: r.ana, Place: place, Text: "look at this", Mention: true})
	r.expect(called, false, true)
	aside, _ := r.say(chattest.Speech{From: r.ben, Place: place, Text: "I saw it too"})
	if place.Thread == "" || place.Channel != r.group.Channel || called.Place != place || aside.Place != place {
		r.Errorf("places %+v and %+v, want the thread %+v of %+v", called.Place, aside.Place, place, r.group)
	}
	r.answer(called)
}

func command(r *rig) {
	r.listen()
	for _, speech := range []chattest.Speech{
		{From: r.ana, Place: r.server.DM(r.ana), Text: "/tools", Command: true},
		{From: r.ben, Place: r.group, Text: `/run files.read path="a<b & c"`, Command: true},
	} {
		got, _ := r.say(speech)
		r.expect(got, speech.Place != r.group, true)
	}
}

func otherBot(r *rig) {
	if _, closed := r.server.(chattest.PeopleOnly); closed {
		r.Skip("only people have accounts on the platform")
	}
	r.listen()
	robot := r.server.User("robot")
	robot.Bot = true
	speech := chattest.Speech{From: robot, Place: r.server.Group("alerts", r.ana, robot), Text: "beep", Mention: true}
	if r.server.Platform() != chat.Telegram {
		r.say(speech)
		return
	}
	// Telegram need not show one bot what another says.
	r.server.Say(speech)
	r.flush(speech.Place)
	heard, _ := r.inbox.messages.find(holding(speech.Text))
	if slices.ContainsFunc(heard, func(message chat.Message) bool { return !message.From.Bot }) {
		r.Errorf("a bot passed for a person: %+v", heard)
	}
}

func ownMessage(r *rig) {
	r.listen()
	for _, place := range []chat.Place{r.group, r.server.DM(r.ana)} {
		sent := r.send(plain(place, "my own words"))
		r.edit(sent.ID, plain(place, "my own words, edited"))
		r.flush(place)
	}
	if heard, _ := r.inbox.messages.find(holding("my own words")); len(heard) > 0 {
		r.Errorf("the bot heard itself: %+v", heard)
	}
}

func order(r *rig) {
	r.listen()
	var want []string
	for i := range 30 {
		want = append(want, fmt.Sprintf("step %02d", i))
		r.server.Say(chattest.Speech{From: r.ana, Place: r.server.DM(r.ana), Text: want[i]})
	}
	r.hear(want[len(want)-1])
	heard, _ := r.inbox.messages.find(holding("step"))
	var got []string
	for _, message := range heard {
		if !slices.Contains(got, message.Text) {
			got = append(got, message.Text)
		}
	}
	if !slices.Equal(got, want) {
		r.Errorf("handed in %q, want %q", got, want)
	}
}

func redelivery(r *rig) {
	r.listen()
	keys := map[string]bool{}
	for i, place := range []chat.Place{r.group, r.group, r.server.DM(r.ana)} {
		first, said := r.say(chattest.Speech{From: r.ana, Place: place, Text: fmt.Sprint("once ", i), Mention: true})
		if keys[first.Key] {
			r.Errorf("two messages have the key %q", first.Key)
		}
		keys[first.Key] = true
		r.server.Redeliver(said)
		r.flush(place)
		copies, _ := r.inbox.messages.find(holding(first.Text))
		for _, again := range copies {
			if again.Key != first.Key || again.Place != first.Place || again.Text != first.Text || !again.Addressed {
				r.Errorf("delivered as %+v, and again as %+v", first, again)
			}
		}
	}
}

func failingInbox(r *rig) {
	var once sync.Once
	r.inbox.commit = func() (err error) {
		once.Do(func() {
			// Discord has no acknowledgements.
			if r.server.Platform() != chat.Discord && r.server.Unacknowledged() == 0 {
				r.Error("the message was acknowledged before it was committed")
			}
			err = errors.New("the database is away")
		})
		return err
	}
	r.listen()
	r.say(chattest.Speech{From: r.ana, Place: r.server.DM(r.ana), Text: "do not lose me"})
	// A server has no signal for an acknowledgement.
	for r.server.Unacknowledged() > 0 {
		if r.ctx.Err() != nil {
			r.Fatal("the committed message was never acknowledged")
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func reconnect(r *rig) {
	r.listen()
	for i := range 2 {
		r.flush(r.group)
		r.server.Disconnect()
		r.await("a new connection", r.server.Connected())
		r.say(chattest.Speech{From: r.ana, Place: r.group, Text: fmt.Sprint("still there ", i), Mention: true})
	}
}

func click(r *rig) {
	const note = "Only <ana> & *admins* decide this."
	r.inbox.note = func(click chat.Click) string {
		if click.From.ID == r.ben.ID {
			return note
		}
		return ""
	}
	r.listen()
	card := &chat.Card{Title: "Delete the file?", Buttons: choices}
	press := func(user chat.User, place chat.Place, button chat.Button) {
		sent := r.send(chat.Outgoing{Place: place, Card: card})
		r.server.Click(user, sent, button.Label)
		got := next(r, "a click", &r.inbox.clicks, func(click chat.Click) bool { return click.MessageID == sent.ID && click.Place.Channel == place.Channel })
		if got.Button != button.ID || got.From.ID != user.ID || got.Place != place {
			r.Errorf("got %+v, want %s pressing %s in %+v", got, user.ID, button.ID, place)
		}
	}
	press(r.ana, r.server.DM(r.ana), choices[0])
	press(r.ana, r.server.Thread(r.group, r.ana), choices[1])
	press(r.ben, r.server.Thread(r.group, r.ana), choices[0])

	shown, err := r.server.Log().Wait(r.ctx, func(sent chattest.Sent) bool { return strings.Contains(sent.Text, "decide this") })
	if err != nil || shown.PrivateTo != r.ben.ID {
		r.Fatalf("the note is %+v (%v), want it for %s alone", shown, err, r.ben.ID)
	}
	r.shows(shown, note)
	for _, sent := range r.server.Log().All() {
		if sent.PrivateTo == r.ana.ID && sent.Text != "" {
			r.Errorf("an empty note was shown as %q", sent.Text)
		}
	}
}
