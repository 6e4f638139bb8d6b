package telegram_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"deputy/adapters/chattest"
	"deputy/adapters/telegram"
	"deputy/core/chat"
)

// pushed is what becomes of a message from Ana with these fields.
func pushed(t *testing.T, fields string) chat.Message {
	server, adapter := open(t)
	server.Push("message", `{"message_id":9,"chat":{"id":-7},"from":{"id":1,"first_name":"Ana"},`+fields+`}`)
	return firstBatch(t, adapter)[0]
}

func TestAttachments(t *testing.T) {
	for fields, want := range map[string]chat.Attachment{
		`"photo":[{"file_id":"big","width":9,"height":9},{"file_id":"small","width":2,"height":2}]`: {Ref: "big", Name: "photo.jpg", MediaType: "image/jpeg"},
		`"voice":{"file_size":5}`:                                          {Name: "voice.ogg", MediaType: "audio/ogg", Size: 5},
		`"voice":{"mime_type":"application/ogg"}`:                          {Name: "voice.ogg", MediaType: "audio/ogg"},
		`"audio":{"mime_type":"audio/x-m4a"}`:                              {Name: "audio.m4a", MediaType: "audio/x-m4a"},
		`"audio":{"file_name":"a.mp3"}`:                                    {Name: "a.mp3", MediaType: "audio/mpeg"},
		`"document":{"file_name":"a.opus","mime_type":"audio/x-opus+ogg"}`: {Name: "a.opus.ogg", MediaType: "audio/x-opus+ogg"},
		`"video_note":{}`:                                                  {Name: "video.mp4", MediaType: "video/mp4"},
	} {
		if got := pushed(t, fields); len(got.Attachments) != 1 || got.Attachments[0] != want || got.Text != "" {
			t.Errorf("%s: got %+v, want %+v", fields, got, want)
		}
	}
}

func TestQuotes(t *testing.T) {
	ana, ben := chat.User{ID: "1", Name: "Ana"}, chat.User{ID: "2"}
	for fields, want := range map[string]*chat.Quote{
		`"reply_to_message":{"from":{"id":2},"text":"one two"},"quote":{"text":"two"}`:         {From: ben, Text: "two"},
		`"reply_to_message":{"from":{"id":2},"text":"one","forward_origin":{}}`:                {From: ben, Forwarded: true, Text: "one"},
		`"external_reply":{"origin":{"sender_user":{"id":7000000001}}},"quote":{"text":"two"}`: {From: ana, Forwarded: true, Text: "two"},
		`"external_reply":{"document":{"file_id":"f"}}`:                                        {From: ana, Forwarded: true, Attachments: []chat.Attachment{{Ref: "f", Name: "file"}}},
		`"reply_to_message":{"from":{"id":2},"forum_topic_created":{}}`:                        nil,
	} {
		if got := pushed(t, `"text":"why?",`+fields); !reflect.DeepEqual(got.Quote, want) || got.Addressed || got.Forwarded {
			t.Errorf("%s: got %+v quoting %+v, want %+v", fields, got, got.Quote, want)
		}
	}
}

func TestAlbum(t *testing.T) {
	server, adapter := open(t)
	ana := server.User("ana")
	photos := []chat.File{{Name: "a.jpg", Data: []byte("a")}, {Name: "b.jpg", Data: []byte("b")}}
	server.Say(chattest.Speech{From: ana, Place: server.Group("team", ana), Text: "which?", Mention: true, Files: photos})
	got := firstBatch(t, adapter)
	if len(got) != 2 || got[0].Album == "" || got[0].Album != got[1].Album || got[0].Key == got[1].Key ||
		got[0].Text != "which?" || !got[0].Addressed || got[1].Text != "" {
		t.Fatalf("got %+v", got)
	}
	if data, err := adapter.Download(patient(t), got[1].Attachments[0], 100); string(data) != "b" {
		t.Errorf("got %q, %v, want the second photo at its largest", data, err)
	}
}

func TestDownloadsEndAt20MB(t *testing.T) {
	server, adapter := open(t)
	ana, data := server.User("ana"), make([]byte, 20<<20+1)
	server.Say(chattest.Speech{From: ana, Place: server.DM(ana), Files: []chat.File{{Name: "fits", Data: data[1:]}, {Name: "not", Data: data}}})
	album := firstBatch(t, adapter)
	if got, err := adapter.Download(patient(t), album[0].Attachments[0], 1<<30); len(got) != 20<<20 {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
	large := album[1].Attachments[0]
	for _, large.Size = range []int64{large.Size, 0} {
		if _, err := adapter.Download(patient(t), large, 1<<30); !errors.Is(err, chat.ErrTooLarge) || !strings.Contains(err.Error(), "20 MB") {
			t.Errorf("%+v: got %v", large, err)
		}
	}
}

func TestDownloadFollowsNoRedirect(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/file/") {
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
			return
		}
		fmt.Fprint(w, `{"ok":true,"result":{"file_path":"a"}}`)
	}))
	t.Cleanup(server.Close)
	_, err := connect(t, telegram.Options{Token: "1:hunter2", APIURL: server.URL}).Download(patient(t), chat.Attachment{}, 100)
	if !strings.Contains(fmt.Sprint(err), "HTTP 302") {
		t.Errorf("got %v", err)
	}
}

func TestMigration(t *testing.T) {
	server, adapter := open(t)
	old := server.Group("team", server.User("ana"))
	next := server.Migrate(old)
	got := firstBatch(t, adapter)
	if len(got) != 2 || !reflect.DeepEqual(got[0], got[1]) || got[0].Change != chat.Moved || got[0].Place != old || got[0].MovedTo != next.Channel {
		t.Errorf("got %+v, want the same move from both chats", got)
	}
	if _, err := adapter.Send(patient(t), plain(old, "hi")); !errors.Is(err, chat.ErrUndeliverable) {
		t.Errorf("to the old id: got %v", err)
	}
	send(t, server, adapter, plain(next, "hi"))
}

func TestWhereDraftsAreUnsupported(t *testing.T) {
	server, adapter := open(t)
	if _, err := adapter.Stream(patient(t), "", chat.Draft{Place: server.Group("team"), Markdown: "hi"}); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("in a group: got %v", err)
	}
	old := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"ok":false,"error_code":404,"description":"Not Found"}`, http.StatusNotFound)
	}))
	t.Cleanup(old.Close)
	_, err := connect(t, telegram.Options{Token: "1:a", APIURL: old.URL}).Stream(patient(t), "", chat.Draft{Place: chat.Place{Channel: "1"}, Markdown: "hi"})
	if !errors.Is(err, errors.ErrUnsupported) || errors.Is(err, chat.ErrMisconfigured) {
		t.Errorf("on an old server: got %v", err)
	}
}
