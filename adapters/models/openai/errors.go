package openai

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"deputy/core/model"
)

const (
	maxDetail     = 300
	maxRetryAfter = 24 * time.Hour
)

// problem is a server's account of a failure: an object, or only its message.
type problem struct{ Message, Type, Code scalar }

func (p *problem) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return p.Message.UnmarshalJSON(data)
	}
	type fields problem
	return json.Unmarshal(data, (*fields)(p))
}

// readProblem finds the problem in a body: under "error", there inside a list (Gemini), or at the top.
// Anything else, such as a proxy's HTML, tells no more than the status does.
func readProblem(data []byte) problem {
	var list []json.RawMessage
	if json.Unmarshal(data, &list) == nil && len(list) > 0 {
		data = list[0]
	}
	var body struct {
		Error                       problem
		Message, Detail, Type, Code scalar
	}
	if json.Unmarshal(data, &body) != nil {
		return problem{}
	}
	return cmp.Or(body.Error, problem{cmp.Or(body.Message, body.Detail), body.Type, body.Code})
}

// Servers agree on no code for these, so their codes and their sentences are both searched.
var (
	unauthorized = []string{"insufficient_quota", "invalid_api_key", "api key not valid", "valid api key"}
	overflow     = []string{
		"context_length_exceeded", "exceed_context_size", "maximum context length", "context window",
		"prompt is too long", "exceeds the maximum number of tokens",
	}
)

func refusal(response *http.Response, p problem) *model.Error {
	status := response.StatusCode
	// A router that has already sent its 200 puts the real status in the code.
	if code, err := strconv.Atoi(string(p.Code)); err == nil && status == http.StatusOK && code >= 400 && code < 600 {
		status = code
	}
	said := strings.ToLower(string(p.Code + " " + p.Type + " " + p.Message))
	says := func(phrase string) bool { return strings.Contains(said, phrase) }
	failure, detail := model.Rejected, cmp.Or(string(cmp.Or(p.Message, p.Code, p.Type)), http.StatusText(status))
	switch {
	case status == http.StatusUnauthorized:
		// The server's own sentence quotes part of the key.
		failure, detail = model.Unauthorized, "the API key is missing or wrong"
	case status == http.StatusPaymentRequired, status == http.StatusForbidden, slices.ContainsFunc(unauthorized, says):
		failure = model.Unauthorized
	case status == http.StatusRequestEntityTooLarge, status != http.StatusTooManyRequests && slices.ContainsFunc(overflow, says):
		failure = model.Overflow
	case status < 300, status >= 500, status == http.StatusRequestTimeout, status == http.StatusConflict, status == http.StatusTooManyRequests:
		failure = model.Unavailable
	case status < 400:
		detail = "the server redirects; set the base URL to its real address"
	}
	return &model.Error{Failure: failure, Detail: fmt.Sprintf("HTTP %d: %s", status, detail), RetryAfter: retryAfter(response.Header)}
}

func retryAfter(header http.Header) time.Duration {
	wait, err := time.ParseDuration(header.Get("Retry-After-Ms") + "ms")
	if err != nil {
		wait, _ = time.ParseDuration(header.Get("Retry-After") + "s")
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		wait = time.Until(at)
	}
	return min(max(wait, 0), maxRetryAfter)
}

func unreachable(err error) *model.Error {
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return broken(fmt.Sprintf("the answer is larger than %d MiB", maxAnswerBytes>>20))
	}
	// A URL's path can be a credential.
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return broken(err.Error())
}

func broken(detail string) *model.Error {
	return &model.Error{Failure: model.Unavailable, Detail: detail}
}

// brief makes one short, printable line of a detail, without the key.
func brief(detail, key string) string {
	if key != "" {
		detail = strings.ReplaceAll(detail, key, "[key]")
	}
	if len(detail) > maxDetail {
		detail = strings.ToValidUTF8(detail[:maxDetail], "") + "…"
	}
	return strings.Join(strings.FieldsFunc(detail, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
}
