package httpapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"deputy/core/tool"
)

// briefBytes is how much of a server's text goes into an error or a header's field.
const briefBytes = 1000

// Answer is a response below 400. Its JSON form is for a model.
type Answer struct {
	Status   int    `json:"status"`
	Location string `json:"location,omitempty"`
	// Link is the header by which many APIs give the next page.
	Link string `json:"link,omitempty"`
	Note string `json:"note,omitempty"`
	// Body is the response's JSON, or else its text as a string.
	Body json.RawMessage `json:"body,omitempty"`
	// Text is the masked body, and Links the whole Link header.
	Text  string `json:"-"`
	Links string `json:"-"`
}

var codes = map[int]tool.Code{
	http.StatusNotFound:              tool.NotFound,
	http.StatusGone:                  tool.NotFound,
	http.StatusRequestEntityTooLarge: tool.TooLarge,
	http.StatusTooManyRequests:       tool.Unavailable,
	http.StatusBadGateway:            tool.Unavailable,
	http.StatusServiceUnavailable:    tool.Unavailable,
	http.StatusGatewayTimeout:        tool.Unavailable,
}

func answer(response *http.Response, change bool, mask tool.Mask) (Answer, error) {
	status := response.StatusCode
	if status < http.StatusOK {
		// After 101 the body is a raw connection, which no deadline would end.
		return Answer{}, fmt.Errorf("the API answered HTTP %d, which is not a final answer", status)
	}
	text, note, err := readBody(response.Body, mask)
	if status >= http.StatusBadRequest {
		message := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status)))
		if start := tool.Fit(strings.TrimSpace(text), briefBytes); start != "" {
			message += ": " + start
		}
		if change && (status == http.StatusBadGateway || status == http.StatusGatewayTimeout) {
			// A gateway gave up; the server behind it may have acted.
			return Answer{}, errors.New(message)
		}
		return Answer{}, &tool.Error{Code: cmp.Or(codes[status], tool.Failed), Message: message}
	}
	if err != nil {
		if !change {
			return Answer{}, fmt.Errorf("the API's answer broke off: %s", brief(err.Error(), mask))
		}
		note = "The request was accepted, but the answer's body broke off."
	}
	links := strings.Join(response.Header.Values("Link"), ", ")
	out := Answer{Status: status, Location: brief(response.Header.Get("Location"), mask), Link: brief(links, mask), Text: text, Links: links}
	switch {
	case note == "" && len(text) <= tool.MaxResultBytes && json.Valid([]byte(text)) && !strings.Contains(text, `\u0000`):
		out.Body = json.RawMessage(text)
	case text != "":
		start := tool.Fit(text, tool.MaxResultBytes)
		if out.Body = tool.Encode(start); start != text {
			note = noteCut
		}
	}
	if status >= http.StatusMultipleChoices {
		note = "This is a redirect, and it was not followed. " + note
	}
	out.Note = strings.TrimSpace(note)
	return out, nil
}

const noteCut = "The body is cut off at about 4 MB."

// readBody returns the masked start of a body as valid text, with a note if that is not all of it.
// After an error it returns no text, which might end in half a credential.
func readBody(body io.Reader, mask tool.Mask) (text, note string, err error) {
	data, err := io.ReadAll(io.LimitReader(body, int64(tool.MaxResultBytes+1+mask.Margin())))
	if err != nil {
		return "", "", err
	}
	if text = string(data); strings.Contains(text, "\x00") {
		return "", "The body is binary and is left out.", nil
	}
	if len(text) > tool.MaxResultBytes {
		note = noteCut
	}
	return strings.ToValidUTF8(mask.Part(text, 0, tool.MaxResultBytes), "\uFFFD"), note, nil
}

// brief is the masked start of a text that the server may have chosen.
func brief(text string, mask tool.Mask) string {
	return strings.ToValidUTF8(mask.Part(text, 0, briefBytes), "\uFFFD")
}
