package telegram

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	tgbotapi "github.com/go-telegram-bot-api/telegram-bot-api/v5"

	"deputy/core/chat"
)

// maxDownload is the largest file that a bot may fetch.
const maxDownload = 20 << 20

var errPastDownloadLimit = fmt.Errorf("%w: Telegram gives bots files of at most %d MB", chat.ErrTooLarge, maxDownload>>20)

// attachments holds one file at most: several come as the messages of an album.
func (m *media) attachments() []chat.Attachment {
	switch {
	case len(m.Photo) > 0:
		largest := slices.MaxFunc(m.Photo, func(a, b file) int { return cmp.Compare(a.Width*a.Height, b.Width*b.Height) })
		return largest.attach("photo.jpg", "image/jpeg")
	case m.Document != nil:
		return m.Document.attach("file", "")
	case m.Voice != nil:
		return m.Voice.attach("voice", "audio/ogg")
	case m.Audio != nil:
		return m.Audio.attach("audio", "audio/mpeg")
	case m.Video != nil, m.VideoNote != nil:
		return cmp.Or(m.Video, m.VideoNote).attach("video.mp4", "video/mp4")
	default:
		return nil
	}
}

// audioExtensions are those by which transcription servers know each type.
var audioExtensions = map[string]string{
	"ogg": ".ogg", "opus": ".ogg", "opus+ogg": ".ogg", "vorbis+ogg": ".ogg", "mpeg": ".mp3", "mp3": ".mp3",
	"mp4": ".m4a", "m4a": ".m4a", "wav": ".wav", "vnd.wave": ".wav", "flac": ".flac", "webm": ".webm",
}

// attach takes the name and the type that hold when the sender gave none.
func (f *file) attach(name, mediaType string) []chat.Attachment {
	name = cmp.Or(f.Name, name)
	// Senders label sound as anything, "application/ogg" for one.
	if f.MediaType != "" && (strings.HasPrefix(f.MediaType, "audio/") || !strings.HasPrefix(mediaType, "audio/")) {
		mediaType = f.MediaType
	}
	if subtype, ok := strings.CutPrefix(mediaType, "audio/"); ok {
		if extension := audioExtensions[strings.TrimPrefix(subtype, "x-")]; path.Ext(name) != extension {
			name += extension
		}
	}
	return []chat.Attachment{{Ref: f.ID, Name: name, MediaType: mediaType, Size: f.Size}}
}

// inWords is the text that stands for what is no file.
func (m *media) inWords() string {
	switch {
	case m.Sticker != nil:
		return cmp.Or(m.Sticker.Emoji, "[sticker]")
	case m.Location != nil && m.Venue != nil:
		return fmt.Sprintf("[location: %s, %s (%.6f, %.6f)]", m.Venue.Title, m.Venue.Address, m.Location.Latitude, m.Location.Longitude)
	case m.Location != nil:
		return fmt.Sprintf("[location: %.6f, %.6f]", m.Location.Latitude, m.Location.Longitude)
	case m.Contact != nil:
		return fmt.Sprintf("[contact: %s, %s]", strings.TrimSpace(m.Contact.FirstName+" "+m.Contact.LastName), m.Contact.Phone)
	case m.Poll != nil:
		lines := []string{"[poll: " + m.Poll.Question + "]"}
		for _, option := range m.Poll.Options {
			lines = append(lines, option.Text)
		}
		return strings.Join(lines, "\n- ")
	default:
		return ""
	}
}

// Download fetches a file from the Bot API server. Its address lasts only an hour, so it is asked for each time.
func (a *Adapter) Download(ctx context.Context, attachment chat.Attachment, limit int64) ([]byte, error) {
	tooLarge := fmt.Errorf("%w: the limit is %d bytes", chat.ErrTooLarge, limit)
	if limit >= maxDownload {
		limit, tooLarge = maxDownload, errPastDownloadLimit
	}
	if attachment.Size > limit {
		return nil, tooLarge
	}
	var stored struct {
		Path string `json:"file_path"`
	}
	if err := a.call(ctx, "getFile", tgbotapi.Params{"file_id": attachment.Ref}, &stored); err != nil {
		return nil, err
	}
	if path.IsAbs(stored.Path) {
		return nil, errors.New("telegram getFile: the Bot API server keeps files on its own disk; run it without --local")
	}
	data, err := a.fetch(ctx, stored.Path, limit+1)
	if err != nil {
		return nil, fmt.Errorf("download a Telegram file: %w", a.conceal(err))
	}
	if int64(len(data)) > limit {
		return nil, tooLarge
	}
	return data, nil
}

func (a *Adapter) fetch(ctx context.Context, filePath string, most int64) ([]byte, error) {
	address := a.base + (&url.URL{Path: "/file/bot" + a.api.Token + "/" + filePath}).EscapedPath()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := a.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("HTTP %d", response.StatusCode)
	}
	return io.ReadAll(io.LimitReader(response.Body, most))
}
