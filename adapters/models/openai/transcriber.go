package openai

import (
	"bytes"
	"context"
	"mime/multipart"
	"path"
	"strings"

	"deputy/adapters/models"
	"deputy/core/model"
)

// Transcriber implements model.Transcriber.
type Transcriber struct{ endpoint *models.Endpoint }

// NewTranscriber checks the options, whose BaseURL is what comes before /audio/transcriptions. It does no I/O.
func NewTranscriber(options Options) (*Transcriber, error) {
	endpoint, err := models.NewEndpoint(options, models.OpenAI("audio/transcriptions"))
	if err != nil {
		return nil, err
	}
	return &Transcriber{endpoint}, nil
}

// Transcribe returns what is said in a recording. Of its name, only the extension is sent.
func (t *Transcriber) Transcribe(ctx context.Context, name string, audio []byte) (string, error) {
	// Writing to a buffer cannot fail.
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	_ = form.WriteField("model", t.endpoint.Model)
	_ = form.WriteField("response_format", "json")
	file, _ := form.CreateFormFile("file", "audio"+extension(name))
	_, _ = file.Write(audio)
	_ = form.Close()

	var text string
	read := func(data []byte) *model.Error {
		var answer struct {
			Text  *string
			Error *models.Problem
		}
		switch failed := models.Decode(data, &answer); {
		case failed != nil:
			return failed
		case answer.Error != nil:
			return answer.Error.Failure()
		case answer.Text == nil:
			return models.Broken("the answer holds no transcript")
		}
		text = strings.TrimSpace(*answer.Text)
		return nil
	}
	err := t.endpoint.Call(ctx, func(ctx context.Context) *model.Error {
		return t.endpoint.Send(ctx, form.FormDataContentType(), body.Bytes(), read, nil)
	})
	return text, err
}

// extension returns the ending by which a server tells the format. Voice notes are Ogg under several names.
func extension(name string) string {
	ending := strings.ToLower(path.Ext(name))
	if ending == "" || ending == ".oga" || ending == ".opus" || !models.PlainID(ending[1:]) {
		return ".ogg"
	}
	return ending
}
