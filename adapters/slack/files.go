package slack

import (
	"cmp"
	"context"
	"path"
	"strings"

	"deputy/core/chat"
)

// file is an upload as a message lists it. In a channel shared with another workspace only its id may be given.
type file struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	MediaType string `json:"mimetype"`
	Extension string `json:"filetype"`
	Subtype   string `json:"subtype"`
	Mode      string `json:"mode"`
	Size      int64  `json:"size"`
}

func attachments(files []file) (list []chat.Attachment) {
	for _, f := range files {
		if f.Mode == "tombstone" {
			continue
		}
		attachment := chat.Attachment{Ref: f.ID, Name: cmp.Or(f.Name, "file"), MediaType: f.MediaType, Size: f.Size}
		// Slack labels some voice clips as video.
		if f.Subtype == "slack_audio" {
			attachment.MediaType = strings.Replace(cmp.Or(f.MediaType, "audio/mp4"), "video/", "audio/", 1)
			if extension := "." + cmp.Or(f.Extension, "m4a"); path.Ext(attachment.Name) != extension {
				attachment.Name += extension
			}
		}
		list = append(list, attachment)
	}
	return list
}

// Download fetches an attachment by its file id. The library sends the token to Slack's hosts only.
func (a *Adapter) Download(ctx context.Context, attachment chat.Attachment, limit int64) ([]byte, error) {
	into := bounded{limit: limit}
	info, _, _, err := a.api.GetFileInfoContext(ctx, attachment.Ref, 0, 0)
	switch {
	case err != nil:
	case int64(info.Size) > limit:
		err = chat.ErrTooLarge
	default:
		err = a.api.GetFileContext(ctx, info.URLPrivate, &into)
	}
	if err != nil {
		return nil, explain("download a file", err)
	}
	return into.data, nil
}

// bounded is a buffer that refuses to grow past its limit.
type bounded struct {
	data  []byte
	limit int64
}

func (b *bounded) Write(p []byte) (int, error) {
	if int64(len(b.data)+len(p)) > b.limit {
		return 0, chat.ErrTooLarge
	}
	b.data = append(b.data, p...)
	return len(p), nil
}
