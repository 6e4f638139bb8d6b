// Package openai is a model behind any server that speaks OpenAI's Chat Completions API.
//
// The official SDK makes the request. The bodies are this package's own types, because the SDK's
// reflection-driven JSON costs several times the CPU and has no place for other vendors' fields.
package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"deputy/adapters/egress"
	"deputy/core/model"
)

const (
	defaultBaseURL = "https://api.openai.com/v1"
	defaultTimeout = 5 * time.Minute
	maxAnswerBytes = 16 << 20
)

// Options says which model to ask, and where. Only Model is required.
type Options struct {
	// BaseURL is what comes before /chat/completions. Empty means OpenAI.
	BaseURL string
	// APIKey may be empty, for a server that wants none.
	APIKey string
	Model  string
	Proxy  string
	// Timeout bounds one call of Complete. Zero means five minutes.
	Timeout time.Duration
	// MaxTokens bounds a turn's output. Zero leaves that to the server.
	MaxTokens int
	// ReasoningEffort is passed on as it is. Empty leaves that to the server.
	ReasoningEffort string
}

// Model implements model.Model.
type Model struct {
	options     Options
	completions sdk.ChatCompletionService
	// What the server has asked for; see adapt.
	toolsWithoutReasoning, maxCompletionTokens atomic.Bool
}

// New checks the options. It does no I/O, and reads no OPENAI_ variable.
func New(options Options) (*Model, error) {
	options.BaseURL = cmp.Or(options.BaseURL, defaultBaseURL)
	options.Timeout = cmp.Or(options.Timeout, defaultTimeout)
	options.APIKey = strings.TrimSpace(options.APIKey)
	if err := options.check(); err != nil {
		return nil, err
	}
	client, err := egress.Client(options.Proxy)
	if err != nil {
		return nil, err
	}
	// Neither the key nor the conversation goes anywhere but to the configured address.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Model{options: options, completions: sdk.NewChatCompletionService(
		option.WithBaseURL(options.BaseURL),
		option.WithAPIKey(options.APIKey),
		option.WithHTTPClient(client),
		option.WithMaxRetries(0),
		option.WithMiddleware(limitAnswer),
	)}, nil
}

func (o Options) check() error {
	base, err := url.Parse(o.BaseURL)
	switch {
	case o.Model == "":
		return errors.New("the model has no name")
	case err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" || base.User != nil || base.RawQuery != "":
		// The address may hold a secret, so it is not repeated.
		return errors.New("a base URL is written like http://localhost:11434/v1, with no user, password or query")
	case strings.HasSuffix(strings.TrimRight(base.Path, "/"), "/chat/completions"):
		return errors.New("a base URL ends before /chat/completions")
	case strings.ContainsFunc(o.APIKey, unicode.IsControl):
		return errors.New("the API key holds a line break or another control character")
	case o.Timeout < 0 || o.MaxTokens < 0:
		return errors.New("the time-out and the token limit cannot be negative")
	}
	return nil
}

func limitAnswer(request *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	response, err := next(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswerBytes)
	}
	return response, err
}

// Complete asks for the model's next turn.
func (m *Model) Complete(ctx context.Context, request model.Request) (model.Response, error) {
	limited, cancel := context.WithTimeout(ctx, m.options.Timeout)
	defer cancel()
	body := m.encode(request)
	response, failed := m.post(limited, body)
	for failed != nil && m.adapt(body, failed) {
		body = m.encode(request)
		response, failed = m.post(limited, body)
	}
	switch {
	case failed == nil:
		return response, nil
	case ctx.Err() != nil:
		return model.Response{}, ctx.Err()
	case limited.Err() != nil:
		failed = &model.Error{Failure: model.Unavailable, Detail: fmt.Sprintf("no answer within %s", m.options.Timeout)}
	}
	failed.Detail = brief(failed.Detail, m.options.APIKey)
	return model.Response{}, failed
}

// adapt reports whether a refusal asked for one of two changes that OpenAI's own models need and
// other servers do not take, and remembers it. The server is believed rather than the model's name,
// which a deployment or a router can change. Each change is made once, so Complete's loop ends.
func (m *Model) adapt(sent completionRequest, failed *model.Error) bool {
	switch {
	case failed.Failure != model.Rejected:
		return false
	case len(sent.Tools) > 0 && sent.ReasoningEffort == "" && strings.Contains(failed.Detail, "reasoning_effort"):
		// GPT-5.6 takes tools on this API only when told not to reason.
		m.toolsWithoutReasoning.Store(true)
	case sent.MaxTokens > 0 && strings.Contains(failed.Detail, "max_completion_tokens"):
		m.maxCompletionTokens.Store(true)
	default:
		return false
	}
	return true
}

func (m *Model) post(ctx context.Context, request completionRequest) (model.Response, *model.Error) {
	body, err := json.Marshal(request)
	if err != nil {
		return model.Response{}, &model.Error{Failure: model.Rejected, Detail: "a tool's schema is not JSON: " + err.Error()}
	}
	var response *http.Response
	_, err = m.completions.New(ctx, sdk.ChatCompletionNewParams{},
		option.WithRequestBody("application/json", body), option.WithResponseBodyInto(&response))
	// The SDK leaves the body of an error status readable, and refusal reads more shapes than it does.
	if response == nil {
		return model.Response{}, unreachable(err)
	}
	defer response.Body.Close()
	return m.decode(response)
}
