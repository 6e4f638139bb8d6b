package discord

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"deputy/adapters/chattest"
	"deputy/core/chat"
)

func TestEditsAndDeletions(t *testing.T) {
	r := newRig(t)
	r.listen()
	thread := r.Thread(r.group, r.ana)
	first, second, third := r.say(thread, "https://example.com"), r.say(thread, "two"), r.say(thread, "three")
	keys := []string{r.hear("https://example.com").Key, r.hear("two").Key, r.hear("three").Key}
	r.Preview(first, "A stranger's title")
	r.Revise(first, chattest.Speech{Text: "better", Mention: true})
	if m := r.hear("better"); m.Change != chat.Edited || m.Key != keys[0] || m.Place != thread || !m.Addressed {
		t.Errorf("got %+v", m)
	}
	r.Retract(first)
	r.Purge(thread, second.ID, third.ID)
	for i, said := range []chattest.Said{first, second, third} {
		if m := r.hear(""); !reflect.DeepEqual(m, chat.Message{Key: keys[i], ID: said.ID, Change: chat.Deleted, Place: r.group}) {
			t.Errorf("got %+v", m)
		}
	}
}

func TestForwardsQuotesAndFiles(t *testing.T) {
	r := newRig(t)
	r.listen()
	files := []chat.File{{Name: "notes.txt", Data: []byte("notes")}, {Name: "voice.opus", Data: []byte("OggS")}}
	said := r.Say(chattest.Speech{From: r.ana, Place: r.group, Text: "ask", Mention: true, Others: []chat.User{r.ben}, Forwarded: true, Files: files})
	m := r.hear("ask @Ben")
	if !m.Forwarded || m.Addressed || len(m.Mentions) > 0 || m.Quote != nil || len(m.Attachments) != 2 {
		t.Fatalf("got %+v", m)
	}
	notes, voice := m.Attachments[0], m.Attachments[1]
	if notes.MediaType != "text/plain" || notes.Size != 5 || voice.Name != "voice.opus.ogg" || voice.MediaType != "audio/ogg" {
		t.Errorf("got %+v", m.Attachments)
	}
	r.Say(chattest.Speech{From: r.ben, Place: r.group, Text: "this", ReplyTo: said.ID})
	if got, want := r.hear("this").Quote, (&chat.Quote{From: r.ana, Forwarded: true, Text: m.Text, Attachments: m.Attachments}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}

	r.Elapse(48 * time.Hour)
	restarted := adapt(t, r.Server)
	for i, file := range files {
		if data, err := restarted.Download(r.ctx, m.Attachments[i], int64(len(file.Data))); err != nil || !slices.Equal(data, file.Data) {
			t.Errorf("got %q, %v", data, err)
		}
	}
	for _, attachment := range []chat.Attachment{notes, {Ref: notes.Ref}} {
		if _, err := restarted.Download(r.ctx, attachment, 4); !errors.Is(err, chat.ErrTooLarge) {
			t.Errorf("got %v", err)
		}
	}
	r.Retract(said)
	for _, attachment := range []chat.Attachment{notes, {Ref: r.URL()}} {
		if data, err := restarted.Download(r.ctx, attachment, 100); err == nil {
			t.Errorf("%s gave %q", attachment.Ref, data)
		}
	}
}

func TestEmbedsAreReadAsText(t *testing.T) {
	r := newRig(t)
	r.listen()
	const shown = `"embeds":[{"type":"rich","title":"Disk full","fields":[{"name":"host","value":"db1"}]},{"type":"article","title":"Preview"}],
		"components":[{"type":17,"components":[{"type":10,"content":"Since noon"}]}],"sticker_items":[{"name":"fire"}]`
	for bot, want := range map[bool]string{true: "Disk full\nhost: db1\nSince noon\n:fire:", false: "Since noon\n:fire:"} {
		r.Dispatch("MESSAGE_CREATE", fmt.Sprintf(`{"id":"1","guild_id":"2","channel_id":%q,"author":{"id":"3","bot":%t},%s}`, r.group.Channel, bot, shown))
		r.hear(want)
	}
}

func TestLocales(t *testing.T) {
	r := newRig(t)
	r.listen()
	if zh, de := r.Description("tools", "zh-CN"), r.Description("tools", "de"); zh != "列出工具" || de != "List the tools" {
		t.Errorf("got %q and %q", zh, de)
	}
	r.ana.Locale = "zh-CN"
	r.Say(chattest.Speech{From: r.ana, Place: r.group, Text: "/tools", Command: true})
	r.hear("/tools")
	r.say(r.group, "你好")
	if m := r.hear("你好"); m.From != r.ana {
		t.Errorf("got %+v", m.From)
	}
}
