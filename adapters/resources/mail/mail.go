// Package mail is the resource type for one mailbox, read over IMAP and sent from over SMTP.
// Each call has its own connections, so nothing is held in between.
package mail

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	netmail "net/mail"

	"deputy/adapters/egress"
	"deputy/core/tool"
	"deputy/policy"
)

// Options are a resource's settings.
type Options struct {
	// From is the mailbox's address, with or without a name.
	From string
	// User is the name to log in with. Empty means the address.
	User string
	// Either server may be left out, and its tools with it.
	IMAP, SMTP Server
	// XOAuth2 says that a call's credential is an access token, not a password.
	XOAuth2 bool
	// SaveSent files a copy of what is sent. Some providers do that themselves.
	SaveSent bool
	Proxy    string
}

// Resource implements tool.Resource.
type Resource struct {
	options Options
	from    *netmail.Address
	gate    egress.Gate
	// roots is nil for the system's certificate authorities.
	roots *x509.CertPool
}

// New checks the options and does no I/O.
func New(options Options) (*Resource, error) {
	from, err := netmail.ParseAddress(options.From)
	if err != nil {
		return nil, errors.New("from is written ana@example.com or Ana <ana@example.com>")
	}
	var hosts []string
	for _, server := range []Server{options.IMAP, options.SMTP} {
		if host, _, err := net.SplitHostPort(server.Address); err == nil {
			hosts = append(hosts, host)
		}
	}
	named, err := policy.NameHosts(hosts...)
	if err != nil {
		return nil, fmt.Errorf("a server's host: %w", err)
	}
	if len(hosts) == 0 {
		return nil, errors.New("it has no server; add imap: HOST:PORT, smtp: HOST:PORT or both")
	}
	options.User = cmp.Or(options.User, from.Address)
	return &Resource{options: options, from: from, gate: egress.Gate{Named: named, Proxy: options.Proxy}}, nil
}

// Call carries out one action, within the time that ctx allows.
func (r *Resource) Call(ctx context.Context, call tool.Call) (json.RawMessage, error) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	s := &session{Resource: r, call: call}
	act, known := map[string]func(context.Context) (any, error){
		"folders": s.folders, "search": s.search, "read": s.read, "archive": s.archive,
		"draft": s.draft, "send": s.send, "reply": s.send,
	}[call.Action]
	if !known {
		return nil, tool.Errorf(tool.UnknownTool, "There is no action %q.", call.Action)
	}
	result, err := act(ctx)
	if err != nil {
		return nil, s.classify(ctx, err)
	}
	return tool.Encode(result), nil
}
