package discord

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"deputy/core/chat"
)

// in describes a file of a message. Its address expires, so Ref is "channel/message/attachment".
func (u upload) in(m *message) chat.Attachment {
	mediaType, _, _ := strings.Cut(u.ContentType, ";")
	name := u.Filename
	if mediaType == "audio/ogg" && !strings.HasSuffix(name, ".ogg") {
		name += ".ogg" // Transcription servers go by the extension, and some refuse .opus.
	}
	return chat.Attachment{Ref: m.ChannelID + "/" + m.ID + "/" + u.ID.String(), Name: name, MediaType: mediaType, Size: u.Size}
}

// Download reads the attachment's message again for a fresh address, and fetches that without the token.
func (a *Adapter) Download(ctx context.Context, attachment chat.Attachment, limit int64) ([]byte, error) {
	data, err := a.download(ctx, attachment, limit)
	if err != nil {
		return nil, fmt.Errorf("download from Discord: %w", err)
	}
	return data, nil
}

func (a *Adapter) download(ctx context.Context, attachment chat.Attachment, limit int64) ([]byte, error) {
	if attachment.Size > limit {
		return nil, chat.ErrTooLarge
	}
	ids := strings.Split(attachment.Ref, "/")
	if len(ids) != 3 || snowflake(ids[0]) == 0 || snowflake(ids[1]) == 0 {
		return nil, errors.New("not a Discord attachment")
	}
	var m message
	if err := a.rest.get(ctx, path("channels", ids[0], "messages", ids[1]), &m); err != nil {
		return nil, err
	}
	for _, b := range m.bodies() {
		for _, file := range b.Attachments {
			if file.ID.String() == ids[2] {
				return a.fetchFile(ctx, file.URL, limit)
			}
		}
	}
	return nil, errors.New("the file has been removed from its message")
}

// fetchFile keeps the signed address out of its errors.
func (a *Adapter) fetchFile(ctx context.Context, address string, limit int64) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, classify(err)
	}
	response, err := a.rest.api.Client.Do(request)
	if err != nil {
		return nil, classify(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("HTTP %s", response.Status)
	}
	data, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, limit))
	if _, past := errors.AsType[*http.MaxBytesError](err); past {
		return nil, chat.ErrTooLarge
	}
	return data, err
}
