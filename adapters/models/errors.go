package models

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

// Scalar is a string, or the JSON of whatever a server wrote in its place.
type Scalar string

// UnmarshalJSON takes any value.
func (s *Scalar) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(s)) != nil {
		*s = Scalar(data)
	}
	return nil
}

// Problem is a server's account of a failure.
type Problem struct{ Message, Type, Code Scalar }

// UnmarshalJSON takes an object, or only its message.
func (p *Problem) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return p.Message.UnmarshalJSON(data)
	}
	var fields struct{ Message, Type, Code, Details Scalar }
	err := json.Unmarshal(data, &fields)
	// Anthropic's code is in the details.
	var details struct {
		Code Scalar `json:"error_code"`
	}
	_ = json.Unmarshal([]byte(fields.Details), &details)
	*p = Problem{fields.Message, fields.Type, cmp.Or(fields.Code, details.Code)}
	return err
}

// readProblem finds the problem in a body: under "error", there inside a list (Gemini), or at the top.
// Anything else, such as a proxy's HTML, tells no more than the status does.
func readProblem(data []byte) Problem {
	var list []json.RawMessage
	if json.Unmarshal(data, &list) == nil && len(list) > 0 {
		data = list[0]
	}
	var body struct {
		Error                       Problem
		Message, Detail, Type, Code Scalar
	}
	if json.Unmarshal(data, &body) != nil {
		return Problem{}
	}
	return cmp.Or(body.Error, Problem{cmp.Or(body.Message, body.Detail), body.Type, body.Code})
}

// Servers agree on no code for these, so their codes and their sentences are both searched.
var (
	unauthorized = []string{
		"insufficient_quota", "invalid_api_key", "api key not valid", "valid api key", "credit balance is too low", "spend_limit_reached",
	}
	overflow = []string{
		"context_length_exceeded", "exceed_context_size", "maximum context length", "context window",
		"prompt is too long", "exceeds the maximum number of tokens", "exceed context limit",
	}
)

// Failure classifies a problem that came after the status 200.
func (p Problem) Failure() *model.Error { return p.refusal(http.StatusOK, nil) }

func (p Problem) refusal(status int, header http.Header) *model.Error {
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
	return &model.Error{Failure: failure, Detail: fmt.Sprintf("HTTP %d: %s", status, detail), RetryAfter: retryAfter(header)}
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
	if large, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return Broken(fmt.Sprintf("the answer is larger than %d MiB", large.Limit>>20))
	}
	// A URL's path can be a credential.
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return Broken(err.Error())
}

// Decode reads the JSON of an answer or an event.
func Decode(data []byte, into any) *model.Error {
	if err := json.Unmarshal(data, into); err != nil {
		return Broken("the answer is not in this API's format; is the base URL right? " + err.Error())
	}
	return nil
}

// Filtered is the failure of a turn that the provider would not let through.
func Filtered() *model.Error {
	return &model.Error{Failure: model.Rejected, Detail: "the provider's content filter stopped the answer"}
}

// Unfinished is the failure of a turn whose end never came.
func Unfinished() *model.Error { return Broken("the answer ended before it was complete") }

// Broken is the failure of an answer that cannot be used.
func Broken(detail string) *model.Error {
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
