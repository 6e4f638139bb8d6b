package console

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"deputy/adapters/console/webchat"
	"deputy/core/admit"
	"deputy/core/chat"
	"deputy/core/ops"
	"deputy/core/say"
	"deputy/core/view"
	"deputy/storage"
)

const (
	// maxUpload bounds a message with its files, which have uploadLimit to arrive.
	maxUpload   = 20 << 20
	maxFiles    = 10
	uploadLimit = 5 * time.Minute
	// maxLineKey is longer than the key of any line.
	maxLineKey = 100
)

// acting serves a form of the chat. The page's script gets the action's note, or its refusal, as text; a plain form gets it on the next page.
func acting(act func(*Request, *webchat.Adapter) (note string, err error)) func(*Request) error {
	return func(r *Request) error {
		web, err := r.web()
		note, status := "", http.StatusOK
		if err == nil {
			note, err = act(r, web)
		}
		if refusal, refused := errors.AsType[*say.Error](err); refused {
			note, status = refusal.Plain(""), http.StatusUnprocessableEntity
		} else if errors.Is(err, webchat.ErrAway) {
			note, status = "The gateway is starting or stopping. Please try again.", http.StatusServiceUnavailable
		} else if err != nil {
			return err
		}
		if r.Header.Get(csrfHeader) == "" {
			r.redirect(chatAddress(r.Field("with"), r.Field("thread")), flash{Text: note, Bad: true})
			return nil
		}
		r.Writer.Header().Set("Content-Type", "text/plain; charset=utf-8")
		r.Writer.WriteHeader(status)
		_, _ = io.WriteString(r.Writer, note) // The browser has left if this fails.
		return nil
	}
}

// visitor puts whoever is signed in into the chat of theirs that the form names.
func (r *Request) visitor() (webchat.Visitor, error) {
	return view.Get(r.Context(), r.Visit, func(v view.View) (visitor webchat.Visitor, err error) {
		partner, err := v.Partner(r.Field("with"))
		if err != nil {
			return visitor, err
		}
		locale, _, _ := strings.Cut(r.Header.Get("Accept-Language"), ",")
		visitor = webchat.Visitor{Person: v.Actor, Locale: locale, Bot: partner.Bot.Name}
		if visitor.Members, err = v.Members(partner); err == nil {
			visitor.Room, err = v.EnterRoom(partner)
		}
		return visitor, err
	})
}

// messageKey returns the browser's name for a new message.
func (r *Request) messageKey() (string, error) {
	if keyed, _ := regexp.MatchString(`^[A-Za-z0-9]{16,64}$`, r.Field("key")); !keyed {
		return "", ops.ErrUnseen
	}
	return r.Field("key"), nil
}

// written returns the text and the files of a form.
func (r *Request) written() (string, []webchat.Upload, error) {
	files, err := r.uploads()
	text := strings.ReplaceAll(r.Field("text"), "\r\n", "\n")
	if err == nil && len(text) > admit.MaxMessageBytes {
		err = refuse("A message can be up to %d KB. Attach longer text as a file.", admit.MaxMessageBytes>>10)
	}
	return text, files, err
}

func chatSay(r *Request, web *webchat.Adapter) (string, error) {
	text, files, err := r.written()
	if err != nil {
		return "", err
	}
	key, err := r.messageKey()
	if err != nil {
		return "", err
	} else if len(r.Field("reply")) > maxLineKey {
		return "", ops.ErrUnseen
	} else if text == "" && len(files) == 0 {
		return "", refuse("Write something, or attach a file.")
	}
	v, err := r.visitor()
	if err != nil {
		return "", err
	}
	return "", web.Say(r.Context(), v, webchat.Speech{Key: key, Text: text, Thread: r.Field("thread"), ReplyTo: r.Field("reply"), Files: files})
}

func chatEdit(r *Request, web *webchat.Adapter) (string, error) {
	text, _, err := r.written()
	if err != nil {
		return "", err
	}
	v, err := r.visitor()
	if err != nil {
		return "", err
	} else if text == "" {
		return "", refuse("Write something, or delete the message.")
	}
	return "", web.Revise(r.Context(), v, r.Field("line"), text)
}

// chatForward copies a line of the chat "from" to the one that the form names. Both must be the person's.
func chatForward(r *Request, web *webchat.Adapter) (string, error) {
	key, err := r.messageKey()
	if err != nil {
		return "", err
	}
	from, err := view.Get(r.Context(), r.Visit, func(v view.View) (storage.Room, error) {
		from, err1 := v.Partner(r.Field("from"))
		to, err2 := v.Partner(r.Field("with"))
		if err := cmp.Or(err1, err2); err != nil {
			return storage.Room{}, err
		}
		if passes, err := v.LinePasses(from, to, r.Field("line")); passes || err != nil {
			return from.Room, err
		}
		return storage.Room{}, refuse("That message may hold what is local-only, and this chat is not local-only.")
	})
	if err != nil {
		return "", err
	}
	v, err := r.visitor()
	if err != nil {
		return "", err
	}
	return "", web.Forward(r.Context(), v, key, from, r.Field("line"))
}

// refuse is a refusal in the console's own language.
func refuse(format string, args ...any) error {
	return say.Errorf("Nothing changed. %s", say.Literal(fmt.Sprintf(format, args...)))
}

// uploads reads a multipart form, which is done only for someone who is signed in.
func (r *Request) uploads() (files []webchat.Upload, err error) {
	control, deadline := http.NewResponseController(r.Writer), time.Now().Add(uploadLimit)
	if err := errors.Join(control.SetReadDeadline(deadline), control.SetWriteDeadline(deadline.Add(time.Minute))); err != nil {
		return nil, err
	}
	if err := r.ParseMultipartForm(maxUpload); errors.Is(err, http.ErrNotMultipart) {
		return nil, nil
	} else if err != nil || len(r.MultipartForm.File["files"]) > maxFiles {
		return nil, refuse("A message can have up to %d files, of %d MB together.", maxFiles, maxUpload>>20)
	}
	r.cleanForm()
	for _, header := range r.MultipartForm.File["files"] {
		part, err := header.Open()
		if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(part)
		if err := errors.Join(err, part.Close()); err != nil {
			return nil, err
		}
		name := []rune(say.Line(storage.Clean(header.Filename)))
		file := chat.File{Name: string(name[max(len(name)-200, 0):]), Data: data}
		files = append(files, webchat.Upload{File: file, MediaType: say.Clip(header.Header.Get("Content-Type"), 100)})
	}
	return files, nil
}

func chatUnsay(r *Request, web *webchat.Adapter) (string, error) {
	v, err := r.visitor()
	if err != nil {
		return "", err
	}
	return "", web.Unsay(r.Context(), v, r.Field("line"))
}

func chatPress(r *Request, web *webchat.Adapter) (string, error) {
	v, err := r.visitor()
	if err != nil {
		return "", err
	}
	return web.Press(r.Context(), v, r.Field("line"), r.Field("button"))
}
