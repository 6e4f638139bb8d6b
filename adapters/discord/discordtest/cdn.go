package discordtest

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"deputy/core/chat"
)

const addressLife = 24 * time.Hour

// mediaTypes holds those that package mime may lack.
var mediaTypes = map[string]string{
	".txt": "text/plain; charset=utf-8", ".csv": "text/csv; charset=utf-8",
	".ogg": "audio/ogg", ".oga": "audio/ogg", ".opus": "audio/ogg", ".mp3": "audio/mpeg",
}

func (s *Server) upload(files ...chat.File) (attachments []attachment) {
	for _, file := range files {
		id, extension := s.newID(), path.Ext(file.Name)
		s.files[id] = file.Data
		attachments = append(attachments, attachment{
			ID: id, Filename: strings.ReplaceAll(file.Name, " ", "_"), Size: len(file.Data),
			ContentType: cmp.Or(mediaTypes[extension], mime.TypeByExtension(extension)),
		})
	}
	return attachments
}

// signed gives attachments addresses that work for a day.
func (s *Server) signed(attachments []attachment) []attachment {
	attachments = slices.Clone(attachments)
	for i, a := range attachments {
		expires := s.now().Add(addressLife).Unix()
		attachments[i].URL = fmt.Sprintf("%s/attachments/%s/%s?ex=%x&hm=%s", s.URL(), a.ID, url.PathEscape(a.Filename), expires, s.signature(a.ID, expires))
	}
	return attachments
}

func (s *Server) signature(id string, expires int64) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, s.token, id, expires)))
}

// serveFile is the CDN. Unlike the real one it refuses a token, so that sending one fails a test.
func (s *Server) serveFile(w http.ResponseWriter, r *http.Request) {
	id := r.PathValue("attachment")
	expires, _ := strconv.ParseInt(r.FormValue("ex"), 16, 64)
	s.mu.Lock()
	data, now := s.files[id], s.now()
	s.mu.Unlock()
	switch {
	case r.Header.Get("Authorization") != "":
		http.Error(w, "The CDN was sent a token.", http.StatusBadRequest)
	case r.FormValue("hm") != s.signature(id, expires) || now.Unix() > expires:
		http.Error(w, "This content is no longer available.", http.StatusNotFound)
	default:
		_, _ = w.Write(data)
	}
}
