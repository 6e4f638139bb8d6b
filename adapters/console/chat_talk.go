package console

import (
	"cmp"
	"html/template"
	"net/url"
	"slices"
	"strconv"

	"deputy/adapters/console/webchat"
	"deputy/core/chat"
	"deputy/core/ops"
	"deputy/core/say"
	"deputy/storage"
)

// talk is a stretch of one of a person's chats, or of a thread in it.
type talk struct {
	ops.Partner
	Partners []ops.Partner
	Members  []storage.Person
	// Thread is the key of Opening, and empty at the top level.
	Thread  string
	Opening shownLine
	Lines   []storage.Line
	// Doing is "reply", "edit" or "forward" if the person has begun that with Subject.
	Doing   string
	Subject shownLine
	// Key is for the next message that a form sends.
	Key      string
	Operator bool
	reader   storage.PersonID
}

func chatAddress(with, thread string) string {
	address := Root + "chat?with=" + url.QueryEscape(with)
	if thread != "" {
		address += "&thread=" + url.QueryEscape(thread)
	}
	return address
}

// Here is the page's address.
func (t talk) Here() string { return chatAddress(t.Name, t.Thread) }

// Full says that there may be more than Lines.
func (t talk) Full() bool { return len(t.Lines) == linesShown }

// Working says that the bot is busy in this thread.
func (t talk) Working() bool {
	_, busy := t.Room.Working[t.Thread]
	return busy
}

// Destinations lists the chats that a line of this one can be forwarded to.
func (t talk) Destinations() []ops.Partner {
	return slices.DeleteFunc(slices.Clone(t.Partners), func(to ops.Partner) bool { return to.Name == t.Name || !t.Passes(to) })
}

// begin opens the form for doing something with a line, if that can be done.
func (t *talk) begin(doing string, line storage.Line) {
	l := t.show(line)
	if doing == "reply" && l.Complete() || doing == "edit" && l.Editable() || doing == "forward" && l.Forwardable() {
		t.Doing, t.Subject = doing, l
	}
}

// shownLine is the dot of the template "line".
type shownLine struct {
	storage.Line
	In *talk
}

func (t *talk) show(line storage.Line) shownLine { return shownLine{line, t} }

// Shown returns the lines for drawing.
func (t talk) Shown() (lines []shownLine) {
	for _, line := range t.Lines {
		lines = append(lines, t.show(line))
	}
	return lines
}

// Side is "bot", "own" or "other".
func (l shownLine) Side() string {
	switch l.Person {
	case 0:
		return "bot"
	case l.In.reader:
		return "own"
	}
	return "other"
}

// Name is who posted it.
func (l shownLine) Name() string {
	if l.Person == l.In.reader {
		return "You"
	}
	return cmp.Or(l.Author, l.In.Bot.Name)
}

// Stub says that it is gone, and is shown only because a thread hangs from it.
func (l shownLine) Stub() bool {
	return l.State == storage.LineGone && (l.Replies > 0 || l.Key == l.In.Thread)
}

// Complete says that it can be replied to.
func (l shownLine) Complete() bool { return l.State == storage.LineSaid }

// Editable says that the reader can reword it.
func (l shownLine) Editable() bool { return webchat.Editable(l.Line, l.In.reader) }

// Forwardable says that it can be passed on, and that there is somewhere for it to go.
func (l shownLine) Forwardable() bool {
	return webchat.Forwardable(l.Line) && len(l.In.Destinations()) > 0
}

// Quote is the line that it replies to, if that is still there.
func (l shownLine) Quote() *shownLine {
	if l.Quoted == nil {
		return nil
	}
	return new(l.In.show(*l.Quoted))
}

// Excerpt is its start, on one line.
func (l shownLine) Excerpt() string {
	if l.Words() == "" && len(l.Files) > 0 {
		return l.Files[0].Name
	}
	return say.Line(say.Clip(l.Words(), 160))
}

// Markup is what the adapter's Render wrote, which is the only source of a line's HTML.
func (l shownLine) Markup() template.HTML { return template.HTML(l.HTML) }

// Pictures says whether a file is shown in place.
func (shownLine) Pictures(file chat.Attachment) bool {
	return slices.Contains(pictures, file.MediaType)
}

// Size words a file's.
func (shownLine) Size(file chat.Attachment) string {
	return strconv.FormatInt((file.Size+1023)>>10, 10) + " KB"
}
