package slacktest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"deputy/adapters/chattest"
	"deputy/core/chat"
)

// compose starts a message of the bot's in a channel or thread that it may write to.
func (s *Server) compose(channelID, thread string) (*message, *refusal) {
	c, refused := s.visible(channelID)
	if refused != nil {
		return nil, refused
	}
	if !c.hasBot {
		return nil, refuse("not_in_channel")
	}
	root := s.messages[thread]
	if thread != "" && (root == nil || root.channel != c) {
		return nil, refuse("thread_not_found")
	}
	if root != nil && root.root != nil {
		root = root.root
	}
	return &message{channel: c, root: root, from: s.users[BotUser]}, nil
}

func drafted(form url.Values) draft {
	return draft{
		text:      form.Get("text"),
		blocks:    form.Get("blocks"),
		linkNames: form.Get("parse") == "full" || form.Get("link_names") == "true" || form.Get("link_names") == "1",
		unfurl:    form.Get("unfurl_links") != "false" || form.Get("unfurl_media") != "false",
	}
}

func (s *Server) postMessage(form url.Values) (object, *refusal) {
	m, refused := s.compose(form.Get("channel"), form.Get("thread_ts"))
	if refused != nil {
		return nil, refused
	}
	shown, refused := s.show(drafted(form))
	if refused != nil {
		return nil, refused
	}
	if m.metadata = []byte(form.Get("metadata")); len(m.metadata) > 0 && !validMetadata(m.metadata) {
		return nil, refuse("invalid_metadata_format")
	}
	m.text, m.blocks, m.pinged = shown.text, []byte(shown.blocks), shown.pinged
	s.post(m)
	s.log.Add(shown.fill(chattest.Sent{ID: m.ts, Place: m.place()}))
	return object{"channel": m.channel.id, "ts": m.ts}, nil
}

func validMetadata(raw []byte) bool {
	var metadata struct {
		Type    string `json:"event_type"`
		Payload object `json:"event_payload"`
	}
	return json.Unmarshal(raw, &metadata) == nil && metadata.Type != "" && !strings.Contains(metadata.Type, ".") && metadata.Payload != nil
}

func (s *Server) update(form url.Values) (object, *refusal) {
	m, refused := s.settled(form, "cant_update_message")
	if refused != nil {
		return nil, refused
	}
	d := drafted(form)
	// Unlike a post, an update is parsed as if typed unless it says otherwise.
	d.linkNames = d.linkNames || form.Get("parse") != "none"
	shown, refused := s.show(d)
	if refused != nil {
		return nil, refused
	}
	shown.pinged = slices.DeleteFunc(shown.pinged, func(id string) bool { return slices.Contains(m.pinged, id) })
	m.text, m.blocks, m.pinged = d.text, []byte(shown.blocks), slices.Concat(m.pinged, shown.pinged)
	s.changed(m)
	s.log.Add(shown.fill(chattest.Sent{ID: m.ts, Edit: true, Place: m.place()}))
	return object{"channel": m.channel.id, "ts": m.ts}, nil
}

func (s *Server) postEphemeral(form url.Values) (object, *refusal) {
	m, refused := s.compose(form.Get("channel"), form.Get("thread_ts"))
	if refused != nil {
		return nil, refused
	}
	if !slices.Contains(m.channel.members, form.Get("user")) {
		return nil, refuse("user_not_in_channel")
	}
	shown, refused := s.show(drafted(form))
	if refused != nil {
		return nil, refused
	}
	ts := s.newTS()
	s.log.Add(shown.fill(chattest.Sent{ID: ts, Place: m.place(), PrivateTo: form.Get("user")}))
	return object{"message_ts": ts}, nil
}

// upload is a file between files.getUploadURLExternal and files.completeUploadExternal.
type upload struct {
	chat.File
	length int
}

func (s *Server) startUpload(form url.Values) (object, *refusal) {
	length, _ := strconv.Atoi(form.Get("length"))
	if length <= 0 || form.Get("filename") == "" {
		return nil, refuse("invalid_arguments")
	}
	id := s.newID("F")
	s.uploads[id] = &upload{File: chat.File{Name: form.Get("filename")}, length: length}
	return object{"file_id": id, "upload_url": s.http.URL + "/upload/" + id}, nil
}

func (s *Server) serveUpload(w http.ResponseWriter, r *http.Request) {
	var data []byte
	file, _, err := r.FormFile("file")
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(file)
	}
	defer s.lock()()
	started := s.uploads[r.PathValue("file")]
	if err != nil || started == nil || len(data) != started.length {
		http.Error(w, "not the file that was announced", http.StatusBadRequest)
		return
	}
	started.Data = data
}

func (s *Server) completeUpload(form url.Values) (object, *refusal) {
	var files []struct {
		ID string `json:"id"`
	}
	if json.Unmarshal([]byte(form.Get("files")), &files) != nil || len(files) != 1 {
		return nil, refuse("invalid_arguments")
	}
	done := s.uploads[files[0].ID]
	if done == nil || done.Data == nil {
		return nil, refuse("file_not_found")
	}
	m, refused := s.compose(form.Get("channel_id"), form.Get("thread_ts"))
	if refused != nil {
		return nil, refused
	}
	delete(s.uploads, files[0].ID)
	m.files = []object{s.store(done.File)}
	s.post(m)
	s.log.Add(chattest.Sent{ID: m.ts, Place: m.place(), File: &done.File})
	return object{"files": files}, nil
}
