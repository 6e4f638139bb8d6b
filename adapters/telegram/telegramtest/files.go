package telegramtest

import (
	"cmp"
	"mime"
	"net/http"
	"path"
	"slices"
	"strings"

	"deputy/core/chat"
)

const maxDownload = 20 << 20

// mediaTypes are those that not every system knows.
var mediaTypes = map[string]string{".txt": "text/plain", ".csv": "text/csv", ".ogg": "audio/ogg", ".mp3": "audio/mpeg"}

func mediaType(name string) string {
	extension := strings.ToLower(path.Ext(name))
	kind, _, _ := strings.Cut(cmp.Or(mediaTypes[extension], mime.TypeByExtension(extension), "application/octet-stream"), ";")
	return kind
}

// attach gives each post its file. JPEGs go as photos and a lone Ogg as a voice note, which have no names.
// All else goes as documents, and so does a mixture, since an album cannot hold both.
func (s *Server) attach(posts []*post, files []chat.File) {
	photos := !slices.ContainsFunc(files, func(f chat.File) bool { return mediaType(f.Name) != "image/jpeg" })
	for i, f := range files {
		p, stored := posts[i], s.store(f.Data)
		switch kind := mediaType(f.Name); {
		case photos:
			thumbnail := s.store([]byte("thumbnail"))
			thumbnail.Width, thumbnail.Height, stored.Width, stored.Height = 90, 60, 1280, 853
			p.Photo = []*file{thumbnail, stored}
		case kind == "audio/ogg" && len(files) == 1:
			p.Voice, stored.MediaType = stored, kind
		default:
			p.Document, stored.MediaType, stored.Name = stored, kind, f.Name
		}
		if len(files) > 1 {
			p.Album = "13" + decimal(posts[0].ID)
		}
	}
}

func (s *Server) store(data []byte) *file {
	id := "file" + decimal(s.newID())
	s.files[id] = data
	return &file{ID: id, UniqueID: "u" + id, Size: len(data)}
}

func (s *Server) getFile(r *request) (any, error) {
	id := r.text("file_id")
	switch data, known := s.files[id]; {
	case !known:
		return nil, badRequest("invalid file_id")
	case len(data) > maxDownload:
		return nil, badRequest("file is too big")
	default:
		return file{ID: id, UniqueID: "u" + id, Size: len(data), Path: "documents/" + id}, nil
	}
}

func (s *Server) serveFile(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	data, known := s.files[strings.TrimPrefix(r.URL.Path, "/file/bot"+token+"/documents/")]
	s.mu.Unlock()
	if !known || len(data) > maxDownload {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	_, _ = w.Write(data) // The bot may have gone.
}
