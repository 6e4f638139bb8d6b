// Package peers speaks to other gateways and agents over HTTP, in envelopes and in A2A, as server and as client.
package peers

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"deputy/core/peer"
	"deputy/policy"
	"deputy/storage"
)

// These lie below a workspace's address: the gateway's own for the default one, and /workspaces/NAME for any.
const (
	envelopePath = "/peers"
	a2aPath      = "/a2a"
	cardPath     = a2asrv.WellKnownAgentCardPath
)

// scheme starts the Authorization header of an A2A request, and an envelope in base64 follows.
const scheme = "Envelope"

// Serve adds the routes of every workspace. After stop, no request waits for its task any longer.
func Serve(routes *http.ServeMux, door *peer.Door) (stop func()) {
	s := server{door: door}
	s.open, stop = context.WithCancel(context.Background())
	for _, base := range []string{"", "/workspaces/{workspace}"} {
		routes.HandleFunc("POST "+base+envelopePath, s.envelope)
		routes.HandleFunc("POST "+base+a2aPath, s.a2a)
		routes.HandleFunc("GET "+base+cardPath, func(w http.ResponseWriter, r *http.Request) { write(w, http.StatusOK, publicCard(r)) })
	}
	return stop
}

type server struct {
	door *peer.Door
	open context.Context
}

func workspaceOf(r *http.Request) string {
	return cmp.Or(r.PathValue("workspace"), storage.DefaultWorkspace)
}

// read returns one byte more than is allowed of a body that is too large, and never nil.
func read(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(r.Body, policy.MaxEnvelopeBytes+1))
	if err != nil {
		return nil, policy.Malformed.Errorf("the request broke off")
	}
	return body, nil
}

// receipt answers an envelope that was accepted.
type receipt struct {
	Status string `json:"status"`
	Task   string `json:"task_id"`
}

func (s server) envelope(w http.ResponseWriter, r *http.Request) {
	sealed, err := read(r)
	if err != nil {
		refuse(w, err)
		return
	}
	task, err := s.door.Take(r.Context(), workspaceOf(r), sealed)
	if err != nil {
		refuse(w, err)
		return
	}
	write(w, http.StatusAccepted, receipt{"accepted", task})
}

func (s server) a2a(w http.ResponseWriter, r *http.Request) {
	given, encoded, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	sealed, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || !strings.EqualFold(given, scheme) {
		refuse(w, policy.BadSignature.Errorf("an A2A request needs the header Authorization: %s, followed by an envelope in base64", scheme))
		return
	}
	body, err := read(r)
	if err != nil {
		refuse(w, err)
		return
	}
	caller, err := s.door.Admit(r.Context(), workspaceOf(r), sealed, body)
	if err != nil {
		refuse(w, err)
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	a2asrv.NewJSONRPCHandler(agent{caller: caller, card: publicCard(r), open: s.open}).ServeHTTP(w, r)
}

// statuses holds those that are not 401.
var statuses = map[policy.RejectionCode]int{
	policy.TooLarge:       http.StatusRequestEntityTooLarge,
	policy.Malformed:      http.StatusBadRequest,
	policy.WrongRecipient: http.StatusForbidden,
	policy.Replayed:       http.StatusConflict,
	policy.TooMany:        http.StatusTooManyRequests,
	policy.NotHeld:        http.StatusForbidden,
	policy.InvalidContent: http.StatusUnprocessableEntity,
	policy.NotServed:      http.StatusServiceUnavailable,
}

func refuse(w http.ResponseWriter, err error) {
	rejection, ok := errors.AsType[*policy.Rejection](err)
	if !ok {
		// The commit may have happened, and of the failures only 502 and 504 tell a sender so.
		http.Error(w, failed(err), http.StatusBadGateway)
		return
	}
	status := cmp.Or(statuses[rejection.Code], http.StatusUnauthorized)
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", scheme)
	}
	write(w, status, rejection)
}

// failed logs an error of the gateway's own, and returns what a peer may know of it.
func failed(err error) string {
	if !errors.Is(err, context.Canceled) {
		slog.Warn("could not serve a peer", "error", err)
	}
	return "the gateway failed, and may or may not have taken the request"
}

func write[T any](w http.ResponseWriter, status int, answer T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer) // The peer has gone.
}
